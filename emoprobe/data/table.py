"""The format-independent table, and column lookup."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import Any

from emoprobe.data.headings import TEXT_COLUMN_NAMES
from emoprobe.data.text_columns import find_text_candidates
from emoprobe.errors import UserError
from emoprobe.text.normalization import normalize_name

Row = list[Any]

SAMPLE_ROWS = 200
MAX_LISTED_CHARACTERS = 120
MAX_SAMPLED_ROWS = 10_000  # open answers can be sparse
_ERROR_CODE = re.compile(
    r"#(N/A|NAME\?|GETTING_DATA|(NULL|DIV/0|VALUE|REF|NUM|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY"
    r"|UNKNOWN|PYTHON|ERROR)!)|Err:\d{3}"
)


class Absent:
    """The value of a key that a JSON record lacks, as distinct from `null`."""


ABSENT = Absent()


class HiddenRow(list[Any]):
    """A row that its spreadsheet hides, and that the output must hide too."""


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what the readers otherwise detect.

    Attributes:
        text_column: Case-insensitive name of the text column. None detects it.
        header: False if the first row is data. The columns are then named 1, 2, 3 and so on.
        format: One of `FORMATS`. None uses the file extension.
        encoding: None detects UTF-8, UTF-16 or cp1252.
        sheet: Name of a workbook's sheet. Required if several contain data.
        header_row: Line or row number of the header, from 1. None detects it.
        hidden: For a sheet's hidden rows and columns, `skip` leaves them out and `include` reads
            them as visible. None reads them and keeps them hidden in the output.
    """

    text_column: str | None = None
    header: bool = True
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    hidden: str | None = None

    def __post_init__(self) -> None:
        if self.hidden not in (None, "skip", "include"):
            raise UserError(f"hidden must be 'skip', 'include' or None, got {self.hidden!r}.")
        if self.header_row is not None and not self.header:
            raise UserError("--header-row and --no-header cannot be combined.")

    def is_text_header(self, cell: Any) -> bool:
        """Test whether a cell could be the header of the text column.

        Args:
            cell: A cell value of any type.

        Returns:
            Whether it matches `text_column`, or if that is None, a conventional name.
        """
        if self.text_column is not None:
            return normalize_name(cell) == normalize_name(self.text_column)
        return any(normalize_name(cell) in names for names in TEXT_COLUMN_NAMES)


