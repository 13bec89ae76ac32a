"""The share of each tone, label and judgement, and the mean of each readout."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from emoprobe.reporting.estimation import Cells, estimate_means, estimate_shares
from emoprobe.reporting.tone import TONES

JUDGEMENTS = {"positive": "praise", "negative": "blame"}


def compute_tone_shares(answers: pd.DataFrame) -> pd.DataFrame:
    """Compute the share of each tone.

    Args:
        answers: `Question.answers`.

    Returns:
        The column `tone`, and those of `estimate_shares`.
    """
    cells = Cells(answers)
    sums = pd.concat(cells.compute_sums(answers["tone"] == tone) for tone in TONES)
    return estimate_shares(sums.set_axis(TONES)).reset_index(names="tone")


def list_labels(answers: pd.DataFrame) -> list[str]:
    """List the labels that occur.

    Args:
        answers: `Question.answers`.

    Returns:
        The labels by descending count.
    """
    counts: Counter[str] = Counter()
    for labels, count in Counter(answers["labels"]).items():
        counts.update(dict.fromkeys(labels, count))
    return [label for label, _ in counts.most_common()]


def match_labels(answers: pd.DataFrame, labels: Sequence[str]) -> dict[str, np.ndarray]:
    """Mark the answers that have each label.

    Args:
        answers: Has the column `labels`.
        labels: Labels to match.

    Returns:
        One boolean array per label.
    """
    codes, distinct = pd.factorize(answers["labels"])
    return {label: np.array([label in each for each in distinct], bool)[codes] for label in labels}


def compute_label_shares(answers: pd.DataFrame, groups: pd.Series | None = None) -> pd.DataFrame:
    """Compute the share of each label that occurs.

    Args:
        answers: `Question.answers`.
        groups: The group of each answer, if any.

    Returns:
        The columns `label` and any `group`, and those of `estimate_shares`.
    """
    cells = Cells(answers, groups)
    matches = match_labels(answers, list_labels(answers))
    if not matches:
        return pd.DataFrame()
    sums = {label: cells.compute_sums(values) for label, values in matches.items()}
    shares = estimate_shares(pd.concat(sums, names=["label", "group"])).reset_index()
    if groups is not None:
        return shares
    return shares.drop(columns="group").sort_values("share", ascending=False, kind="stable")


def compute_readout_means(answers: pd.DataFrame, groups: pd.Series | None = None) -> pd.DataFrame:
    """Compute the mean of each readout.

    Args:
        answers: `Question.answers`.
        groups: The group of each answer, if any.

    Returns:
        The columns `readout` and any `group`, and those of `estimate_means`.
    """
    cells, readouts = Cells(answers, groups), answers.filter(regex="^readout:").dropna(axis=1)
    if readouts.empty:
        return pd.DataFrame()
    tables = {
        name.partition(":")[2]: estimate_means(cells.compute_sums(values), np.ptp(values))
        for name, values in readouts.items()
    }
    means = pd.concat(tables, names=["readout", "group"]).reset_index()
    return means.drop(columns="group") if groups is None else means


def compute_judgement_shares(answers: pd.DataFrame, passages: pd.DataFrame) -> pd.DataFrame:
    """Compute the share of answers with praise, and with blame, on each dimension.

    Args:
        answers: `Question.answers`.
        passages: `Question.passages`. Without `polarity`, the result is empty.

    Returns:
        The columns `dimension` and `judgement`, and those of `estimate_shares`.
    """
    if "polarity" not in passages or not (dimensions := list_labels(passages)):
        return pd.DataFrame()
    cells, sums = Cells(answers), {}
    for dimension, has_dimension in match_labels(passages, dimensions).items():
        for polarity, judgement in JUDGEMENTS.items():
            matched = passages["answer_index"][has_dimension & (passages["polarity"] == polarity)]
            sums[dimension, judgement] = cells.compute_sums(answers.index.isin(matched))
    shares = estimate_shares(pd.concat(sums, names=["dimension", "judgement", "group"]))
    return shares.reset_index().drop(columns="group")
