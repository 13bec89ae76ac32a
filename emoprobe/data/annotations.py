"""Target columns other than the default labels: readout ratings and label cells."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from emoprobe.data.cells import FLAGS, convert_to_text, parse_number
from emoprobe.data.label_names import is_missing_marker
from emoprobe.data.labels import iter_text_rows
from emoprobe.data.table import Table
from emoprobe.errors import UserError
from emoprobe.text.normalization import normalize_name

RESULT_KEYS = ("status", "label", "labels", "score", "scores", "embeddings")
TEACHER_TEXT = "teacher_text"
"""The column that a teacher scores instead of the text, such as its English translation."""


def read_annotations(
    table: Table, text_column: str | None, readouts: Sequence[str], label_sets: Sequence[str] = ()
) -> pd.DataFrame:
    """Read the readout and label set columns, and `TEACHER_TEXT` if present.

    Args:
        table: Input table.
        text_column: Name of the text column. None detects it.
        readouts: Names of the readout columns.
        label_sets: Names of the label set columns.

    Returns:
        One row per text, indexed by text. Blank cells and absent columns are NaN.
    """
    names = [*readouts, *label_sets]
    indices = {
        name: table.get_column_index(name)
        for name in (*names, TEACHER_TEXT)
        if table.find_columns({normalize_name(name)})
    }
    text_index = table.find_text_column(text_column)
    texts, columns = [], {name: list[Any]() for name in indices}
    for location, row in iter_text_rows(table, text_index):
        texts.append(convert_to_text(row[text_index]))
        for name, index in indices.items():
            if name in readouts:
                columns[name].append(_parse_rating(row[index], name, location))
            elif name in label_sets:
                columns[name].append(_parse_label_cell(row[index]))
            else:
                columns[name].append(convert_to_text(row[index]).strip())
    frame = pd.DataFrame(columns, texts).reindex(columns=list(dict.fromkeys([*names, *indices])))
    return frame.astype({name: float if name in readouts else object for name in frame})


def align_annotations(texts: list[str], annotations: pd.DataFrame) -> pd.DataFrame:
    """Reindex annotations by text. A repeated text gets its mean rating and its first labels.

    Args:
        texts: The new index.
        annotations: Output of `read_annotations`.

    Returns:
        One row per element of `texts`.
    """
    groups = annotations.groupby(level=0)
    aligned, means = groups.first(), groups.mean(numeric_only=True)
    aligned[means.columns] = means
    return aligned.reindex(texts)


def drop_columns(table: Table, names: Sequence[str]) -> Table:
    """Remove columns, so that label detection ignores them.

    Args:
        table: Input table.
        names: Case-insensitive column names.

    Returns:
        A view of `table`.
    """
    dropped = table.find_columns(set(map(normalize_name, names)))
    return table.select_columns([i for i in range(len(table.columns)) if i not in dropped])


def declare_readouts(ratings: pd.DataFrame) -> list[dict[str, Any]]:
    """Infer the `readouts` of a config. A column of only 0 and 1 is a probability.

    Args:
        ratings: One column of training values per readout.

    Returns:
        One config entry per column.

    Raises:
        UserError: If a column is empty or constant.
    """
    readouts = []
    for name in map(str, ratings.columns):
        values = ratings[name].dropna()
        if values.empty:
            raise UserError(f"No training table has values in a column called {name!r}.")
        if values.nunique() == 1:
            raise UserError(f"Every training value of {name!r} is {values.iloc[0]:g}.")
        kind = "probability" if values.isin([0, 1]).all() else "value"
        low, high = float(values.min()), float(values.max())
        readouts.append({"name": name, "kind": kind, "low": low, "high": high})
    return readouts


def check_output_names(names: Sequence[str]) -> None:
    """Check that output names can serve as result keys.

    Args:
        names: Names of readouts and auxiliary label sets.

    Raises:
        UserError: If a name is reserved or repeated.
    """
    for index, name in enumerate(names):
        if name in (*RESULT_KEYS, TEACHER_TEXT, *names[:index]):
            raise UserError(
                f"A readout or label set cannot be called {name!r}: that name is in use."
            )


def _parse_label_cell(cell: Any) -> str | None:
    text = convert_to_text(cell).strip()
    return None if is_missing_marker(text) else text


def _parse_rating(cell: Any, column: str, location: str) -> float:
    text = normalize_name(convert_to_text(cell))
    if is_missing_marker(convert_to_text(cell)):
        return math.nan
    try:
        value = float(FLAGS[text]) if text in FLAGS else parse_number(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise UserError(f"{location}: {column!r} holds {cell!r}. Use a number, or yes or no.")
    return value
