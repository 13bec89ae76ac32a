"""Header detection in a grid of cells, such as a CSV file or a sheet.

The header is the first row that is not a title. A title has too few cells to name the columns, or
stands above a row of conventional names. Where the cells contradict that choice, the user decides.
"""

import re
from collections import Counter
from itertools import zip_longest
from typing import Any

from emoprobe.data.cells import convert_to_text
from emoprobe.data.formats.survey_exports import Header, parse_export_header
from emoprobe.data.headings import (
    METADATA_NAME,
    QUESTION_CODE,
    count_words,
    is_conventional_name,
    is_question,
    is_sentence,
)
from emoprobe.data.table import ReadOptions, Row, is_blank
from emoprobe.text.normalization import normalize_name

MAX_TITLE_ROWS = 20
CERTAIN_NAME_COUNT = 2  # a record may hold one such name, such as "Text" or "Post"
_NUMBER_OR_DATE = re.compile(r"[\d\s.,:/+-]+")
_YEAR = re.compile(r"(19|20)\d\d")
_METADATA = re.compile(
    r"sep=|# \w+:|(source|filters?):|(exported|generated|downloaded)( on| at| by)?(:| \d)",
    re.IGNORECASE,
)
_HEADING_PHRASE = re.compile(r"\b(your|comments|suggestions|reasons? for)\b[^.!]*$", re.IGNORECASE)


class AmbiguousHeaderError(Exception):
    """The rows allow several headers. The arguments are the indices of the candidates."""


def detect_header(rows: list[Row], options: ReadOptions, index: int | None = None) -> Header:
    """Find and parse the header.

    Args:
        rows: The first non-blank rows.
        options: Read options.
        index: Index of the header in `rows`, if the user gave it.

    Returns:
        The header.

    Raises:
        AmbiguousHeaderError: If the cells do not settle which row is the header.
    """
    if not options.header:
        width = len(rows[0])
        return Header(["text"] if width == 1 else [str(i + 1) for i in range(width)], 0, 0)
    if index is not None:
        return parse_export_header(rows, index, is_explicit=True) or _build_header(rows, index)
    if all(len(row) == 1 for row in rows):
        return _detect_single_column_header(rows, options)

    title_count = _count_title_rows(rows, options)
    for start, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if export_header := parse_export_header(rows, start):
            return export_header
        if start >= title_count and _count_filled(row) > 1 and _is_named(rows, start, options):
            break
    index = _find_named_row(rows, title_count, options)
    if _has_questions_below_codes(rows[index:]):
        raise AmbiguousHeaderError(index, index + 1)
    if not _is_named(rows, index, options):
        if _is_record(rows, index) or _has_leading_response(rows[index:]):
            raise AmbiguousHeaderError(index)
        titles = (row for row in rows[:index] if not _is_metadata(row))
        if any(_count_filled(row) > 1 or _is_heading(row[0], options) for row in titles):
            raise AmbiguousHeaderError(0, index)
    elif index == 0:
        return _build_header(rows, 0)
    return _build_header(rows, index, is_assumed=True)


def _build_header(rows: list[Row], index: int, is_assumed: bool = False) -> Header:
    columns = list(map(convert_to_text, rows[index]))
    remark = ", and the rows above it as a title" if index else ". If it is data, pass --no-header"
    warning = f"read {', '.join(columns)[:60]!r} as the header{remark}"
    return Header(columns, index, index + 1, warning if is_assumed else "")


