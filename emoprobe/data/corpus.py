"""The training, validation and test splits of a run, checked for overlap."""

import hashlib
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from emoprobe.constants import DEFAULT_LABEL_SET
from emoprobe.data.annotations import (
    check_output_names,
    declare_readouts,
    drop_columns,
    read_annotations,
)
from emoprobe.data.extra_tables import (
    HELD_OUT_SHARE,
    ExtraTable,
    TableSettings,
    combine_annotations,
    declare_label_sets,
    read_extra_table,
)
from emoprobe.data.labels import LabelledTexts, read_aligned_texts, read_labelled_texts
from emoprobe.data.sources import Source, get_source_name, open_split, open_splits, require_split
from emoprobe.data.table import ReadOptions, Table
from emoprobe.errors import UserError
from emoprobe.text.normalization import compute_duplicate_key, normalize_name

logger = logging.getLogger(__name__)

# Public corpora share a few texts between their splits, and are best left as published.
MAX_SHARED_WITH_TRAINING = 0.01
MAX_UNCHECKED_LABEL_COUNT = 50
MIN_FREE_TEXT_WORDS = 4
MAX_LABEL_WARNINGS = 10


@dataclass(frozen=True)
class Corpus:
    """The data of one training run.

    Attributes:
        name: Name of the source, without its local path.
        train: Training split.
        valid: Validation split.
        test: Test split, if any.
        label_set: Name of the default label set, which the splits are labelled with.
        label_sets: Config entries of the auxiliary label sets.
        readouts: Config entries of the readouts.
        annotations: Per split, tables indexed by text with a column per output. The first is
            aligned with the labelled texts, and the others are extra tables.
        table_settings: One per table of `annotations["train"]`.
        extra_names: As `name`, for each extra source.
    """

    name: str
    train: LabelledTexts
    valid: LabelledTexts
    test: LabelledTexts | None
    label_set: str = DEFAULT_LABEL_SET
    label_sets: list[dict[str, Any]] = field(default_factory=list)
    readouts: list[dict[str, Any]] = field(default_factory=list)
    annotations: dict[str, list[pd.DataFrame]] = field(default_factory=dict, compare=False)
    table_settings: Sequence[TableSettings] = (TableSettings(),)
    extra_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for split, texts in self.get_splits().items():
            self.annotations.setdefault(split, [pd.DataFrame(index=texts.texts)])

    @property
    def is_single_task(self) -> bool:
        """Whether there are no readouts, auxiliary label sets or extra tables."""
        return not (self.readouts or self.label_sets) and len(self.annotations["train"]) == 1

    def get_splits(self) -> dict[str, LabelledTexts]:
        """Collect the splits that exist.

        Returns:
            Labelled texts by split name.
        """
        all_splits = {"train": self.train, "valid": self.valid, "test": self.test}
        return {split: texts for split, texts in all_splits.items() if texts is not None}

    def compute_digest(self) -> str:
        """Hash the texts and their targets, independently of file paths.

        Returns:
            A SHA-256 hex digest.
        """
        content: list[Any] = [
            (s.texts, s.labels, s.label_names) for s in self.get_splits().values()
        ]
        if not self.is_single_task:
            content += [t.to_csv() for split in self.get_splits() for t in self.annotations[split]]
            content.append(repr(self.table_settings))
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def load_corpus(
    train: Source,
    valid: "Source | None" = None,
    test: "Source | None" = None,
    options: ReadOptions | None = None,
    label_columns: Sequence[str] = (),
    multi_label: bool | None = None,
    readouts: Sequence[str] = (),
    extra: "Sequence[Source | ExtraTable]" = (),
    label_sets: Sequence[str] = (),
    label_set: str = DEFAULT_LABEL_SET,
) -> Corpus:
    """Read a corpus, remove overlap between its splits, and hold out validation texts if needed.

    Args:
        train: Training data. A directory, dataset or named corpus can supply all splits.
        valid: Replaces the validation split of `train`.
        test: Replaces the test split of `train`.
        options: Read options.
        label_columns: Names of the label columns. Empty detects them.
        multi_label: None infers it from the labels.
        readouts: Names of numeric or boolean columns to learn.
        extra: Further training tables, with any of the outputs.
        label_sets: Names of further label columns to learn.
        label_set: Name of the default label set, and of its column in `extra`.

    Returns:
        The corpus.

    Raises:
        UserError: If a source cannot be read, or its labels are ambiguous or inconsistent.
    """
    options = options or ReadOptions()
    tables = open_splits(train, options, "train")
    for split, source in (("valid", valid), ("test", test)):
        if source is not None:
            tables[split] = open_split(source, options, split)

    column = options.text_column
    readouts = list(dict.fromkeys(map(normalize_name, readouts)))
    label_set, label_sets = (
        normalize_name(label_set),
        list(dict.fromkeys(map(normalize_name, label_sets))),
    )
    output_names = [*readouts, *label_sets]
    check_output_names([*output_names, *{label_set} & set(output_names)])
    annotated = {
        split: read_annotations(table, column, readouts, label_sets)
        for split, table in tables.items()
        if output_names
    }
    tables = {split: drop_columns(table, output_names) for split, table in tables.items()}
    train_texts = read_training_texts(
        require_split(tables, train, "train"), column, label_columns, multi_label
    )
    splits = {"train": train_texts}
    for split in sorted(tables.keys() - {"train"}):
        splits[split] = read_aligned_texts(
            tables[split], train_texts.label_names, train_texts.multi_label, column, label_columns
        )
        splits["train"] = _remove_split_overlap(splits["train"], splits[split])
    if "valid" not in splits:
        splits["train"], splits["valid"] = split_validation(splits["train"])
        logger.info("Held out %d training texts for validation.", len(splits["valid"]))
    extras = [each if isinstance(each, ExtraTable) else ExtraTable(each) for each in extra]
    extra_tables = [
        read_extra_table(each, options, readouts, [label_set, *label_sets]) for each in extras
    ]
    annotations, table_settings = combine_annotations(splits, annotated, extra_tables, label_sets)
    # Unaggregated, because averaging a text's 0 and 1 would make the readout a `value`.
    training_cells = pd.concat([annotated.get("train", pd.DataFrame()), *annotations["train"][1:]])
    return Corpus(
        get_source_name(train),
        splits["train"],
        splits["valid"],
        splits.get("test"),
        label_set=label_set,
        label_sets=declare_label_sets(label_sets, training_cells, annotations),
        readouts=declare_readouts(training_cells[readouts]),
        annotations=annotations,
        table_settings=table_settings,
        extra_names=tuple(get_source_name(each.source) for each in extras),
    )


