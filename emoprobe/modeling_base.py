"""Shared model code. Copied into saved directories, so it never imports emoprobe."""

from typing import Any

from torch import Tensor, nn
from transformers import PreTrainedModel

from .configuration import MULTI_LABEL, PrivatePushMixin


class Classifier(PrivatePushMixin, PreTrainedModel):
    """Base class of the emoprobe models."""

    # Otherwise Trainer assumes from **kwargs that the model scales the accumulated loss.
    accepts_loss_kwargs = False

    @classmethod
    def from_pretrained(cls, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:
        """Load a checkpoint, treating missing weights as an error.

        Args:
            *args: Passed to the inherited method.
            output_loading_info: Also return the loading report.
            **kwargs: Passed to the inherited method.

        Returns:
            The model, or the model and the report.

        Raises:
            OSError: If the checkpoint lacks a weight.
        """
        loaded: Any = super().from_pretrained(*args, output_loading_info=True, **kwargs)
        model, report = loaded
        if report["missing_keys"]:
            raise OSError(f"The checkpoint has no weights for {min(report['missing_keys'])}.")
        return loaded if output_loading_info else model


def compute_classification_loss(config: Any, logits: Tensor, labels: Tensor) -> Tensor:
    """Compute cross-entropy, or binary cross-entropy for a multi-label model.

    Args:
        config: The model's config.
        logits: Texts × labels.
        labels: One class index per text, or one row of 0s and 1s.

    Returns:
        The mean loss.
    """
    if config.problem_type == MULTI_LABEL:
        return nn.functional.binary_cross_entropy_with_logits(logits, labels.to(logits.dtype))
    return nn.functional.cross_entropy(logits, labels)