def _detect_single_column_header(rows: list[Row], options: ReadOptions) -> Header:
    """Decide on the first cells alone, because any later cell may be a response."""
    first = convert_to_text(rows[0][0])
    if options.is_text_header(first) or is_conventional_name(first):
        return _build_header(rows, 0)
    if export_header := parse_export_header(rows, 0):
        return export_header
    # The first row that is neither blank nor export details may be a title.
    start, following = [
        *(i for i, r in enumerate(rows) if not (is_blank(r[0]) or _is_metadata(r))),
        0,
        0,
    ][:2]
    if start and _is_heading(rows[start][0], options):
        return _build_header(rows, start, is_assumed=True)
    if following and not is_question(first):
        if rows[following] == [options.text_column or "text"]:
            return _build_header(rows, following, is_assumed=True)
        if is_question(rows[following][0]) and not first.endswith((".", "!")):
            raise AmbiguousHeaderError(0, following)
    if not is_sentence(first):
        if rows[0] in rows[1:] and not is_question(first):
            raise AmbiguousHeaderError(0)
        return _build_header(rows, 0, is_assumed=True)
    if _HEADING_PHRASE.search(first[:200]):
        raise AmbiguousHeaderError(0)
    return Header(
        ["text"], 0, 0, f"read {first[:60]!r} as a text. If it is a heading, pass --header-row 1"
    )


def _count_title_rows(rows: list[Row], options: ReadOptions) -> int:
    """Count the leading rows that lack fields, or fill under half of the columns."""
    if _count_filled(rows[0]) > 1 and _count_names(rows[0], options) >= CERTAIN_NAME_COUNT:
        return 0
    lengths = Counter(map(len, rows))
    extent = max((i + 1 for row in rows for i, c in enumerate(row) if not is_blank(c)), default=0)
    field_count = min(extent, max(lengths, key=lambda length: (lengths[length], length)))
    filled_count = max(map(_count_filled, rows))
    indices = (
        index
        for index, row in enumerate(rows[:MAX_TITLE_ROWS])
        if len(row) >= field_count
        and 2 * _count_filled(row) >= filled_count
        and not _is_metadata(row)
    )
    index = next(indices, 0)
    # A text column followed by unnamed ones, such as a coder's notes.
    is_sparse_header = len(rows[0]) >= field_count and any(
        normalize_name(cell) == normalize_name(options.text_column or "text") for cell in rows[0]
    )
    return 0 if is_sparse_header and not _count_names(rows[index], options) else index


def _find_named_row(rows: list[Row], start: int, options: ReadOptions) -> int:
    """Return the header's index: `start`, unless the cells show that it is another row."""
    first, filled_count = rows[start], _count_filled(rows[start])
    if start and any(map(is_sentence, first)) and not _has_metadata_name(first):
        # A row with a sentence may be a record, and the full-width row above it the header.
        above = rows[start - 1]
        if _count_filled(above) > 1 and len(above) >= len(first):
            if any(map(options.is_text_header, above)):
                return start - 1
            if not _is_metadata(above):
                raise AmbiguousHeaderError(start - 1, start)
    is_named = _is_named(rows, start, options)
    if is_named and filled_count == max(map(_count_filled, rows)):
        return start
    for index in range(start + 1, min(len(rows), MAX_TITLE_ROWS)):
        row = rows[index]
        if _count_filled(row) < filled_count or _is_record(rows, index):
            continue
        has_sentence = any(map(is_sentence, row))
        is_given = options.text_column is not None and any(map(options.is_text_header, row))
        if not has_sentence and (_is_name_row(row) or (is_given and not is_named)):
            if _count_names(row, options) > _count_names(first, options):
                return index
        elif not is_named and index == start + 1 and _count_filled(row) > filled_count:
            # The row above is a padded title, or a header with blank cells.
            may_be_header = _is_named(rows, index, options) and not has_sentence
            if filled_count == 1 and (may_be_header or _has_metadata_name(row)):
                return index
            if filled_count == 1 or may_be_header or _has_metadata_name(row):
                raise AmbiguousHeaderError(start, index)
    return start


def _is_name_row(row: Row) -> bool:
    """Test for several conventional names. `Post`, `Comment` and `Q1` alone may be categories."""
    name_count = sum(map(is_conventional_name, set(map(normalize_name, row))))
    return name_count >= CERTAIN_NAME_COUNT and (name_count == len(row) or _has_metadata_name(row))


def _has_metadata_name(row: Row) -> bool:
    return any(METADATA_NAME.fullmatch(normalize_name(cell)) for cell in row)


