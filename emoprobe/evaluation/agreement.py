"""Agreement beyond chance."""

import numpy as np


def compute_kappa(gold: np.ndarray, predictions: np.ndarray, multi_label: bool) -> float:
    """Compute Cohen's kappa, or for multi-label data its mean over the labels that vary.

    Args:
        gold: Indicators, as texts × labels.
        predictions: Predicted indicators of the same shape.
        multi_label: Whether a text can have any number of labels.

    Returns:
        Kappa, or 0 if chance alone gives full agreement.
    """
    gold_rates, predicted_rates = gold.mean(axis=0), predictions.mean(axis=0)
    observed = (gold != predictions).mean(axis=0)
    expected = gold_rates * (1 - predicted_rates) + predicted_rates * (1 - gold_rates)
    if not expected.any():
        return 0.0
    if multi_label:
        return float(1 - np.mean(observed[expected > 0] / expected[expected > 0]))
    return float(1 - observed.sum() / expected.sum())
