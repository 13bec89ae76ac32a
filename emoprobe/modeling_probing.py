"""The multi-head probing classifier of Guo & Choi (2021).

Copied into saved directories, so it imports only torch, transformers and its siblings by name.
"""

import inspect
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from transformers import MODEL_MAPPING, AutoModel, PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .configuration import ProbingConfig
from .modeling_base import Classifier, compute_classification_loss

INITIAL_WEIGHT_SD = 0.02


@dataclass
class ProbingOutput(ModelOutput):
    """`e0`, `layers` and `g` are filled when `output_embeddings=True`.

    Attributes:
        readouts: One column for each of `config.readouts`, if there are any.
        label_set_logits: The logits of each of `config.label_sets`, concatenated in that order.
        e0: The encoder's vector for each text, (batch, hidden).
        layers: Each probing layer's vectors with the heads concatenated, (batch, heads × width).
        g: What the classifier reads: the last layer normalised, or e0 if there is no probing.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    readouts: Tensor | None = None
    label_set_logits: Tensor | None = None
    e0: Tensor | None = None
    layers: tuple[Tensor, ...] | None = None
    g: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


class ParallelLinear(nn.Module):
    """One linear layer of every chain, computed as a single batched product.

    Args:
        num_heads: Number of chains.
        in_width: Input width.
        out_width: Output width.
    """

    def __init__(self, num_heads: int, in_width: int, out_width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(num_heads, out_width, in_width))
        self.bias = nn.Parameter(torch.empty(num_heads, out_width))

    def forward(self, vectors: Tensor) -> Tensor:
        """Apply each head's layer.

        Args:
            vectors: Shape (batch, in) if all heads share the input, otherwise (batch, heads, in).

        Returns:
            Shape (batch, heads, out).
        """
        inputs = "bi" if vectors.ndim == 2 else "bki"
        return torch.einsum(f"{inputs},koi->bko", vectors, self.weight) + self.bias


class ProbingHead(nn.Module):
    """All layers after pooling. With a frozen encoder, it is trained on cached vectors.

    Args:
        config: The model's config.
    """

    def __init__(self, config: ProbingConfig) -> None:
        super().__init__()
        self.config = config
        widths = [config.encoder_config.hidden_size, *config.widths]
        self.probes = nn.ModuleList(
            ParallelLinear(config.num_heads, *shape) for shape in pairwise(widths)
        )
        g_width = widths[-1] * max(config.num_heads, 1)
        self.norm = nn.LayerNorm(g_width) if config.widths else nn.Identity()
        self.classifier = nn.Linear(g_width, len(config.id2label or ()))
        self.readouts = nn.Linear(widths[0], len(config.readouts)) if config.readouts else None
        self.label_sets = nn.ModuleList(
            nn.Linear(widths[0], len(entry["labels"])) for entry in config.label_sets
        )

    def forward(
        self, e0: Tensor, labels: Tensor | None = None, output_embeddings: bool = False
    ) -> dict[str, Any]:
        """Compute every output from pooled vectors.

        Args:
            e0: Shape (batch, hidden).
            labels: Targets for the loss.
            output_embeddings: Also return `e0`, `layers` and `g`.

        Returns:
            Fields of `ProbingOutput`.
        """
        # Keep fp32: the head is cheap, and one trained on frozen vectors amplifies rounding errors.
        with torch.autocast(e0.device.type, enabled=False):
            # Not the model's `dtype`, which fails in a DataParallel replica.
            e0 = e0.to(self.classifier.weight.dtype)
            vectors, layers = e0, []
            for probe in self.probes:
                vectors = probe(vectors)
                layers.append(vectors.flatten(1))
            g = self.norm(vectors.flatten(1))
            logits = self.classifier(g) / self.config.calibration_temperature

            output: dict[str, Any] = {"logits": logits}
            if self.readouts is not None:
                output["readouts"] = self.readouts(e0)
            if self.label_sets:
                pairs = zip(self.label_sets, self.config.label_sets, strict=True)
                calibrated = [layer(e0) / entry["temperature"] for layer, entry in pairs]
                output["label_set_logits"] = torch.cat(calibrated, dim=1)
        if labels is not None:
            output["loss"] = compute_classification_loss(self.config, logits, labels)
        if output_embeddings:
            output.update(e0=e0, layers=tuple(layers), g=g)
        return output


class ProbingForSequenceClassification(Classifier):
    """Any transformers encoder, followed by pooling and a `ProbingHead`.

    Args:
        config: The model's config.
    """

    config_class = ProbingConfig
    base_model_prefix = "encoder"
    supports_gradient_checkpointing = True
    # The encoder decides which attention implementations it can run.
    _supports_sdpa = True
    _supports_flash_attn = True

    def __init__(self, config: ProbingConfig) -> None:
        super().__init__(config)
        self.encoder = _build_encoder(config)
        self.head = ProbingHead(config)
        self.post_init()

    @classmethod
    def from_encoder(
        cls, encoder: PreTrainedModel, **settings: Any
    ) -> "ProbingForSequenceClassification":
        """Create a model with a new head and a copy of an encoder's weights.

        Args:
            encoder: A transformers base model.
            **settings: Passed to `ProbingConfig`.

        Returns:
            The model, in evaluation mode.
        """
        model = cls(ProbingConfig(encoder_config=encoder.config, **settings))
        # Not strict: either side may have a pooler that the other lacks.
        model.encoder.load_state_dict(encoder.state_dict(), strict=False)
        return model.eval()

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, ParallelLinear | nn.Linear):
            nn.init.normal_(module.weight, std=INITIAL_WEIGHT_SD)
            nn.init.zeros_(module.bias)
        else:
            super()._init_weights(module)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        output_embeddings: bool = False,
        **kwargs: Any,
    ) -> ProbingOutput:
        """Encode, pool and classify a batch.

        Args:
            input_ids: Token ids of shape (batch, tokens).
            attention_mask: Same shape as `input_ids`, 0 for padding.
            token_type_ids: Passed to the encoder if given.
            labels: Targets for the loss.
            output_embeddings: Also return `e0`, `layers` and `g`.
            **kwargs: Passed to the encoder.

        Returns:
            Calibrated logits, and the other outputs that the config declares.
        """
        if attention_mask is None:
            attention_mask = torch.ones_like(input_ids)
        if token_type_ids is not None:
            kwargs["token_type_ids"] = token_type_ids
        encoded = self.encoder(input_ids=input_ids, attention_mask=attention_mask, **kwargs)
        e0 = self.pool_tokens(encoded, attention_mask)
        return ProbingOutput(
            **self.head(e0, labels, output_embeddings),
            hidden_states=encoded.hidden_states,
            attentions=encoded.attentions,
        )

    def pool_tokens(self, encoded: Any, attention_mask: Tensor) -> Tensor:
        """Reduce token vectors to one vector per text, as `config.pooling` specifies.

        Args:
            encoded: The encoder's output.
            attention_mask: 0 for padding.

        Returns:
            Shape (batch, hidden).
        """
        if self.config.pooling == "pooler":
            return encoded.pooler_output
        tokens = encoded.last_hidden_state
        if self.config.pooling == "cls":
            return tokens[:, 0]
        mask = attention_mask.unsqueeze(-1).to(tokens.dtype)
        return (tokens * mask).sum(1) / mask.sum(1).clamp(min=1)


def _build_encoder(config: ProbingConfig) -> PreTrainedModel:
    uses_pooler = config.pooling == "pooler"
    options = {}
    # An unused pooler would get no gradient, which stops distributed training.
    encoder_class: Any = MODEL_MAPPING[type(config.encoder_config)]
    if "add_pooling_layer" in inspect.signature(encoder_class).parameters:
        options["add_pooling_layer"] = uses_pooler
    encoder = AutoModel.from_config(config.encoder_config, **options)
    if uses_pooler and getattr(encoder, "pooler", None) is None:
        raise ValueError(
            f"A {config.encoder_config.model_type} encoder has no pooler. "
            "Set pooling to cls or mean."
        )
    return encoder
