"""The multi-row headers of Qualtrics and SurveyMonkey, recognized by their fixed cells."""

import re
from dataclasses import dataclass

from emoprobe.data.cells import convert_to_text
from emoprobe.data.table import Row, is_blank
from emoprobe.text.normalization import normalize_name

_IMPORT_ID = re.compile(r"""\s*\{\s*["']ImportId["']\s*:""")
_QUALTRICS_FIELDS = {"responseid", "responseset", "startdate", "enddate", "recordeddate"}
_OPEN_ENDED, _SINGLE_CHOICE = "Open-Ended Response", "Response"


@dataclass(frozen=True)
class Header:
    """The header of a grid.

    Attributes:
        columns: Column names.
        start_index: Index of its first row among the non-blank rows.
        end_index: Index of the first data row.
        warning: The assumption behind it, or "".
        questions: The question text of each column, if it is apart from the name.
    """

    columns: list[str]
    start_index: int
    end_index: int
    warning: str = ""
    questions: tuple[str, ...] = ()


def parse_export_header(rows: list[Row], index: int, is_explicit: bool = False) -> Header | None:
    """Parse a survey tool's header.

    Args:
        rows: The first non-blank rows.
        index: Index of the header's first row.
        is_explicit: Whether the user gave `index`. Only a row of Qualtrics import ids, which
            cannot be a record, then extends the header.

    Returns:
        The header, or None if no export starts at `index`.
    """
    first, second, third = (
        [convert_to_text(cell) for row in rows[i : i + 1] for cell in row]
        for i in range(index, index + 3)
    )
    if not second or any(second[len(first) :]):
        return None
    second = (second + [""] * len(first))[: len(first)]
    if any(map(_IMPORT_ID.match, second)):
        return Header(first, index, index + 2)
    if any(map(_IMPORT_ID.match, third)):
        return Header(first, index, index + 3, questions=tuple(second))
    if is_explicit:
        return None
    if any(map(_is_qualtrics_field, first, second)):
        return Header(first, index, index + 2, questions=tuple(second))
    if _is_surveymonkey_header(first, second, rows[index + 2 :]):
        return Header(_join_surveymonkey_names(first, second), index, index + 2)
    return None


def _is_qualtrics_field(name: str, label: str) -> bool:
    name, label = (normalize_name(cell).replace(" ", "") for cell in (name, label))
    return label in _QUALTRICS_FIELDS and bool(name == label or re.fullmatch(r"v\d+", name))


def _is_surveymonkey_header(first: list[str], second: list[str], records: list[Row]) -> bool:
    """Test for both id columns with no id in `second`, or for the open-ended marker."""
    choices = [choice.strip() for choice in second]
    names_without_choice = {
        re.sub("[ _]", "", normalize_name(name))
        for name, choice in zip(first, choices, strict=True)
        if not choice
    }
    # Every record of an export has both ids. Anonymized records have neither.
    if {"respondentid", "collectorid"} <= names_without_choice and not any(
        is_blank(record[0]) for record in records
    ):
        return True
    # With one row per answer, the marker is data in a column of question types.
    if _OPEN_ENDED not in choices or any(_OPEN_ENDED in record for record in records):
        return False
    # Any other choice belongs to a question that spans several columns.
    return "respondentid" in names_without_choice or all(
        choice in ("", _OPEN_ENDED, _SINGLE_CHOICE) or "" in first[i : i + 2]
        for i, choice in enumerate(choices)
    )


def _join_surveymonkey_names(first: list[str], second: list[str]) -> list[str]:
    """Name each column `question` or `question - choice`. A blank continues the question."""
    names, question = [], ""
    for name, choice in zip(first, map(str.strip, second), strict=True):
        question = name or question
        if choice in ("", _OPEN_ENDED, _SINGLE_CHOICE):
            names.append(question if choice else name)
        else:
            names.append(f"{question} - {choice}")
    return names
