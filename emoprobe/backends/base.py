"""The interface between the predictor and an inference engine."""

from typing import Protocol

import numpy as np

from emoprobe.tasks import ModelSpec

Arrays = dict[str, np.ndarray]
"""One row per text under each key of `OUTPUT_NAMES`, and on request `e0`, `layer1`, …, `g`."""
OUTPUT_NAMES = ("logits", "readouts", "label_set_logits")


class Backend(Protocol):
    """Maps token ids to named arrays. It does no tokenization, batching or decoding."""

    @property
    def spec(self) -> ModelSpec:
        """The outputs that the model declares."""

    @property
    def name_or_path(self) -> str:
        """The directory or Hub id of the model. Empty for a model that was never saved."""

    @property
    def token_budget(self) -> int:
        """The maximum number of tokens per batch, padding included."""

    @property
    def runs_in_background(self) -> bool:
        """Whether another thread calls `forward`, while the caller's prepares the next texts."""

    def forward(
        self,
        input_ids: np.ndarray,
        attention_mask: np.ndarray,
        *,
        embeddings: bool,
        half_precision: bool,
    ) -> Arrays:
        """Run the model on one padded batch.

        Args:
            input_ids: int64 array of shape (batch, tokens).
            attention_mask: int64 array of the same shape, 0 for padding.
            embeddings: Also return `e0`, `layer1`, … and `g`.
            half_precision: Allow reduced precision where it is faster.

        Returns:
            float32 arrays of shape (batch, width), for each output that the model has.

        Raises:
            UserError: If `embeddings` is set and the model has none.
        """

    def compute_fingerprint(self) -> str:
        """Identify the config and weights, so that a job never resumes with another model.

        Returns:
            A digest that is stable across processes.
        """


def get_probing_layers(arrays: Arrays) -> list[np.ndarray]:
    """Select the outputs of the probing layers.

    Args:
        arrays: Back end output.

    Returns:
        One array per layer, in order of depth.
    """
    return [values for name, values in arrays.items() if name.startswith("layer")]
