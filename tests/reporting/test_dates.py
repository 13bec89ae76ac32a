from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emoprobe import UserError
from emoprobe.reporting.dates import parse_dates

FORMATS = (
    *("%Y-%m-%d", "%Y-%m-%dT23:30:00-08:00", "%Y/%m/%d 1:05:00 PM GMT+1", "%Y%m%d", "%d/%m/%Y"),
    *("%m/%d/%y 09:15", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"),
)


@given(st.lists(st.dates(date(2000, 1, 1), date(2030, 1, 1)), max_size=5), st.sampled_from(FORMATS))
def test_dates_round_trip(dates, date_format):
    dates = [*dates, date(2024, 3, 25)]
    cells = pd.Series([each.strftime(date_format) for each in dates])
    assert list(parse_dates(cells, "date").dt.date) == dates


@pytest.mark.parametrize("date_format", ["%m/%Y", "%b-%y", "%B '%y", "%Y/%m"])
def test_months_are_parsed(date_format):
    months = [date(2010, 11, 1), date(2025, 1, 1)]
    cells = pd.Series([each.strftime(date_format) for each in months])
    assert list(parse_dates(cells, "date").dt.date) == months


def test_periods_and_missing_markers_are_parsed():
    parsed = parse_dates(pd.Series(["2024-04", "Q2 2024", "2024Q2", "April 2024", "N/A", ""]), "d")
    assert list(parsed.dropna()) == [pd.Timestamp("2024-04-01")] * 4


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "ambiguous: '01/02/2024'"),
        (["25/02/2024", "02/25/2024"], "mixed formats"),
        (["25/02/2024", "2024-03-02"], "mixed formats"),
        (["24-01-15", "25-01-14"], "year first or last"),
        (["25/01/24"], "year first or last"),
        (["2010/11", "2011/12"], "financial"),
        (["2011-12", "2012-13"], "financial"),
        (["2024-13-01"], "not a date"),
        (["Jan 25"], "not a date with a year"),
        (["Wave 1"], "not a date"),
        (["45321"], "not a date"),
        (["3 March"], "not a date with a year"),
        (["never"], "No value"),
    ],
)
def test_unclear_dates_raise(cells, message):
    with pytest.raises(UserError, match=message):
        parse_dates(pd.Series(cells), "date")


def test_explicit_format_leaves_other_dates_missing():
    parsed = parse_dates(pd.Series(["01/02/2024 10:00", "02/25/2024"]), "date", "%d/%m/%Y")
    assert parsed[0] == pd.Timestamp("2024-02-01") and pd.isna(parsed[1])
