"""Regression methods that predict PAD values from the emotions that have norms."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from scipy.special import softmax

from emoprobe.analysis.embeddings import compute_cosines

PadModel = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

KERNEL_SHARPNESS = (0.3, 1.0, 3.0)
NOISE_RATIOS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
TREND_VARIANCES = (0.1, 1.0, 10.0)
MEAN_VARIANCE = 100.0  # a vague prior on each dimension's mean
MAX_PERCEPTRON_STEPS = 200


def predict_gaussian_process(
    vectors: np.ndarray, known: np.ndarray, values: np.ndarray, readouts: np.ndarray | None = None
) -> np.ndarray:
    """Fit kernel regressions on cosine similarity, and average them by marginal likelihood.

    With about 20 norms, selecting a single hyperparameter setting overfits.

    Args:
        vectors: One row per emotion.
        known: Indices of the emotions that have norms.
        values: Their norms.
        readouts: The model's mean ratings per emotion, which add a linear trend.

    Returns:
        One row of PAD values per emotion.
    """
    centred = vectors - vectors.mean(axis=0)
    similarity = compute_cosines(centred @ centred.T)
    kernels = [np.exp(s * (similarity - 1)) / -np.expm1(-s) for s in KERNEL_SHARPNESS]
    trends = np.zeros((values.shape[1], 1, 1))
    if readouts is not None:
        ratings = ((readouts - readouts.mean(axis=0)) / readouts.std(axis=0).clip(1e-9)).T
        trends = ratings[:, :, None] * ratings[:, None, :]
    variances = (0.0,) if readouts is None else TREND_VARIANCES
    return np.column_stack(
        [
            _average_by_evidence(
                [k + v * trend for k, v in product(kernels, variances)], known, column
            )
            for trend, column in zip(trends, values.T, strict=True)
        ]
    ).clip(-1, 1)


def _average_by_evidence(
    kernels: list[np.ndarray], known: np.ndarray, values: np.ndarray
) -> np.ndarray:
    predictions, log_evidence = [], []
    for kernel, noise in product(kernels, NOISE_RATIOS):
        prior = kernel[:, known] + MEAN_VARIANCE
        covariance = prior[known] + noise * np.eye(len(known))
        coefficients = np.linalg.solve(covariance, values)
        predictions.append(prior @ coefficients)
        # The marginal likelihood, with the overall scale of the values integrated out.
        misfit, complexity = max(values @ coefficients, 1e-12), np.linalg.slogdet(covariance)[1]
        log_evidence.append(-((len(known) - 1) * np.log(misfit) + complexity) / 2)
    return softmax(log_evidence) @ np.array(predictions)


def predict_perceptron(vectors: np.ndarray, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Fit the paper's network per dimension, until the training loss first rises.

    Unlike the authors' code, it predicts with dropout disabled.

    Args:
        vectors: One row per emotion.
        known: Indices of the emotions that have norms.
        values: Their norms.

    Returns:
        One row of PAD values per emotion.
    """
    import torch  # no other analysis depends on torch

    inputs = torch.tensor(vectors, dtype=torch.float32)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        targets = torch.tensor(values, dtype=torch.float32).T
        networks = [_train_network(inputs[known], target) for target in targets]
    with torch.no_grad():
        return torch.cat([network(inputs) for network in networks], dim=1).double().numpy()


def _train_network(inputs: Any, target: Any) -> Any:
    from torch import nn, optim

    network = nn.Sequential(
        nn.Dropout(0.3), nn.Linear(inputs.shape[1], 128), nn.ReLU(), nn.Linear(128, 1), nn.Tanh()
    )
    optimizer = optim.Adam(network.parameters(), lr=1e-3)
    best = float("inf")
    for _ in range(MAX_PERCEPTRON_STEPS):
        loss = nn.functional.mse_loss(network(inputs)[:, 0], target)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if loss.item() >= best:
            break
        best = loss.item()
    return network.eval()


PAD_MODELS: dict[str, PadModel] = {
    "gaussian-process": predict_gaussian_process,
    "perceptron": predict_perceptron,
}
