"""All the analyses of one model, or of several runs of one recipe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import pandas as pd

from emoprobe.analysis.artifacts import AnalysisArtifacts
from emoprobe.analysis.confusion import Confusion, confusion_matrix
from emoprobe.analysis.graph import EmotionGraph, emotion_graph
from emoprobe.analysis.hierarchy import EmotionHierarchy, emotion_hierarchy
from emoprobe.analysis.pad import PadSpace, pad_space
from emoprobe.analysis.taxonomy import BASIC_EMOTIONS
from emoprobe.analysis.wheel import EmotionWheel, emotion_wheel
from emoprobe.errors import UserError

Analysis = TypeVar("Analysis")


@dataclass
class AnalysisSuite:
    """Computes each analysis on first access. One that the labels do not support is None.

    Attributes:
        runs: Artifacts of runs with the same settings and validation texts.
        basic_emotions: Passed to `emotion_wheel`.
        norms: Passed to `pad_space`.
        pad_method: Passed to `pad_space` as `method`.
        missing: The reason for each analysis that is None.
    """

    runs: Sequence[AnalysisArtifacts]
    basic_emotions: Sequence[str] = BASIC_EMOTIONS
    norms: pd.DataFrame | None = None
    pad_method: str = "gaussian-process"
    missing: dict[str, str] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        first = self.runs[0].predictions
        for run in self.runs[1:]:
            if not run.predictions["gold"].equals(first["gold"]):
                raise UserError(
                    "The models were validated on different texts, so they cannot be pooled. "
                    "Give one corpus for all with --train and --valid."
                )
            if _get_run_settings(run) != _get_run_settings(self.runs[0]):
                raise UserError(
                    "The models differ in recipe, encoder or settings, so they cannot be pooled."
                )

    @cached_property
    def graph(self) -> EmotionGraph | None:
        """The emotion graph."""
        if len(self.runs) > 1 and not all(run.has_text_order for run in self.runs):
            self.missing["graph"] = (
                "A pushed model has no per-text predictions, which pooling the graph needs. "
                "Give the corpus with --train and --valid."
            )
            return None
        gold, layers = (
            list(self.runs[0].predictions["gold"]),
            [run.get_layer_predictions() for run in self.runs],
        )
        return self._try_analysis("graph", lambda: emotion_graph(gold, layers))

    @cached_property
    def hierarchy(self) -> EmotionHierarchy | None:
        """The emotion hierarchy."""
        return self._try_analysis("hierarchy", lambda: emotion_hierarchy(self._embeddings))

    @cached_property
    def wheel(self) -> EmotionWheel | None:
        """The emotion wheel."""
        return self._try_analysis(
            "wheel", lambda: emotion_wheel(self._embeddings, self.basic_emotions)
        )

    @cached_property
    def pad(self) -> PadSpace | None:
        """The PAD values."""
        readout_tables = [run.readouts for run in self.runs if run.readouts is not None]
        readouts = pd.concat(readout_tables) if readout_tables else None
        return self._try_analysis(
            "pad", lambda: pad_space(self._embeddings, self.norms, self.pad_method, readouts)
        )

    @cached_property
    def confusion(self) -> Confusion | None:
        """The confusion matrix, pooled over the runs."""
        pooled = pd.concat([run.predictions for run in self.runs])
        if "answer" not in pooled:
            self.missing["confusion"] = "A multi-label model has no confusion matrix."
            return None
        return confusion_matrix(pooled["gold"], pooled["answer"])

    @property
    def _embeddings(self) -> list[pd.DataFrame]:
        return [run.embeddings for run in self.runs]

    def _try_analysis(self, name: str, analysis: Callable[[], Analysis]) -> Analysis | None:
        try:
            return analysis()
        except UserError as error:
            self.missing[name] = str(error)
            return None


def _get_run_settings(run: AnalysisArtifacts) -> list[object]:
    keys = ("num_heads", "widths", "pooling", "frozen", "lora_rank")
    shape = [run.about["settings"].get(key) for key in keys]
    return [*shape, *(run.about[key] for key in ("recipe", "encoder", "architecture"))]