@dataclass(frozen=True)
class Table:
    """A validated table that can be streamed repeatedly.

    Attributes:
        name: Name of the source in messages.
        columns: Column names.
        row_count: Number of data rows.
        iter_numbered_rows: Returns a new iterator of (number, row) pairs.
        unit: What the numbers count, such as `line`.
        arrow_types: Declared column types, if the format has them.
        warning_messages: The reader's assumptions about ambiguous input.
        questions: The question text of each column, if the format has it apart from the name.
        hidden_columns: Indices of the columns that the spreadsheet hides.
        hidden_row_count: Number of rows that are a `HiddenRow`.
    """

    name: str
    columns: list[str]
    row_count: int
    iter_numbered_rows: Callable[[], Iterator[tuple[int, Row]]]
    unit: str = "line"
    arrow_types: Sequence[Any] = ()
    warning_messages: tuple[str, ...] = ()
    questions: Sequence[str] = ()
    hidden_columns: frozenset[int] = frozenset()
    hidden_row_count: int = 0

    def add_warning(self, message: str) -> "Table":
        """Record an assumption of the reader.

        Args:
            message: Ignored if empty.

        Returns:
            A table with the message appended.
        """
        return (
            replace(self, warning_messages=(*self.warning_messages, message)) if message else self
        )

    def iter_rows(self) -> Iterator[Row]:
        """Stream the rows.

        Returns:
            An iterator of cell lists.
        """
        return (row for _, row in self.iter_numbered_rows())

    def iter_values(self, column: int) -> Iterator[Any]:
        """Stream one column.

        Args:
            column: Column index.

        Returns:
            An iterator of cells, with None for absent ones and spreadsheet errors.
        """
        return (get_cell_value(row[column]) for row in self.iter_rows())

    def format_location(self, number: int) -> str:
        """Format a position for a message.

        Args:
            number: Line, row or record number.

        Returns:
            Text such as `survey.csv, line 3`.
        """
        return f"{self.name}, {self.unit} {number}"

    def get_column_index(self, name: str) -> int:
        """Look up a column by its exact name, or else by its name or question in any case.

        Args:
            name: Column name or question text.

        Returns:
            The column index.

        Raises:
            UserError: If no column or several columns match.
        """
        exact = [i for i, column in enumerate(self.columns) if column == name]
        key = normalize_name(name)
        found = (
            exact
            or self.find_columns({key})
            or [i for i, question in enumerate(self.questions) if normalize_name(question) == key]
        )
        if len(found) != 1:
            problem = "more than one column" if found else "no column"
            raise UserError(f"{self.name} has {problem} called {name!r}. {self.format_columns()}")
        return found[0]

    def find_columns(self, names: set[str]) -> list[int]:
        """Find columns by normalized name.

        Args:
            names: Outputs of `normalize_name`.

        Returns:
            The matching indices.
        """
        return [i for i, column in enumerate(self.columns) if normalize_name(column) in names]

    def format_columns(self) -> str:
        """List the columns for an error message.

        Returns:
            One sentence.
        """
        names = (
            repr(column[:MAX_LISTED_CHARACTERS])
            + (f" ({question[:MAX_LISTED_CHARACTERS]})" if question not in ("", column) else "")
            for column, question in self._list_questions()
        )
        return f"Its columns are: {', '.join(names)}."

    def find_text_column(self, name: str | None = None) -> int:
        """Look up or detect the text column.

        Args:
            name: Column name. None detects the column.

        Returns:
            The column index.

        Raises:
            UserError: If the choice is ambiguous.
        """
        if name is not None:
            return self.get_column_index(name)
        if len(self.columns) == 1:
            return 0
        samples: dict[int, list[str]] = {
            i: [] for i in range(len(self.columns)) if i not in self.hidden_columns
        }
        for row in islice(self.iter_rows(), MAX_SAMPLED_ROWS):
            for index, values in samples.items():
                if len(values) < SAMPLE_ROWS and not is_blank(row[index]):
                    values.append(str(row[index]))
        headings = [
            column if ReadOptions().is_text_header(column) else question or column
            for column, question in self._list_questions()
        ]
        if len(found := find_text_candidates(headings, samples)) == 1:
            return found[0]
        raise UserError(
            f"It is not clear which column of {self.name} holds the texts. {self.format_columns()} "
            "Name one with --text-column."
        )

    def select_columns(self, indices: Sequence[int]) -> "Table":
        """Select columns.

        Args:
            indices: Column indices, in output order.

        Returns:
            A view of the table.
        """
        return replace(
            self,
            columns=[self.columns[i] for i in indices],
            iter_numbered_rows=lambda: (
                (number, type(row)(row[i] for i in indices))
                for number, row in self.iter_numbered_rows()
            ),
            arrow_types=self.arrow_types and [self.arrow_types[i] for i in indices],
            questions=self.questions and [self.questions[i] for i in indices],
            hidden_columns=frozenset(n for n, i in enumerate(indices) if i in self.hidden_columns),
        )

    def _list_questions(self) -> list[tuple[str, str]]:
        """Pair each column name with its question text or ""."""
        return list(zip_longest(self.columns, self.questions, fillvalue=""))


def append_cells(row: Row, cells: Iterable[Any]) -> Row:
    """Build an output row from an input row.

    Args:
        row: Input row. It is not modified.
        cells: Result cells.

    Returns:
        The concatenation, which is a `HiddenRow` if `row` is one.
    """
    return type(row)([*row, *cells])


def get_cell_value(cell: Any) -> Any:
    """Map the cells that stand for no value to None.

    Args:
        cell: A cell of any type.

    Returns:
        None for an absent value or a spreadsheet error such as `#N/A`, otherwise `cell`.
    """
    is_error = isinstance(cell, str) and _ERROR_CODE.fullmatch(cell)
    return None if cell is ABSENT or is_error else cell


def is_blank(cell: Any) -> bool:
    """Test whether a cell is empty.

    Args:
        cell: A cell value of any type.

    Returns:
        True for None, NaN, an absent value or whitespace.
    """
    return cell is None or cell is ABSENT or cell != cell or not str(cell).strip()
