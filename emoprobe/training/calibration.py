"""Temperature scaling on held-out texts."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit, softmax

TEMPERATURE_RANGE = (0.05, 20.0)


def fit_temperature(logits: np.ndarray, targets: np.ndarray) -> float:
    """Fit the divisor of the logits (Guo et al. 2017).

    Args:
        logits: Texts × labels.
        targets: Class indices, or indicators as texts × labels with NaN where unknown.

    Returns:
        A temperature within `TEMPERATURE_RANGE`.
    """
    multi_label = targets.ndim == 2  # in which NaN marks an unknown label
    gold = targets if multi_label else np.eye(logits.shape[1])[targets]
    # Platt's target smoothing. Without it, a small validation split with no errors would
    # push every probability to 1.
    smoothing = 2 / (len(gold) + 2)
    gold = gold * (1 - smoothing) + smoothing / (2 if multi_label else logits.shape[1])

    def compute_loss(log_temperature: float) -> float:
        scaled = logits.astype(np.float64) / np.exp(log_temperature)
        if multi_label:
            return -np.nanmean(gold * log_expit(scaled) + (1 - gold) * log_expit(-scaled))
        # The Brier score. Log-likelihood is dominated by improbable labels, which label smoothing
        # distorts, and so leaves the top label overconfident.
        return np.mean((softmax(scaled, axis=1) - gold) ** 2)

    return float(np.exp(minimize_scalar(compute_loss, bounds=np.log(TEMPERATURE_RANGE)).x))
