"""The metrics as an `evaluate.Metric`. Unlike `evaluate.load`, it needs no network."""

from typing import Any

import datasets
import evaluate
import numpy as np

from emoprobe.evaluation.metrics import compute_multi_label_metrics, compute_single_label_metrics


class EmotionMetric(evaluate.Metric):
    """Single-label metrics, or multi-label metrics under the config name `multilabel`."""

    def _info(self) -> evaluate.MetricInfo:
        flags = datasets.List(datasets.Value("int64"))
        multi_label = self.config_name == "multilabel"
        return evaluate.MetricInfo(
            description="Accuracy with its interval, top-3 accuracy, F1 and calibration error.",
            citation="",
            inputs_description=(
                "predictions: a row of probabilities per text. references: a label id per text. "
                'Under EmotionMetric("multilabel"), both are a row of 0s and 1s per text.'
            ),
            features=datasets.Features(
                predictions=flags if multi_label else datasets.List(datasets.Value("float64")),
                references=flags if multi_label else datasets.Value("int64"),
            ),
        )

    def _compute(self, predictions: Any, references: Any) -> dict[str, float]:
        metrics = (
            compute_multi_label_metrics
            if self.config_name == "multilabel"
            else compute_single_label_metrics
        )
        return metrics(np.array(list(references)), np.array(list(predictions)))
