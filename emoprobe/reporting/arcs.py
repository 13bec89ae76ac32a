"""The emotional arc of each document: its mean tone from start to end."""

import numpy as np
import pandas as pd

from emoprobe.reporting.tone import TONE_VALUES

MIN_PASSAGE_COUNT = 3
MAX_POINT_COUNT = 20


def compute_arcs(passages: pd.DataFrame) -> pd.DataFrame:
    """Average the tone over up to `MAX_POINT_COUNT` consecutive parts of each document.

    Args:
        passages: Sentences or speaker turns, with the column `document`.

    Returns:
        One row per part, with the columns `document`, `position` (0 to 1, by time in a transcript),
        `start_seconds`, `tone` (-1 to 1) and `passage_count`.
    """
    seconds = pd.to_numeric(passages.get("start_seconds", np.nan), errors="coerce")
    rows = passages[["document", "sentence_index"]].assign(
        start_seconds=seconds, tone=passages["tone"].map(TONE_VALUES).astype(float)
    )
    rows = rows.sort_values(["document", "start_seconds", "sentence_index"], kind="stable")
    documents = rows.groupby("document")
    ranks, sizes = documents.cumcount(), documents["tone"].transform("size")
    rows["position"] = rows["start_seconds"] / documents["start_seconds"].transform("max")
    rows["position"] = rows["position"].fillna(ranks / (sizes - 1))
    rows["part"] = ranks * np.minimum(sizes, MAX_POINT_COUNT) // sizes
    parts = rows[sizes >= MIN_PASSAGE_COUNT].groupby(["document", "part"])
    return (
        parts.agg(
            position=("position", "mean"),
            start_seconds=("start_seconds", "min"),
            tone=("tone", "mean"),
            passage_count=("tone", "size"),
        )
        .reset_index()
        .drop(columns="part")
    )