def _remove_split_overlap(train: LabelledTexts, held_out: LabelledTexts) -> LabelledTexts:
    """Remove the training texts that also occur in `held_out`, which would inflate its metrics."""
    keys, held_out_keys = (
        list(map(compute_duplicate_key, each.texts)) for each in (train, held_out)
    )
    shared = set(keys) & set(held_out_keys)
    if sum(key in shared for key in held_out_keys) <= MAX_SHARED_WITH_TRAINING * len(held_out):
        return train
    kept = train.select(i for i, key in enumerate(keys) if key not in shared)
    if lost_labels := set().union(*train.labels) - set().union(*kept.labels):
        raise UserError(
            f"All training texts of the label {min(lost_labels)!r} are also in "
            f"{held_out.name}. Remove them from one split: overlap inflates the metrics."
        )
    removed_count = len(train) - len(kept)
    logger.warning(
        "%s: left out %d texts that are also in %s.", train.name, removed_count, held_out.name
    )
    return kept


def read_training_texts(
    table: Table, text_column: str | None, label_columns: Sequence[str], multi_label: bool | None
) -> LabelledTexts:
    """Read labelled texts, and check that they are usable for training.

    Args:
        table: Input table.
        text_column: Name of the text column. None detects it.
        label_columns: Names of the label columns. Empty detects them.
        multi_label: None infers it from the labels.

    Returns:
        The labelled texts.

    Raises:
        UserError: If there is only one class, or the labels are ids or free text.
    """
    train = read_labelled_texts(table, text_column, label_columns, multi_label)
    names = train.label_names
    train = train.align_labels(names, train.multi_label)
    if len(set(map(frozenset, train.labels))) < 2:
        found = ", ".join(train.labels[0]) or "no label"
        raise UserError(f"{train.name} has only one class ({found}). Training needs at least two.")
    _check_label_frequencies(train)
    kind = "any number" if train.multi_label else "one"
    logger.info(
        "%s: %d texts, each with %s of %d labels.", train.name, len(train), kind, len(names)
    )
    return train


def _check_label_frequencies(train: LabelledTexts) -> None:
    """Reject a column of ids or free text, and warn of each label that has one text."""
    names = train.label_names
    counts = Counter(label for labels in train.labels for label in labels)
    singletons = {
        label: location
        for location, labels in zip(train.locations, train.labels, strict=True)
        for label in labels
        if counts[label] == 1 and not train.from_flags
    }
    sentences = [label for label in singletons if len(label.split()) >= MIN_FREE_TEXT_WORDS]
    is_free_text = len(sentences) > max(2, len(names) / 2)
    if is_free_text or len(names) > max(MAX_UNCHECKED_LABEL_COUNT, len(train) / 2):
        example = [*sentences, *singletons, *names][0]
        raise UserError(
            f"{train.name} has {len(names)} different labels for {len(train)} texts, such as "
            f"{example[:60]!r}, so they look like ids or free text. "
            "Name the right column with --label-column."
        )
    for label, location in list(singletons.items())[:MAX_LABEL_WARNINGS]:
        similar = get_close_matches(label, [name for name in names if counts[name] > 1], n=1)
        advice = f"Is it a typo of {similar[0]!r}?" if similar else "Add texts, or remove it."
        logger.warning("%s: the label %r has only one text. %s", location, label, advice)


def split_validation(texts: LabelledTexts) -> tuple[LabelledTexts, LabelledTexts]:
    """Hold out a tenth of each label's texts, and at least one if it has two.

    Duplicates stay in one split. The split does not depend on the training seed, so that runs share
    their validation texts.

    Args:
        texts: Labelled texts.

    Returns:
        The training and validation splits.

    Raises:
        UserError: If there are too few distinct texts.
    """
    duplicates = defaultdict(list)
    for index, text in enumerate(texts.texts):
        duplicates[compute_duplicate_key(text)].append(index)
    frequency = Counter(label for labels in texts.labels for label in labels)
    by_rarest_label = defaultdict(list)
    for indices in duplicates.values():
        rarest = min(texts.labels[indices[0]], key=frequency.__getitem__, default="")
        by_rarest_label[rarest].append(indices)

    rng = np.random.default_rng(0)
    valid_indices: set[int] = set()
    for groups in by_rarest_label.values():
        count = max(round(len(groups) * HELD_OUT_SHARE), min(1, len(groups) - 1))
        valid_indices.update(*(groups[i] for i in rng.choice(len(groups), count, replace=False)))
    if not valid_indices:
        raise UserError(
            f"{texts.name} has too few different texts to hold any out. Add texts, or pass --valid."
        )
    return texts.select(i for i in range(len(texts)) if i not in valid_indices), texts.select(
        sorted(valid_indices)
    )
