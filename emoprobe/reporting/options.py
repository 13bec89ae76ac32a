"""The options of the report on a scored table, and their validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from emoprobe.data.table import Table
from emoprobe.errors import UserError
from emoprobe.utils.files import require_new_file

TableSource: TypeAlias = pd.DataFrame | str | Path

TABLE_NAMES = (
    *("findings", "statuses", "tone", "labels", "judgements", "means", "groups", "group-labels"),
    *("group-means", "periods", "themes", "topics", "phrases", "arcs", "read-first"),
)


@dataclass
class ReportOptions:
    """The keyword arguments of `build_report` that select its content, which documents them."""

    text_column: str | None = None
    group_by: Sequence[str] = ()
    time_column: str | None = None
    date_format: str | None = None
    weight_column: str | None = None
    question_column: str | None = None
    respondent_column: str | None = None
    rating_column: str | None = None
    topic_columns: Sequence[str] = ()
    coded: TableSource | None = None
    quotes: bool = True
    tables: str | Path | None = None
    title: str | None = None

    def __post_init__(self) -> None:
        self.group_by = _list_names(self.group_by)
        self.topic_columns = _list_names(self.topic_columns)

    @property
    def column_names(self) -> list[str]:
        """Every column that an option names, except the text column."""
        names = [
            *(*self.group_by, *self.topic_columns, self.time_column, self.weight_column),
            *(self.question_column, self.respondent_column, self.rating_column),
        ]
        return [name for name in names if name is not None]

    @property
    def table_paths(self) -> dict[str, Path]:
        """The path of each CSV table by name, or nothing without `tables`."""
        if self.tables is None:
            return {}
        return {name: Path(self.tables, f"{name}.csv") for name in TABLE_NAMES}


def _list_names(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def validate_report_options(columns: Sequence[str], overwrite: bool = True, **options: Any) -> None:
    """Check the options of `build_report` without reading any row.

    Args:
        columns: Column names of the table.
        overwrite: Allow existing files in the `tables` directory.
        **options: Fields of `ReportOptions`.

    Raises:
        UserError: If a column or the coded file is missing, or a table cannot be written.
    """
    parsed = ReportOptions(**options)
    table = Table("The table", list(columns), 0, lambda: iter(()))
    for name in parsed.column_names:
        table.get_column_index(name)
    if parsed.date_format and not parsed.time_column:
        raise UserError("--date-format needs --time-column.")
    if isinstance(parsed.coded, str | Path) and not Path(parsed.coded).is_file():
        raise UserError(f"--coded: {parsed.coded} is not a file.")
    if parsed.tables is not None and Path(parsed.tables).is_file():
        raise UserError(f"--tables needs a directory, but {parsed.tables} is a file.")
    for path in parsed.table_paths.values():
        require_new_file(path, overwrite)
