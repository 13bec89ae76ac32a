"""Assigns roles, such as the person identifier, to the input columns of a scored table."""

import re

import pandas as pd

from emoprobe.data.table import Table
from emoprobe.reporting.options import ReportOptions
from emoprobe.text.normalization import normalize_name

MAX_CATEGORY_COUNT = 12
_ROLE_NAMES = {
    "row_id": "((response|answer|row|record|respondent|participant)[ _-]?)?id|respondent",
    "person": "(respondent|participant)([ _-]?id)?",
    **{role: role for role in ("document", "speaker", "start_seconds")},
}


def find_default_roles(table: Table) -> list[tuple[str, int]]:
    """Find the columns whose name implies a role.

    Args:
        table: A scored table.

    Returns:
        (role, column index) pairs in column order. A hidden column can only have the role
        `person`, whose values are never shown.
    """
    return [
        (role, index)
        for index, name in enumerate(map(normalize_name, table.columns))
        for role, pattern in _ROLE_NAMES.items()
        if re.fullmatch(pattern, name) and (role == "person" or index not in table.hidden_columns)
    ]


def index_roles(
    table: Table, options: ReportOptions, cells: pd.DataFrame
) -> tuple[dict[str, int], list[int]]:
    """Map each role to the index of its column.

    Args:
        table: A scored table.
        options: Names columns, which override the default ones.
        cells: Has the columns of `find_default_roles`.

    Returns:
        The indices by role, and those of the default `person` columns that hold categories.
    """
    defaults = find_default_roles(table)
    rejected = [
        index
        for role, index in defaults
        if role == "person" and not _is_identifier(table.columns[index], cells[index])
    ]
    named = {
        "date": options.time_column,
        "weight": options.weight_column,
        "question": options.question_column,
        "person": options.respondent_column,
        "rating": options.rating_column,
        **{f"group:{name}": name for name in options.group_by},
        **{f"topic:{name}": name for name in options.topic_columns},
    }
    roles = {role: index for role, index in reversed(defaults) if index not in rejected}
    roles |= {role: table.get_column_index(name) for role, name in named.items() if name}
    return roles, rejected


def _is_identifier(name: str, cells: pd.Series) -> bool:
    """Distinguish ids and personal names from categories such as Patient, Carer and Relative."""
    filled = cells[cells != ""]
    values = filled.unique()
    return (
        normalize_name(name).endswith("id")
        or len(values) > min(MAX_CATEGORY_COUNT, len(filled) / 2)
        or all(re.search(r"\d", value) for value in values)
    )


def is_document_table(inputs: pd.DataFrame, texts: pd.Series, by_sentence: bool) -> bool:
    """Test whether the rows are passages that the column `document` assigns to documents.

    Args:
        inputs: The input columns by role.
        texts: The scored column.
        by_sentence: Whether each row is a sentence.

    Returns:
        True for transcripts, and for sentences if `document` has one text per value or more than
        `MAX_CATEGORY_COUNT` values.
    """
    if "document" not in inputs or "start_seconds" in inputs or not by_sentence:
        return "document" in inputs and "start_seconds" in inputs
    text_counts = texts.groupby(inputs["document"]).nunique()
    return len(text_counts) > MAX_CATEGORY_COUNT or bool((text_counts == 1).all())
