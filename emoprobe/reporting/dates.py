"""Parses a column of dates, and never guesses the order of day, month and year."""

import re
from datetime import datetime

import pandas as pd
from dateutil import parser

from emoprobe.errors import UserError

_TIME_OF_DAY = re.compile(r"(?<=\d)(T|,?\s+(at\s+)?)\d{1,2}:\d\d.*")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ](\d{1,2})[-/. ](\d{4}|\d\d)")
_QUARTER = re.compile(r"(?=.*?(\d{4}))(?=.*Q([1-4]))[\dQ /-]{6,7}", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"((?:19|20)\d\d)(?:[-/.](\d\d?)(?:[-/.](\d\d?))?|(\d\d)(\d\d))?")
_YEAR_PAIR = re.compile(r"(\d{4})[-/.](\d\d)")
_MONTH_YEAR = re.compile(r"(\d\d?)[-/. ]((?:19|20)\d\d)")
_NAMED_MONTH_YEAR = re.compile(r"([a-z]{3,9})(?:[-/]| ?['’])(\d\d)", re.IGNORECASE)
_MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_FORMAT_HINT = "--date-format %d/%m/%Y or --date-format %m/%d/%Y"


def parse_dates(cells: pd.Series, column: str, date_format: str | None = None) -> pd.Series:
    """Parse dates as written, ignoring the time of day and the time zone.

    Args:
        cells: Strings.
        column: Column name, for messages.
        date_format: A `strptime` format. None detects it.

    Returns:
        Timestamps, with NaT for a cell without digits, or one that `date_format` does not match.

    Raises:
        UserError: If a cell is no date, none is, or the format is ambiguous or mixed.
    """
    codes, unique_cells = pd.factorize(cells)
    has_time_format = date_format is not None and re.search("%[HIcX]", date_format)
    values = [cell if has_time_format else _TIME_OF_DAY.sub("", cell) for cell in unique_cells]
    dated = [value for value in dict.fromkeys(values) if re.search(r"\d", value)]
    if date_format is not None:
        dates = {value: _try_format(value, date_format) for value in dated}
    else:
        _reject_ambiguous_years(dated, column)
        is_day_first = _infer_day_first(dated, column)
        dates = {value: _parse_date(value, is_day_first, column) for value in dated}
    if len(cells) and not any(dates.values()):
        expected = f"matches --date-format {date_format}" if date_format else "is a date"
        raise UserError(f"No value of {column!r} {expected}. The first is {cells.iloc[0]!r}.")
    parsed = pd.DatetimeIndex([dates.get(value) for value in values]).normalize()
    return pd.Series(parsed[codes], index=cells.index)


def _try_format(value: str, date_format: str) -> datetime | None:
    try:
        return datetime.strptime(value, date_format).replace(tzinfo=None)
    except (ValueError, re.error):
        return None


def _reject_ambiguous_years(values: list[str], column: str) -> None:
    pairs = [match for match in map(_YEAR_PAIR.fullmatch, values) if match]
    if pairs and all((int(match[1]) + 1) % 100 == int(match[2]) for match in pairs):
        raise UserError(
            f"The dates in {column!r} are ambiguous: {pairs[0][0]!r} can be a financial or "
            "academic year. For such years use --group-by. For months pass a format, such as "
            "--date-format %Y/%m."
        )
    triples = [match for match in map(_YEAR_LAST.fullmatch, values) if match]
    if triples and all(_try_format("-".join(match.groups()), "%y-%m-%d") for match in triples):
        raise UserError(
            f"The dates in {column!r} are ambiguous: {triples[0][0]!r} can have its year first or "
            "last. Pass a format, such as --date-format %y-%m-%d or --date-format %d/%m/%y."
        )


def _infer_day_first(values: list[str], column: str) -> bool:
    matches = [match for match in map(_YEAR_LAST.fullmatch, values) if match]
    day_first = next((match[0] for match in matches if int(match[1]) > 12), None)
    month_first = next((match[0] for match in matches if int(match[2]) > 12), None)
    ambiguous = next((m[0] for m in matches if 12 >= int(m[1]) != int(m[2]) <= 12), None)
    # A spreadsheet in another locale converts only some dates, and swaps their day and month.
    other = next((value for value in values if not _YEAR_LAST.fullmatch(value)), None)
    if day_first and month_first:
        mixed = f"{day_first!r} is day-first, and {month_first!r} is month-first"
    elif matches and other:
        mixed = f"it has both {matches[0][0]!r} and {other!r}"
    elif ambiguous and not (day_first or month_first):
        raise UserError(
            f"The dates in {column!r} are ambiguous: {ambiguous!r} can be day-first or "
            f"month-first. Pass a format, such as {_FORMAT_HINT}."
        )
    else:
        return day_first is not None
    raise UserError(
        f"The dates in {column!r} have mixed formats: {mixed}. Convert them to YYYY-MM-DD. Or pass "
        f"a format, such as {_FORMAT_HINT}, to treat the dates that do not match it as missing."
    )


def _parse_date(value: str, is_day_first: bool, column: str) -> datetime:
    try:
        if match := _QUARTER.fullmatch(value):
            return datetime(int(match[1]), 3 * int(match[2]) - 2, 1)
        if _YEAR_LAST.fullmatch(value):
            return parser.parse(value, dayfirst=is_day_first)
        if match := _YEAR_FIRST.fullmatch(value):
            year, month, day, *_ = [*map(int, filter(None, match.groups())), 1, 1]
            return datetime(year, month, day)
        if match := _MONTH_YEAR.fullmatch(value):
            return datetime(int(match[2]), int(match[1]), 1)
        if _MONTH_NAME.search(value):
            if match := _NAMED_MONTH_YEAR.fullmatch(value):
                return parser.parse(f"1 {match[1]} {datetime.strptime(match[2], '%y').year}")
            date = parser.parse(value, default=datetime(4, 1, 1), ignoretz=True)
            if date.year >= 1900:  # otherwise the value has no year
                return date
    except (ValueError, OverflowError):
        pass
    raise UserError(
        f"{column!r} holds {value!r}, which is not a date with a year. Pass --date-format, or "
        "for named waves use --group-by."
    )
