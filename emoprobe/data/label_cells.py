"""Label cells that may be partial or coarse, as the tables of a multi-task run hold them.

| Cell | Meaning |
| (blank) | Unknown |
| `joy`, `joy; pride` | These labels, and no others |
| `angry or annoyed` | At least one of these, and no others |
| `joy; disgust?` | Multi-label only: `disgust` is unknown |
| `none` | Multi-label only: no label |
"""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from emoprobe.data.label_names import choose_spellings, normalize_label
from emoprobe.data.labels import split_label_cell
from emoprobe.errors import UserError
from emoprobe.tasks import LabelSet

CANDIDATE = -1.0
"""In an encoded row, marks the alternatives of a coarse label. NaN marks an unknown label."""
NO_LABEL = "none"
_OR = re.compile(" or ", re.IGNORECASE)


def declare_label_set(name: str, cells: pd.Series) -> dict[str, Any]:
    """Infer a label set from its training cells.

    Args:
        name: Column name.
        cells: Training cells.

    Returns:
        An entry of a config's `label_sets`.

    Raises:
        UserError: If there are fewer than two labels.
    """
    rows = {cell: _split_cell(cell, name) for cell in cells.dropna().unique()}
    counts: Counter[str] = Counter()
    for cell, count in cells.value_counts().items():
        counts.update(dict.fromkeys(rows[cell], count))
    spellings = choose_spellings(counts, normalize_label)
    multi_label = any(len(parts) > 1 for parts in rows.values())

    def is_label(key: str) -> bool:
        # "pay or benefits" is a label of its own, unless "pay" or "benefits" is one too.
        is_coarse = bool(_OR.search(key)) and any(part in spellings for part in _OR.split(key))
        is_marker = key == NO_LABEL or (key.endswith("?") and key[:-1] in spellings)
        return not (is_coarse or (multi_label and is_marker))

    labels = sorted(spelling for key, spelling in spellings.items() if is_label(key))
    if len(labels) < 2:
        raise UserError(
            f"The label set {name!r} needs at least two labels in a training column of that "
            f"name, got {labels}."
        )
    return {
        "name": name,
        "labels": labels,
        "multi_label": multi_label,
        "temperature": 1.0,
        "thresholds": None,
    }


def encode_label_cells(cells: pd.Series, label_set: LabelSet) -> np.ndarray:
    """Encode label cells as targets.

    Args:
        cells: One cell per text.
        label_set: The label set.

    Returns:
        Texts × labels: 1, 0, `CANDIDATE`, or NaN where unknown.

    Raises:
        UserError: If a cell is malformed, or names a label that is not in `label_set`.
    """
    codes, unique_cells = pd.factorize(cells)
    rows = [_encode_cell(cell, label_set) for cell in unique_cells]
    unknown_row = np.full(len(label_set.labels), np.nan)  # for blank cells, whose code is -1
    return np.array([*rows, unknown_row], dtype=np.float32)[codes]


def find_exact_rows(targets: np.ndarray) -> np.ndarray:
    """Find the rows that are neither blank nor coarse.

    Args:
        targets: Output of `encode_label_cells`.

    Returns:
        A boolean mask.
    """
    return ~np.isnan(targets).all(axis=1) & ~(targets == CANDIDATE).any(axis=1)


def _encode_cell(cell: str, label_set: LabelSet) -> np.ndarray:
    indices = {normalize_label(label): index for index, label in enumerate(label_set.labels)}
    parts = [cell] if normalize_label(cell) in indices else _split_cell(cell, label_set.name)
    prefix = f"The column {label_set.name!r} holds {cell!r}"
    if len(parts) != 1 and not label_set.multi_label:
        raise UserError(f"{prefix}, but that label set takes one label per text.")
    row = np.zeros(len(indices))
    for key in map(normalize_label, parts):
        if key in indices:
            row[indices[key]] = 1
        elif label_set.multi_label and key.endswith("?") and key[:-1] in indices:
            row[indices[key[:-1]]] = np.nan
        elif not (label_set.multi_label and key == NO_LABEL):
            if unknown := [name for name in _OR.split(key) if name not in indices]:
                raise UserError(
                    f"{prefix}. {unknown[0]!r} is not one of {', '.join(label_set.labels)}."
                )
            if (row == CANDIDATE).any():
                raise UserError(f"{prefix}. A cell can have only one group of alternatives.")
            row[[indices[name] for name in _OR.split(key)]] = CANDIDATE
    return row


def _split_cell(cell: str, column: str) -> list[str]:
    return split_label_cell(cell, None, f"The column {column!r}")
