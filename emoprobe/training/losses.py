"""The loss of each kind of output, under partial and coarse targets."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from emoprobe.data.label_cells import CANDIDATE

MULTI_LABEL_WEIGHT = 0.5  # of the sum over labels, which then weighs about as much as a softmax
VALUE_WEIGHT = 0.5
MASKED_LOGIT = -1e4  # finite, so that a row with no candidate has a finite gradient


@dataclass(frozen=True)
class Loss:
    """Both functions take texts × columns, and return one value per text.

    Attributes:
        compute_error: Of logits against targets, in which NaN is unknown and adds nothing.
        compute_divergence: The symmetric distance between two sets of logits.
    """

    compute_error: Callable[[Tensor, Tensor], Tensor]
    compute_divergence: Callable[[Tensor, Tensor], Tensor]


def _compute_softmax_error(logits: Tensor, targets: Tensor) -> Tensor:
    log_probabilities, is_candidate = logits.log_softmax(dim=1), targets == CANDIDATE
    exact = (log_probabilities * targets.nan_to_num().clamp(min=0)).sum(dim=1)
    coarse = log_probabilities.masked_fill(~is_candidate, MASKED_LOGIT).logsumexp(dim=1)
    return -exact - coarse * is_candidate.any(dim=1)


def _compute_sigmoid_error(logits: Tensor, targets: Tensor) -> Tensor:
    errors = functional.binary_cross_entropy_with_logits(
        logits, targets.nan_to_num().clamp(min=0), reduction="none"
    )
    return (errors * (targets >= 0)).sum(dim=1)


def _compute_multi_label_error(logits: Tensor, targets: Tensor) -> Tensor:
    is_candidate = targets == CANDIDATE
    log_none = -(functional.softplus(logits) * is_candidate).sum(dim=1)
    log_any = (-log_none.clamp(max=-1e-6).expm1()).log()
    exact = _compute_sigmoid_error(logits, targets)
    return MULTI_LABEL_WEIGHT * (exact - log_any * is_candidate.any(dim=1))


def _compute_squared_error(values: Tensor, targets: Tensor) -> Tensor:
    return VALUE_WEIGHT * ((values - targets.nan_to_num()) ** 2 * ~targets.isnan()).sum(dim=1)


def _compute_softmax_divergence(first: Tensor, second: Tensor) -> Tensor:
    """The mean of the two Kullback-Leibler divergences, whose normalisers cancel."""
    return ((first.softmax(dim=1) - second.softmax(dim=1)) * (first - second)).sum(dim=1) / 2


def _compute_sigmoid_divergence(first: Tensor, second: Tensor) -> Tensor:
    return ((first.sigmoid() - second.sigmoid()) * (first - second)).sum(dim=1) / 2


SINGLE_LABEL_LOSS = Loss(_compute_softmax_error, _compute_softmax_divergence)
MULTI_LABEL_LOSS = Loss(
    _compute_multi_label_error,
    lambda first, second: MULTI_LABEL_WEIGHT * _compute_sigmoid_divergence(first, second),
)
PROBABILITY_LOSS = Loss(_compute_sigmoid_error, _compute_sigmoid_divergence)
VALUE_LOSS = Loss(
    _compute_squared_error, lambda first, second: VALUE_WEIGHT * ((first - second) ** 2).sum(dim=1)
)
