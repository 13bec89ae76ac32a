"""NBSVM (Wang & Manning 2012): a linear model of which words and word pairs a text holds.

Copied into saved directories, so it imports only torch, transformers and its siblings by name.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import can_return_tuple

from .configuration import NbsvmConfig
from .modeling_base import Classifier, compute_classification_loss

NO_NGRAM = -1


def compute_ngram_keys(input_ids: Tensor, attention_mask: Tensor, vocab_size: int) -> Tensor:
    """Encode each text's distinct unigrams and bigrams as integers.

    Args:
        input_ids: Token ids of shape (batch, tokens).
        attention_mask: Same shape as `input_ids`, 0 for padding.
        vocab_size: Number of distinct token ids.

    Returns:
        One row of keys per text, padded with `NO_NGRAM`.
    """
    present = attention_mask.bool()
    pairs = (input_ids[:, :-1] + 1) * vocab_size + input_ids[:, 1:]
    keys = torch.cat([input_ids, pairs], dim=1)
    keys = keys.where(torch.cat([present, present[:, :-1] & present[:, 1:]], dim=1), NO_NGRAM)
    keys = keys.sort(dim=1).values
    repeated = keys == nn.functional.pad(keys, (1, 0), value=NO_NGRAM)[:, :-1]
    return keys.masked_fill(repeated, NO_NGRAM)


class NbsvmForSequenceClassification(Classifier):
    """NBSVM. `weight` is the regression weight times the log-count ratio, per n-gram and label.

    Args:
        config: The model's config.
    """

    config_class = NbsvmConfig
    known_keys: Tensor

    def __init__(self, config: NbsvmConfig) -> None:
        super().__init__(config)
        label_count = len(config.id2label or ())
        self.register_buffer("known_keys", torch.zeros(config.ngram_count, dtype=torch.long))
        self.weight = nn.Parameter(torch.zeros(config.ngram_count, label_count))
        self.bias = nn.Parameter(torch.zeros(label_count))
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        **_: Any,
    ) -> SequenceClassifierOutput:
        """Compute calibrated logits.

        Args:
            input_ids: Token ids of shape (batch, tokens).
            attention_mask: Same shape as `input_ids`, 0 for padding.
            labels: Targets for the loss.

        Returns:
            The logits, and the loss if `labels` is given.
        """
        if attention_mask is None:
            attention_mask = torch.ones_like(input_ids)
        keys = compute_ngram_keys(input_ids.long(), attention_mask, self.config.vocab_size)
        rows = torch.searchsorted(self.known_keys, keys).clamp(max=len(self.known_keys) - 1)
        known = self.known_keys[rows] == keys
        logits: Any = (self.weight[rows] * known.unsqueeze(-1)).sum(dim=1) + self.bias
        logits = logits / self.config.calibration_temperature
        loss: Any = (
            None if labels is None else compute_classification_loss(self.config, logits, labels)
        )
        return SequenceClassifierOutput(loss=loss, logits=logits)
