"""Score texts for the quality benchmark, and convert any model's results to one frame layout."""

from collections.abc import Iterable
from math import nan
from typing import Any

import pandas as pd

# For each default label set, the labels in each group.
LABEL_GROUPS = {
    "empathetic": {
        "negative": "afraid angry annoyed anxious apprehensive ashamed devastated disappointed "
        "disgusted embarrassed furious guilty jealous lonely sad terrified",
        "positive": "caring confident content excited faithful grateful hopeful impressed joyful "
        "prepared proud trusting",
        "intense": "disgusted furious ashamed terrified",
        "grateful": "grateful",
    },
    "goemotions": {
        "negative": "anger annoyance disappointment disapproval disgust embarrassment fear grief "
        "nervousness remorse sadness",
        "positive": "admiration amusement approval caring desire excitement gratitude joy love "
        "optimism pride relief",
        "grateful": "gratitude",
    },
}
SENTIMENTS = ("positive", "negative", "neutral")
READOUTS = ("neutral", "pleasure", "arousal", "dominance")

Result = dict[str, Any]


class Scorer:
    """Wraps a pipeline, and scores each combination of text and options once."""

    def __init__(self, pipe: Any) -> None:
        self.pipe = pipe
        self.label_sets = list(pipe.label_sets)
        self.default_label_set = next(iter(self.label_sets), None)
        result = pipe("The meeting starts at nine.")
        self.result_keys = set(result)
        self.can_answer_neutral = "neutral" in result or "neutral" in result["scores"]
        self._caches: dict[tuple[str | None, bool], dict[str, Result]] = {}

    def score_texts(
        self, texts: Iterable[str], label_set: str | None = None, any_language: bool = False
    ) -> pd.DataFrame:
        """Return one row per text, with the columns of `_convert_result`."""
        texts = list(texts)
        label_set = None if label_set == self.default_label_set else label_set
        options = {"label_set": label_set} if label_set else {}
        cache = self._caches.setdefault((label_set, any_language), {})
        if new_texts := [text for text in dict.fromkeys(texts) if text not in cache]:
            results = self.pipe(new_texts, any_language=any_language, **options)
            cache.update(zip(new_texts, results, strict=True))
        groups = LABEL_GROUPS.get(label_set or self.default_label_set or "", {})
        return pd.DataFrame([self._convert_result(cache[text], groups) for text in texts])

    def _convert_result(self, result: Result, groups: dict[str, str]) -> Result:
        """Convert one result to a row.

        The columns `label_<group>` and `sentiment_<class>` are 1 or 0, or NaN if the model lacks
        that output, so their mean is a share or NaN. A refused text has 0 in each, and no labels.
        `label_neutral` means that the result has no label other than `neutral`.
        """
        is_refused = result["status"] != "ok"
        labels = frozenset(() if is_refused else result.get("labels", [result.get("label")]))
        row = {
            "is_refused": is_refused,
            "labels": labels,
            "scores": result["scores"] or {},
            "sentiment": result.get("sentiment") or "",
        }
        row |= {name: nan if result.get(name) is None else result[name] for name in READOUTS}
        is_neutral = not is_refused and labels <= {"neutral"}
        row["label_neutral"] = float(is_neutral) if self.can_answer_neutral else nan
        for group in ("negative", "positive", "intense", "grateful"):
            members = groups.get(group, "").split()
            row[f"label_{group}"] = float(not labels.isdisjoint(members)) if members else nan
        for sentiment in SENTIMENTS:
            is_match = row["sentiment"] == sentiment
            row[f"sentiment_{sentiment}"] = float(is_match) if "sentiment" in result else nan
        return row
