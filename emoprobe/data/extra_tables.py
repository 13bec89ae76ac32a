"""Extra tables of a multi-task run, and their combination with the labelled texts."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from emoprobe.data.annotations import align_annotations, read_annotations
from emoprobe.data.label_cells import declare_label_set, encode_label_cells, find_exact_rows
from emoprobe.data.labels import LabelledTexts
from emoprobe.data.sources import Source, open_splits, require_split
from emoprobe.data.table import ReadOptions
from emoprobe.errors import UserError
from emoprobe.tasks import LabelSet
from emoprobe.text.normalization import compute_duplicate_key, normalize_name

logger = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.1
Frames = dict[str, pd.DataFrame]
"""One source's annotations by split."""


@dataclass(frozen=True)
class ExtraTable:
    """A further source of training texts, with any of the run's label sets and readouts.

    Attributes:
        source: Any source of training data, or a dict of them with the keys `train` and `valid`.
        texts_per_epoch: The number of its rows in each epoch, repeated if it has fewer.
            None follows the recipe's `extra_texts_per_epoch`.
        bias: The outputs for which this table learns its own bias, which inference drops. That
            absorbs label frequencies and conventions that the model should not adopt.
    """

    source: Source
    texts_per_epoch: int | None = None
    bias: Sequence[str] = ()


@dataclass(frozen=True)
class TableSettings:
    """The validated settings of an `ExtraTable`."""

    texts_per_epoch: int | None = None
    bias: tuple[str, ...] = ()


def read_extra_table(
    extra: ExtraTable, options: ReadOptions, readouts: list[str], label_sets: list[str]
) -> tuple[Frames, TableSettings]:
    """Validate an extra table's settings and read its annotations.

    Args:
        extra: The source and its settings.
        options: Read options.
        readouts: Names of the readout columns.
        label_sets: Names of the label set columns.

    Returns:
        The annotations by split, and the settings.

    Raises:
        UserError: If `bias` names an unknown output, or `texts_per_epoch` is not positive.
    """
    settings = TableSettings(extra.texts_per_epoch, tuple(map(normalize_name, extra.bias)))
    if unknown := set(settings.bias) - {*readouts, *label_sets}:
        raise UserError(
            f"bias must name outputs among {', '.join([*label_sets, *readouts])}, "
            f"got {min(unknown)!r}."
        )
    if extra.texts_per_epoch is not None and extra.texts_per_epoch < 1:
        raise UserError(f"texts_per_epoch must be positive, got {extra.texts_per_epoch}.")
    tables = open_splits(extra.source, options, "train")
    require_split(tables, extra.source, "train")
    frames = {
        split: read_annotations(table, options.text_column, readouts, label_sets)
        for split, table in tables.items()
    }
    return frames, settings


def combine_annotations(
    splits: dict[str, LabelledTexts],
    annotated: Frames,
    extras: list[tuple[Frames, TableSettings]],
    label_sets: list[str],
) -> tuple[dict[str, list[pd.DataFrame]], list[TableSettings]]:
    """Combine the annotations of all tables, and remove held-out texts from the extra ones.

    Args:
        splits: Labelled texts by split.
        annotated: Annotations of the labelled tables. Their unlabelled rows become an extra table.
        extras: Outputs of `read_extra_table`.
        label_sets: Names of the auxiliary label sets.

    Returns:
        The `annotations` and `table_settings` of a `Corpus`.
    """
    labelled = {text for texts in splits.values() for text in texts.texts}
    unlabelled = {s: t[~t.index.isin(labelled)].dropna(how="all") for s, t in annotated.items()}
    extras = [(unlabelled, TableSettings()), *extras]
    training_table = annotated.get("train", pd.DataFrame())
    annotations = {
        split: [align_annotations(texts.texts, annotated.get(split, training_table))]
        for split, texts in splits.items()
    }
    for split in splits.keys() - {"train"}:
        annotations[split] += [frames[split] for frames, _ in extras if len(frames.get(split, ()))]
    training_extras = [(frames["train"], each) for frames, each in extras if "train" in frames]
    for name in label_sets:
        if pd.concat(annotations["valid"])[name].isna().all():
            annotations["valid"] += [_sample_rows(table, name) for table, _ in training_extras]

    held_out_tables = (table for split in splits.keys() - {"train"} for table in annotations[split])
    held_out_keys = {
        compute_duplicate_key(text) for table in held_out_tables for text in table.index
    }
    table_settings = [TableSettings()]
    for table, settings in training_extras:
        table = table.loc[
            [compute_duplicate_key(text) not in held_out_keys for text in table.index]
        ]
        if len(table):
            annotations["train"].append(table)
            table_settings.append(settings)
    if count := sum(map(len, annotations["train"][1:])):
        logger.info("Also learning from %d extra texts.", count)
    return annotations, table_settings


def declare_label_sets(
    names: list[str], training_cells: pd.DataFrame, annotations: dict[str, list[pd.DataFrame]]
) -> list[dict[str, Any]]:
    """Infer the auxiliary label sets, and validate their cells in every split before training.

    Args:
        names: Names of the label sets.
        training_cells: One column per label set.
        annotations: Tables by split.

    Returns:
        One config entry per name.

    Raises:
        UserError: If a label set has no exact label in the validation split.
    """
    entries = [declare_label_set(name, training_cells[name]) for name in names]
    for entry in entries:
        label_set = LabelSet(entry["name"], entry["labels"], entry["multi_label"])
        for split, tables in annotations.items():
            cells = pd.concat(tables)[label_set.name].drop_duplicates()
            is_exact = find_exact_rows(encode_label_cells(cells, label_set))
            if split == "valid" and not is_exact.any():
                raise UserError(
                    f"No validation text has an exact label of the label set {label_set.name!r}, "
                    "so it cannot be calibrated. Add some to the validation table."
                )
    return entries


def _sample_rows(table: pd.DataFrame, label_set: str) -> pd.DataFrame:
    """Sample validation rows, stratified by cell value so that every value stays in training."""
    rows = table[table[label_set].notna()]
    return (
        rows if rows.empty else rows.groupby(label_set).sample(frac=HELD_OUT_SHARE, random_state=0)
    )
