"""Locates the result columns and the text column of a scored table, and loads columns as text."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emoprobe.data.cells import convert_to_text, convert_whole_float, parse_number
from emoprobe.data.io import COLLISION_PREFIX, read_table
from emoprobe.data.table import ReadOptions, Table
from emoprobe.errors import UserError
from emoprobe.reporting.options import TableSource
from emoprobe.text.normalization import normalize_name

STATUSES = ("ok", "non_answer", "empty", "not_english", "too_long")
SAMPLE_ROW_COUNT = 1000
ROWS_PER_BATCH = 1000
# A margin for edits after scoring, which must not exclude the scored column.
MAX_LABEL_MISMATCH_RATE = 0.2
SENTENCE_KEYS = ("sentence_index", "sentence")
_WORD_OR_SYMBOL = re.compile(r"\b[^\W\d_]+\b|[^\x00-\x7f]")
_COLLISION_PREFIXES = re.compile(f"^({COLLISION_PREFIX})+")


@dataclass(frozen=True)
class ResultColumns:
    """The columns that belong to one scored text column.

    Attributes:
        text_index: Index of the text column.
        indices: Column index by result key.
    """

    text_index: int
    indices: dict[str, int]


def open_table(source: TableSource, options: ReadOptions | None = None) -> Table:
    """Open a file, or wrap a DataFrame without copying it.

    Args:
        source: A path or a DataFrame.
        options: Read options, for a path. None skips hidden rows and columns.

    Returns:
        The table.

    Raises:
        UserError: If `source` has another type.
    """
    if isinstance(source, str | Path):
        return read_table(source, options or ReadOptions(hidden="skip"))
    if not isinstance(source, pd.DataFrame):
        raise UserError(f"Expected a DataFrame or a path, got {type(source).__name__}.")
    return Table(
        "the DataFrame",
        list(map(str, source.columns)),
        len(source),
        lambda: enumerate(map(list, source.itertuples(index=False, name=None)), 1),
        "row",
    )


def get_recorded_text_column(source: TableSource) -> str | None:
    """Get the name of the column that `score_dataframe` scored.

    Args:
        source: A path or a DataFrame.

    Returns:
        The name, or None if `source` does not record one.

    Raises:
        UserError: If that column was renamed or removed.
    """
    if not isinstance(source, pd.DataFrame):
        return None
    name = source.attrs.get("emoprobe_text_column")
    if name is not None and normalize_name(name) not in map(normalize_name, source.columns):
        raise UserError(
            f"The DataFrame no longer has the scored column {name!r}. Pass its new name as "
            "text_column (--text-column)."
        )
    return name


def load_columns(table: Table, indices: Iterable[int], limit: int | None = None) -> pd.DataFrame:
    """Load columns as stripped strings, with "" for a missing value.

    Args:
        table: Input table.
        indices: Column indices.
        limit: Maximum row count. None loads every row.

    Returns:
        A frame whose column names are the indices.
    """
    columns: dict[int, list[str]] = {index: [] for index in indices}
    rows = islice(table.iter_rows(), limit)
    while batch := list(islice(rows, ROWS_PER_BATCH)):
        for index, cells in columns.items():
            values = [row[index] for row in batch]
            texts = [
                cell.strip() if type(cell) is str and cell.isascii() else _convert_cell(cell)
                for cell in values
            ]
            interned: dict[str, str] = {}  # groups and labels repeat, so share their strings
            cells += map(interned.setdefault, texts, texts)
    return pd.DataFrame(columns, dtype=object)


def _convert_cell(cell: Any) -> str:
    if cell is pd.NA:
        return ""
    if isinstance(cell, np.ndarray | tuple):
        cell = list(cell)
    return convert_to_text(convert_whole_float(cell)).strip()


def try_parse_number(cell: str) -> float:
    """Parse a number.

    Args:
        cell: A cell from `load_columns`.

    Returns:
        The number, or NaN if `cell` is not one.
    """
    try:
        return parse_number(cell)
    except ValueError:
        return np.nan


def find_result_columns(
    table: Table, sample: pd.DataFrame, text_column: str | None, reserved: Collection[int]
) -> list[ResultColumns]:
    """Find the results of the most recent scoring of a table.

    Args:
        table: A scored table.
        sample: Its first rows, from `load_columns`.
        text_column: Name of the scored column. None detects it.
        reserved: Indices of the columns that have another role.

    Returns:
        One entry per scored text column.

    Raises:
        UserError: If the table has no results, or several columns could be the scored one.
    """
    names = [_COLLISION_PREFIXES.sub("", name) for name in table.columns]
    status_indices = [
        index
        for index, name in enumerate(names)
        if (name == "status" or (name.endswith("_status") and name[:-7] in table.columns))
        and sample[index].isin([*STATUSES, ""]).all()
        and (sample.empty or sample[index].any())
    ]
    if not status_indices:
        raise UserError(
            f"{table.name} has no results: expected a status column with the values "
            f"{', '.join(STATUSES)}. Score it first with `emoprobe predict`."
        )
    if names[status_indices[-1]] == "status":
        indices = _index_keys(names, "", status_indices[-1], len(names))
        text_index = (
            table.get_column_index(text_column)
            if text_column is not None
            else _detect_text_column(table, sample, indices, reserved)
        )
        return [ResultColumns(text_index, indices)]

    starts = sorted({names[i]: i for i in status_indices if names[i] != "status"}.values())
    found = [
        ResultColumns(
            table.columns.index(names[start].removesuffix("_status")),
            _index_keys(names, names[start].removesuffix("status"), start, end),
        )
        for start, end in zip(starts, [*starts[1:], len(names)], strict=True)
    ]
    if text_column is None:
        return found
    selected = [each for each in found if each.text_index == table.get_column_index(text_column)]
    if not selected:
        raise UserError(f"{table.name} has no results for the text column {text_column!r}.")
    return selected


def _index_keys(names: list[str], prefix: str, start: int, end: int) -> dict[str, int]:
    """Index the result keys. An input column called `sentiment` precedes `start`, so is no key."""
    indices = {
        names[index].removeprefix(prefix): index
        for index in range(start, end)
        if names[index].startswith(prefix)
    }
    last_indices = {name: index for index, name in enumerate(names)}
    if all(prefix + key in last_indices for key in SENTENCE_KEYS):
        indices |= {key: last_indices[prefix + key] for key in SENTENCE_KEYS}
    if last_indices.get("model", -1) > start:
        indices.setdefault("model", last_indices["model"])
    return indices


def _detect_text_column(
    table: Table, sample: pd.DataFrame, indices: dict[str, int], reserved: Collection[int]
) -> int:
    """Return the only input column that can have been scored. Another may be confidential."""
    scored = sample[sample[indices["status"]] == "ok"]
    candidates = [
        index
        for index in range(min(indices.values()))
        if index not in reserved and _is_mostly_true(map(_WORD_OR_SYMBOL.search, scored[index]))
    ]
    if len(candidates) > 1:
        candidates = [index for index in candidates if _matches_results(scored, index, indices)]
    # Without a scored row, no text is quoted.
    if candidates and scored.empty:
        return candidates[0]
    if len(candidates) == 1 and candidates[0] not in table.hidden_columns:
        return candidates[0]
    names = ", ".join(repr(table.columns[index]) for index in candidates)
    raise UserError(
        f"{table.name} does not record which column was scored. Name it with --text-column "
        f"(text_column in Python). {f'Candidates: {names}.' if names else table.format_columns()}"
    )


def _matches_results(scored: pd.DataFrame, index: int, indices: dict[str, int]) -> bool:
    """Test that a column contains the scored sentences, or that equal cells have equal labels."""
    cells = scored[index]
    if "sentence" in indices:
        sentences = scored[indices["sentence"]].str.lstrip("'")
        return _is_mostly_true(map(str.__contains__, cells, sentences))
    labels = scored[indices.get("label", indices.get("labels", indices["status"]))]
    mismatch_count = (labels != labels.groupby(cells).transform("first")).sum()
    return mismatch_count <= max(1, MAX_LABEL_MISMATCH_RATE * cells.duplicated().sum())


def _is_mostly_true(values: Iterable[Any]) -> bool:
    flags = list(map(bool, values))
    return 2 * sum(flags) >= len(flags)
