"""Model configs. Copied into saved directories, so this module imports only transformers."""

import os
from typing import Any, Final

from transformers.utils.versions import require_version

TRANSFORMERS_REQUIREMENT = "transformers>=5.27.1"
# Precedes the import below, which fails on version 4 without naming the cause.
require_version(TRANSFORMERS_REQUIREMENT, "Run `pip install --upgrade transformers`.")

from transformers import AutoConfig, PreTrainedConfig  # noqa: E402

TASK = "emotion-analysis"
FORMAT_VERSION = 2
DEFAULT_LABEL_SET = "default"
POOLINGS = ("cls", "pooler", "mean")
SINGLE_LABEL: Final = "single_label_classification"
MULTI_LABEL: Final = "multi_label_classification"


class PrivatePushMixin:
    """Makes transformers' uploads create a private repository, unless `private` is False."""

    def push_to_hub(self, repo_id: str, **kwargs: Any) -> Any:
        """See `PushToHubMixin.push_to_hub`."""
        inherited: Any = super()
        return inherited.push_to_hub(repo_id, **_set_private(kwargs))

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> Any:
        """See `PushToHubMixin.save_pretrained`."""
        inherited: Any = super()
        return inherited.save_pretrained(os.fspath(save_directory), *args, **_set_private(kwargs))


def _set_private(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"private": options.get("private") is not False}


class ClassifierConfig(PrivatePushMixin, PreTrainedConfig):
    """The settings that all emoprobe models share.

    Args:
        calibration_temperature: Divides the logits inside the model.
        thresholds: For a multi-label model, the probability that each label must exceed.
        language: `en` for an English-only model, otherwise None.
        clean_tweets: Whether the model expects cleaned text.
        format_version: Version of the directory format.
        label_set: Name of the default label set, whose labels are `id2label`.
        license: Hub identifier of the licence of the weights, or None if it is not known.
        **kwargs: Passed to `PreTrainedConfig`.

    Raises:
        ValueError: If `format_version` is too new, or `calibration_temperature` is not positive.
    """

    def __init__(
        self,
        calibration_temperature: float = 1.0,
        thresholds: dict[str, float] | None = None,
        language: str | None = None,
        clean_tweets: bool = False,
        format_version: int = FORMAT_VERSION,
        label_set: str = DEFAULT_LABEL_SET,
        license: str | None = None,
        **kwargs: Any,
    ) -> None:
        if format_version > FORMAT_VERSION:
            raise ValueError(
                f"format_version is {format_version}, but this release reads versions up to "
                f"{FORMAT_VERSION}. Upgrade emoprobe."
            )
        if calibration_temperature <= 0:
            raise ValueError(
                f"calibration_temperature must be positive, got {calibration_temperature}."
            )
        # Not "temperature": transformers reserves that name for text generation.
        self.calibration_temperature = calibration_temperature
        self.thresholds = thresholds
        self.language = language
        self.clean_tweets = clean_tweets
        self.label_set = label_set
        self.license = license
        # Format 2 added `label_set` and `label_sets`, whose defaults migrate format 1.
        self.format_version = FORMAT_VERSION
        super().__init__(**kwargs)
        self.problem_type = self.problem_type or SINGLE_LABEL

    @property
    def custom_pipelines(self) -> dict[str, Any]:
        """The pipeline in the model directory, which transformers loads as remote code.

        It is not stored in `config.json`, where it would make `trust_remote_code=True` necessary
        even with emoprobe installed.
        """
        implementation = "emoprobe_hub_remote_pipeline.RemoteEmotionPipeline"
        return {TASK: {"impl": implementation, "pt": ["AutoModelForSequenceClassification"]}}


class ProbingConfig(ClassifierConfig):
    """Config of an encoder with `num_heads` chains of linear layers (Guo & Choi 2021).

    Args:
        encoder_config: The encoder's config, as an object or a dict. It is copied.
        num_heads: Number of independent chains. 0 disables probing.
        widths: Output width of each layer in a chain. Empty disables probing.
        pooling: `cls`, `pooler` or `mean`.
        readouts: Linear probes of the pooled vector. Each has a `name`, the `low` and `high` of its
            training values, and a `kind`: `value`, or `probability` for a logit.
        label_sets: Auxiliary label sets, each a linear layer on the pooled vector. Each has a
            `name`, `labels`, `multi_label`, a calibration `temperature`, and `thresholds` or None.
        **kwargs: Passed to `ClassifierConfig`.

    Raises:
        ValueError: If `pooling`, `num_heads` or `widths` is invalid.
    """

    model_type = "emoprobe-probing"
    sub_configs = {"encoder_config": AutoConfig}
    # Trainer's metrics expect the logits alone.
    keys_to_ignore_at_inference = ["readouts", "label_set_logits"]

    def __init__(
        self,
        encoder_config: PreTrainedConfig | dict[str, Any] | None = None,
        num_heads: int = 8,
        widths: tuple[int, ...] | list[int] = (64, 32),
        pooling: str = "mean",
        readouts: list[dict[str, Any]] | None = None,
        label_sets: list[dict[str, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        if pooling not in POOLINGS:
            raise ValueError(f"pooling must be one of {', '.join(POOLINGS)}, got {pooling!r}.")
        if num_heads < 0 or any(width < 1 for width in widths):
            raise ValueError(
                f"num_heads must be >= 0 and widths >= 1, got {num_heads} and {widths}."
            )
        self.encoder_config = _copy_config(encoder_config or {"model_type": "bert"})
        probing = num_heads > 0 and len(widths) > 0
        self.num_heads = num_heads if probing else 0
        self.widths = list(widths) if probing else []
        self.pooling = pooling
        self.readouts = readouts or []
        self.label_sets = [dict(entry) for entry in label_sets or ()]  # calibration edits them
        super().__init__(**kwargs)


class NbsvmConfig(ClassifierConfig):
    """Config of a linear model over unigrams and bigrams.

    Args:
        vocab_size: Number of distinct words.
        ngram_count: Number of n-gram features.
        min_text_count: Number of distinct training texts that each word and n-gram occurs in, at
            least.
        **kwargs: Passed to `ClassifierConfig`.
    """

    model_type = "emoprobe-nbsvm"
    max_position_embeddings = 1_000_000  # no windowing

    def __init__(
        self, vocab_size: int = 2, ngram_count: int = 1, min_text_count: int = 1, **kwargs: Any
    ) -> None:
        self.vocab_size = vocab_size
        self.ngram_count = ngram_count
        self.min_text_count = min_text_count
        super().__init__(**kwargs)


def _copy_config(config: PreTrainedConfig | dict[str, Any]) -> PreTrainedConfig:
    # Nesting a live encoder's own config would reset its attention implementation, after which
    # it ignores the padding mask.
    values = dict(config) if isinstance(config, dict) else config.to_dict()
    values.pop("_name_or_path", None)  # may be a local path
    return AutoConfig.for_model(**values)
