"""Reading SPSS and Stata files."""

from pathlib import Path
from typing import Any

import pyreadstat

from emoprobe.data.cells import convert_whole_float
from emoprobe.data.table import ReadOptions, Table, is_blank


def read_sav(path: Path, name: str, options: ReadOptions) -> Table:
    """Read an SPSS file.

    Args:
        path: Path of the file.
        name: Name of the file in messages.
        options: Read options.

    Returns:
        The table, with value labels instead of codes, and None for declared missing values.
    """
    return _build_table(name, *pyreadstat.read_sav(path, **_build_arguments(options)))


def read_dta(path: Path, name: str, options: ReadOptions) -> Table:
    """Read a Stata file.

    Args:
        path: Path of the file.
        name: Name of the file in messages.
        options: Read options.

    Returns:
        The table, with value labels instead of codes, and None for missing values.
    """
    return _build_table(name, *pyreadstat.read_dta(path, **_build_arguments(options)))


def _build_arguments(options: ReadOptions) -> dict[str, Any]:
    return {"encoding": options.encoding, "output_format": "dict"}


def _build_table(name: str, values: Any, metadata: Any) -> Table:
    columns = []
    for column, cells in values.items():
        labels = metadata.variable_value_labels.get(column, {})
        columns.append(
            [None if is_blank(c) else labels.get(c, convert_whole_float(c)) for c in cells]
        )
    return Table(
        name,
        list(values),
        len(columns[0]),
        lambda: enumerate(map(list, zip(*columns, strict=True)), 1),
        "case",
        questions=[metadata.column_names_to_labels.get(column) or "" for column in values],
    )
