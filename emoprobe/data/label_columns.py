"""Detection of label columns."""

import logging
import re
from collections import Counter

from emoprobe.data.cells import FLAGS, convert_to_text
from emoprobe.data.io import COLLISION_PREFIX
from emoprobe.data.label_names import normalize_label
from emoprobe.data.table import Table, is_blank
from emoprobe.errors import UserError
from emoprobe.text.normalization import normalize_name
from emoprobe.text.validation import STATUSES

logger = logging.getLogger(__name__)

LABEL_COLUMN_NAMES = (
    {"label", "labels"},
    {
        "emotion",
        "emotions",
        "mood",
        "feeling",
        "class",
        "category",
        "sentiment",
        "target",
        "code",
        "codes",
        "coding",
    },
)
MIN_TEXTS_PER_LABEL = 3
MAX_UNCHECKED_LABEL_COUNT = 5
_METADATA_NAME = re.compile(
    r"\b(id|uid|uuid|index|unnamed|respondent|participant|user|username|author|speaker|name|e ?mail"
    r"|phone|contact|consent\w*|opt ?(in|out)|gender|sex|male|female|age|ethnicity|student|employed"
    r"|country|region|postcode|site|team|department|date|time|timestamp|year|wave|split|source"
    r"|finished|completed?|notes?|weight|document)\b"
)


def find_label_columns(table: Table, text_column_index: int) -> list[int]:
    """Detect one column of label names, or several 0/1 columns.

    Args:
        table: Input table.
        text_column_index: Index of the text column.

    Returns:
        The column indices.

    Raises:
        UserError: If the choice is ambiguous, or the column holds the output of `predict`.
    """
    others = [i for i in range(len(table.columns)) if i != text_column_index]
    named, suggested = map(table.find_columns, LABEL_COLUMN_NAMES)
    found = named
    if not named:
        flags = _find_flag_columns(table, others) if len(others) > 1 else []
        # With no conventional name, a column must be the only one that can hold labels.
        eligible = [] if suggested else [i for i in others if _could_hold_labels(table, i)]
        if len(flags) > 1 and flags == eligible:
            logger.info("Labels of %s: %s", table.name, ", ".join(table.columns[i] for i in flags))
            return flags
        # Next to 0/1 columns, a column called "class" may be metadata or a label.
        found = [] if len(flags) > 1 else suggested or (eligible if len(others) == 1 else [])
    if len(found) == 1 and _contains_predictions(table, found[0]):
        raise UserError(
            f"{table.name} looks like the output of `emoprobe predict`, where "
            f"{table.columns[found[0]]!r} contains model predictions. {table.format_columns()} "
            "Name the true labels with --label-column, even if you corrected that column."
        )
    if len(found) == 1:
        return found
    raise UserError(
        f"It is not clear which column of {table.name} holds the labels. {table.format_columns()} "
        "Name one, or several 0/1 columns, with --label-column."
    )


def _could_hold_labels(table: Table, column: int) -> bool:
    """Test that a column is not named like respondent data, and that its values repeat."""
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", table.columns[column]).casefold()
    if column in table.hidden_columns or _METADATA_NAME.search(words):
        return False
    cells = [convert_to_text(cell) for cell in table.iter_values(column) if not is_blank(cell)]
    names = {normalize_label(part) for cell in set(cells) for part in re.split("[,;|]", cell)}
    if names <= FLAGS.keys():
        return bool(names)
    return len(names) <= max(MAX_UNCHECKED_LABEL_COUNT, len(cells) / MIN_TEXTS_PER_LABEL)


def _contains_predictions(table: Table, column: int) -> bool:
    """Test whether `predict` wrote the column. It never renames an input column called `label`."""
    name = normalize_name(table.columns[column])
    if name not in LABEL_COLUMN_NAMES[0] or table.find_columns({COLLISION_PREFIX + name}):
        return False
    statuses = table.find_columns({"status", f"{COLLISION_PREFIX}status"})
    return any(set(map(normalize_name, table.iter_values(i))) <= set(STATUSES) for i in statuses)


def _find_flag_columns(table: Table, columns: list[int]) -> list[int]:
    """Find the columns that are mostly boolean, so that a typo is reported and drops no label."""
    cells = Counter(
        (i, normalize_name(row[i]) in FLAGS)
        for row in table.iter_rows()
        for i in columns
        if not is_blank(row[i])
    )
    return [i for i in columns if cells[i, True] > 0.6 * (cells[i, True] + cells[i, False])]