def _is_named(rows: list[Row], index: int, options: ReadOptions) -> bool:
    """Test for a conventional name, a question, or a heading directly above a column of ids."""
    row, below = rows[index], rows[index + 1 :]
    if name_count := _count_names(row, options):
        return name_count >= CERTAIN_NAME_COUNT or not _has_leading_id(rows, index)
    return not _is_record(rows, index) and (
        any(map(is_question, row))
        or any(
            not is_blank(heading) and not is_id(heading) and all(map(is_id, cells))
            for heading, cells in zip(row, zip(*below, strict=False), strict=False)
        )
    )


def _is_record(rows: list[Row], index: int) -> bool:
    """Test whether a cell recurs in its column, or is an id above another id."""
    for cell, *below in zip_longest(*rows[index:]):
        if is_blank(cell):
            continue
        if _YEAR.fullmatch(str(cell)):  # a heading, unless its column holds similar years
            values = [str(other) for other in below if not is_blank(other)]
            if all(map(_YEAR.fullmatch, values)) and any(
                abs(int(value) - int(str(cell))) <= 1 for value in values
            ):
                return True
        elif cell in below or (is_id(cell) and any(_has_same_form(cell, other) for other in below)):
            return True
    return _has_leading_id(rows, index)


def _has_leading_id(rows: list[Row], index: int) -> bool:
    return index + 1 < len(rows) and all(is_number_or_date(r[0]) for r in rows[index : index + 2])


def _has_leading_response(rows: list[Row]) -> bool:
    """Test whether the first row has an exclamation, or a punctuated sentence above another."""
    return any(
        is_sentence(first)
        and (
            str(first).endswith("!")
            or (_has_final_stop(first) and any(map(_has_final_stop, below)))
        )
        for first, *below in zip(*rows, strict=False)
    )


def _has_final_stop(cell: Any) -> bool:
    return str(cell).rstrip().endswith((".", "!"))


def _has_same_form(first: Any, second: Any) -> bool:
    return re.sub(r"\d", "0", str(first)) == re.sub(r"\d", "0", str(second))


def _has_questions_below_codes(rows: list[Row]) -> bool:
    """Test for a Qualtrics header whose identifying columns were deleted."""
    pairs = list(zip(*rows[:2], strict=False)) if len(rows) > 1 else []
    return any(
        QUESTION_CODE.fullmatch(str(name).strip()) and is_question(label) for name, label in pairs
    ) and all(
        is_question(label) or normalize_name(name) == normalize_name(label) for name, label in pairs
    )


def _is_metadata(row: Row) -> bool:
    """Test for export details, such as `Exported: 2024-03-01`, in one or two cells."""
    cells = [str(cell) for cell in row if not is_blank(cell)]
    return len(cells) <= 2 and bool(_METADATA.match(" ".join(cells)))


def _is_heading(cell: Any, options: ReadOptions) -> bool:
    return is_question(cell) or bool(_count_names([cell], options))


def _count_names(row: Row, options: ReadOptions) -> int:
    """Count the distinct conventional names. The name given as `text_column` is certain."""
    names = set(map(normalize_name, row))
    is_given = options.text_column is not None and normalize_name(options.text_column) in names
    return sum(map(is_conventional_name, names)) + CERTAIN_NAME_COUNT * is_given


def _count_filled(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row)


def is_id(cell: Any) -> bool:
    """Test for a number, a date or a code such as `R_1abc`.

    Args:
        cell: A cell value of any type.

    Returns:
        Whether it has a digit, and at most one word without digits.
    """
    return any(map(str.isdigit, str(cell))) and count_words(str(cell)) <= 1


def is_number_or_date(cell: Any) -> bool:
    """Test whether a cell has only digits and separators.

    Args:
        cell: A cell value of any type.

    Returns:
        False for a blank cell.
    """
    return not is_blank(cell) and bool(_NUMBER_OR_DATE.fullmatch(str(cell)))
