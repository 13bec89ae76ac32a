"""Label parsing: a column of names, a column of delimited names, or several 0/1 columns."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from emoprobe.data.cells import FLAGS, convert_to_text
from emoprobe.data.label_columns import find_label_columns
from emoprobe.data.label_names import (
    choose_spellings,
    clean_label,
    is_missing_marker,
    normalize_label,
)
from emoprobe.data.table import Row, Table, get_cell_value, is_blank
from emoprobe.errors import UserError
from emoprobe.text.normalization import normalize_name
from emoprobe.text.validation import MAX_CHARACTERS

logger = logging.getLogger(__name__)

MIN_SHARE_OF_JOINED_LABELS = 0.03  # a lower share suggests typos, not multi-label data
_JOINER = re.compile(r"[,;|]")
_LIST_JOINER = re.compile(r""",|(?<=['"\d])\s+(?=['"\d])""")  # NumPy writes no commas


@dataclass(frozen=True)
class LabelledTexts:
    """Texts with their labels.

    Attributes:
        name: Name of the source in messages.
        texts: The texts.
        labels: The labels of each text.
        locations: The file and line of each text.
        label_names: All labels, in class index order.
        multi_label: Whether a text can have any number of labels.
        from_flags: Whether each label had a column, so that a label without one is unknown.
    """

    name: str
    texts: list[str]
    labels: list[tuple[str, ...]]
    locations: list[str]
    label_names: list[str]
    multi_label: bool
    from_flags: bool = False

    def __len__(self) -> int:
        return len(self.texts)

    def select(self, indices: Iterable[int]) -> "LabelledTexts":
        """Select rows.

        Args:
            indices: Row indices, in output order.

        Returns:
            A new `LabelledTexts`.
        """
        selected = list(indices)
        return replace(
            self,
            texts=[self.texts[i] for i in selected],
            labels=[self.labels[i] for i in selected],
            locations=[self.locations[i] for i in selected],
        )

    def align_labels(self, label_names: Sequence[str], multi_label: bool) -> "LabelledTexts":
        """Map labels to the spelling and order of `label_names`.

        Args:
            label_names: Model labels, in class index order.
            multi_label: If False, drop unlabelled rows and reject rows with several labels.

        Returns:
            A new `LabelledTexts`.

        Raises:
            UserError: If a label is not in `label_names`, or a 0/1 column is missing.
        """
        key = _build_label_key(label_names)
        spelling = {key(name): name for name in label_names}
        if self.from_flags and (absent := spelling.keys() - set(map(key, self.label_names))):
            raise UserError(f"{self.name} has no column for the label {spelling[min(absent)]!r}.")
        texts = self if multi_label else self._require_single_label()
        for location, labels in zip(texts.locations, texts.labels, strict=True):
            if unknown := [label for label in labels if key(label) not in spelling]:
                raise UserError(
                    f"{location}: the label {unknown[0]!r} is not among the training labels "
                    f"({', '.join(label_names)})."
                )
        return replace(
            texts,
            labels=[tuple(spelling[key(label)] for label in row) for row in texts.labels],
            label_names=list(label_names),
            multi_label=multi_label,
        )

    def _require_single_label(self) -> "LabelledTexts":
        for location, labels in zip(self.locations, self.labels, strict=True):
            if len(labels) > 1:
                raise UserError(
                    f"{location}: got {len(labels)} labels, but the model is single-label."
                )
        kept = self.select(i for i, labels in enumerate(self.labels) if labels)
        if not kept:
            raise UserError(f"No text in {self.name} has a label.")
        if len(kept) < len(self):
            logger.warning("%s: left out %d rows with no label.", self.name, len(self) - len(kept))
        return kept

    def encode_multi_hot(self) -> np.ndarray:
        """Encode the labels as indicators.

        Returns:
            A boolean array of texts × labels.
        """
        ids = {name: i for i, name in enumerate(self.label_names)}
        flags = np.zeros((len(self), len(ids)), dtype=bool)
        for row, labels in zip(flags, self.labels, strict=True):
            row[[ids[label] for label in labels]] = True
        return flags

    def encode_targets(self) -> np.ndarray:
        """Encode the labels for the model's loss.

        Returns:
            One class index per text, or for multi-label data one float row of 0s and 1s.
        """
        return (
            self.encode_multi_hot().astype(np.float32)
            if self.multi_label
            else self.encode_multi_hot().argmax(axis=1)
        )


def read_labelled_texts(
    table: Table,
    text_column: str | None = None,
    label_columns: Sequence[str] = (),
    multi_label: bool | None = None,
    known_labels: Sequence[str] = (),
) -> LabelledTexts:
    """Read the texts and labels of a table, skipping rows without text.

    Args:
        table: Input table.
        text_column: Name of the text column. None detects it.
        label_columns: Names of the label columns. Empty detects them.
        multi_label: None infers it from the labels.
        known_labels: A model's labels. One such as `NA` is then not a missing value.

    Returns:
        The labelled texts.

    Raises:
        UserError: If there are no texts, or the labels are ambiguous or malformed.
    """
    text_column_index = table.find_text_column(text_column)
    label_column_indices = [
        table.get_column_index(name) for name in label_columns
    ] or find_label_columns(table, text_column_index)
    if text_column_index in label_column_indices:
        raise UserError(
            f"{table.columns[text_column_index]!r} cannot hold both the texts and the labels."
        )
    rows = list(iter_text_rows(table, text_column_index))
    if not rows:
        raise UserError(f"{table.name} has no texts.")
    if len(rows) < table.row_count:
        logger.warning(
            "%s: left out %d rows with no text.", table.name, table.row_count - len(rows)
        )

    if len(label_column_indices) > 1:
        flags = {table.columns[i].strip(): i for i in label_column_indices}
        labels = [
            tuple(name for name, i in flags.items() if _parse_flag(row[i], name, location))
            for location, row in rows
        ]
        names = list(flags)
    else:
        cells = _strip_decimal_commas(
            _remove_missing_markers(
                [(at, row[label_column_indices[0]]) for at, row in rows], known_labels
            )
        )
        pairs = zip(cells, rows, strict=True)
        labels = _unify_spellings(
            [split_label_cell(c, multi_label, location) for c, (location, _) in pairs]
        )
        names = sorted({label for row in labels for label in row})
    texts, locations = (
        [convert_to_text(row[text_column_index]) for _, row in rows],
        [location for location, _ in rows],
    )
    if multi_label is None:
        multi_label = len(label_column_indices) > 1 or _is_multi_label(labels, locations)
    return LabelledTexts(
        table.name, texts, labels, locations, names, multi_label, len(label_column_indices) > 1
    )


def iter_text_rows(table: Table, text_column_index: int) -> Iterator[tuple[str, Row]]:
    """Stream the rows whose text is not blank.

    Args:
        table: Input table.
        text_column_index: Index of the text column.

    Yields:
        The location and the cells of each row.

    Raises:
        UserError: If a text exceeds `MAX_CHARACTERS`.
    """
    for number, row in table.iter_numbered_rows():
        location = table.format_location(number)
        if len(convert_to_text(row[text_column_index])) > MAX_CHARACTERS:
            raise UserError(f"{location}: this text has over {MAX_CHARACTERS:,} characters.")
        if not is_blank(get_cell_value(row[text_column_index])):
            yield location, row


def read_aligned_texts(
    table: Table,
    label_names: Sequence[str],
    multi_label: bool,
    text_column: str | None,
    label_columns: Sequence[str],
) -> LabelledTexts:
    """Read a table against the known labels of a model or a training split.

    Args:
        table: Input table.
        label_names: Known labels, in class index order.
        multi_label: Whether a text can have any number of labels.
        text_column: Name of the text column. None detects it.
        label_columns: Names of the label columns. Empty detects them.

    Returns:
        The labelled texts.
    """
    has_columns = multi_label and all(
        table.find_columns({normalize_name(name)}) for name in label_names
    )
    if has_columns and not label_columns:
        label_columns = label_names  # even one that is blank, as a rare label's may be
    texts = read_labelled_texts(table, text_column, label_columns, multi_label, label_names)
    return texts.align_labels(label_names, multi_label)


def _is_multi_label(labels: list[tuple[str, ...]], locations: list[str]) -> bool:
    joined = [location for location, row in zip(locations, labels, strict=True) if len(row) > 1]
    if 0 < len(joined) < MIN_SHARE_OF_JOINED_LABELS * len(labels):
        raise UserError(
            f"{joined[0]}: this row has several labels, but only {len(joined)} of {len(labels)} "
            "rows do. Give each row one label, or pass --multi-label if a text may have any number."
        )
    return bool(joined)


def _parse_flag(cell: Any, column: str, location: str) -> bool:
    flag = FLAGS.get(normalize_name(convert_to_text(cell)))
    if flag is None:
        raise UserError(
            f"{location}: {column!r} holds {cell!r}. Use 1 or 0, yes or no, true or false."
        )
    return flag


def _remove_missing_markers(cells: list[tuple[str, Any]], known_labels: Sequence[str]) -> list[Any]:
    """Replace markers such as `NA` with None in (location, cell) pairs, and log each kind."""
    known_keys = set(map(normalize_label, known_labels))
    marker_locations = defaultdict(list)
    values = []
    for location, cell in cells:
        text = convert_to_text(cell).strip()
        is_marker = text and is_missing_marker(text) and normalize_label(text) not in known_keys
        if is_marker:
            marker_locations[text].append(location)
        values.append(None if is_marker else cell)
    for text, locations in marker_locations.items():
        logger.warning(
            "%s: read %r as a blank label, in %d rows. If it is a class, rename it.",
            *(locations[0], text, len(locations)),
        )
    return values


def _strip_decimal_commas(cells: list[Any]) -> list[Any]:
    """Parse codes such as `2,0` as numbers, if all have that form or one is `0,0`."""
    texts = [text.strip() for text in map(convert_to_text, cells)]
    others = [text for text in texts if text and not re.fullmatch(r"-?\d+,0", text)]
    if not others or ("0,0" in texts and not any("," in text for text in others)):
        return [text.partition(",")[0] for text in texts]
    return cells


def split_label_cell(cell: Any, multi_label: bool | None, location: str) -> list[str]:
    """Split a cell into label names.

    Args:
        cell: A cell value of any type.
        multi_label: If False, delimiters are part of the name.
        location: Prefix of the error message.

    Returns:
        The non-empty names.

    Raises:
        UserError: If the cell is a list of 0/1 indicators.
    """
    text = convert_to_text(cell).strip()
    if re.fullmatch(r"\[.*\]|\(.*\)", text):  # a list, or one that Python wrote into a CSV file
        parts = cell if isinstance(cell, list) else _LIST_JOINER.split(text[1:-1])
        parts = [convert_to_text(part).strip("'\" ") for part in parts]
    else:
        parts = [text] if multi_label is False else _JOINER.split(text)
    # A spreadsheet turns the code 3 into 3.0.
    names = [re.sub(r"^(-?\d+)\.0$", r"\1", clean_label(part)) for part in parts]
    if len(names) > 2 and set(names) <= {"0", "1"}:
        raise UserError(
            f"{location}: {text} looks like flags. Put each in a column named for its label."
        )
    return [name for name in names if name]


def _build_label_key(names: Iterable[str]) -> Callable[[str], Any]:
    """Return a function that maps equivalent spellings, by text or boolean value, to one key."""
    # In a column of names, x is more likely a class, such as "cannot tell", than True.
    booleans = {spelling: boolean for spelling, boolean in FLAGS.items() if spelling != "x"}
    if {booleans.get(normalize_label(name)) for name in names} == {True, False}:
        return lambda name: booleans.get(normalize_label(name))
    return normalize_label


def _unify_spellings(rows: list[list[str]]) -> list[tuple[str, ...]]:
    """Replace each label with its most frequent spelling."""
    counts = Counter(name for row in rows for name in row)
    key = _build_label_key(counts)
    spelling = choose_spellings(counts, key)
    return [tuple(dict.fromkeys(spelling[key(name)] for name in row)) for row in rows]
