"""The base class of recipes, and the result of fitting one."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from emoprobe.backends.base import Arrays
from emoprobe.data.corpus import Corpus
from emoprobe.data.labels import LabelledTexts
from emoprobe.errors import UserError
from emoprobe.hub.bundled import BUNDLED
from emoprobe.pipelines import EmotionPipeline
from emoprobe.training.thresholds import ThresholdSetting

ArrayPredictor = Callable[[list[str], bool], Arrays]
"""The fitted model's arrays for texts of the corpus, with embeddings or without."""


@dataclass(frozen=True)
class Recipe:
    """The settings and the procedure of training. Subclasses implement `fit`.

    Attributes:
        name: Key in `RECIPES`.
        encoder: A Hub id or a directory. None for a model without an encoder.
        pooling: One of `POOLINGS`.
        num_heads: Number of probing chains.
        widths: Output width of each probing layer.
        max_tokens: Truncation length in fine-tuning, and window size in inference.
        frozen: Train only the head, on cached vectors.
        lora_rank: Rank of the updates to the encoder's linear layers. 0 trains all weights.
        encoder_dropout: Keep the encoder's pretraining dropout.
        tidy_spaces: Make the tokenizer ignore repeated, leading and trailing spaces.
        informal_text: Also ignore letter case, quote style, URLs and a final full stop, and add
            emoji tokens.
        consistency: Weight of the divergence between each text and a perturbed copy.
        teacher: A model with the same labels to distil from.
        extra_texts_per_epoch: Rows per epoch from each extra table. 0 uses the number of labelled
            texts, or more if the run would not cover the table.
        head_learning_rate: None uses the encoder's learning rate.
        patience: Stop after this many evaluations without improvement. 0 disables early stopping.
        calibrate: Fit a temperature on held-out texts.
        thresholds: Multi-label thresholds: see `fit_thresholds`.
        clean_tweets: Apply `clean_tweet` in training and in inference.
        arguments: Values for `transformers.TrainingArguments`.
        supports_multitask: Whether it accepts readouts, auxiliary label sets and extra tables.
    """

    name: str
    encoder: str | None
    pooling: str = "mean"
    num_heads: int = 8
    widths: tuple[int, ...] = (64, 32)
    max_tokens: int = 256
    frozen: bool = False
    lora_rank: int = 0
    encoder_dropout: bool = True
    tidy_spaces: bool = False
    informal_text: bool = False
    consistency: float = 0.0
    teacher: str | None = None
    extra_texts_per_epoch: int = 0
    head_learning_rate: float | None = None
    patience: int = 0
    calibrate: bool = True
    thresholds: ThresholdSetting = "f1"
    clean_tweets: bool = False
    arguments: dict[str, Any] = field(default_factory=dict)

    supports_multitask: ClassVar[bool] = True

    def fit(self, corpus: Corpus, workspace: Path, cache: Path) -> "FitResult | None":
        """Train a model.

        Args:
            corpus: Training, validation and test texts.
            workspace: Directory for checkpoints.
            cache: File for the vectors of a frozen encoder.

        Returns:
            The uncalibrated model, or None on processes other than the main one.

        Raises:
            NotImplementedError: In the base class.
        """
        raise NotImplementedError

    def get_supported_settings(self) -> set[str]:
        """List the fields that affect this recipe.

        Returns:
            Field names.
        """
        return RECIPE_SETTINGS

    def select_recipe(self, corpus: Corpus, settings: dict[str, Any]) -> "Recipe":
        """Select the recipe that trains on a corpus. A subclass can delegate to another.

        Args:
            corpus: Training, validation and test texts.
            settings: The user's settings.

        Returns:
            This recipe.

        Raises:
            UserError: If the corpus is multi-task and the recipe is not.
        """
        if not (self.supports_multitask or corpus.is_single_task):
            raise UserError(f"The recipe {self.name} has no readouts, label sets or extra tables.")
        return self

    def apply_settings(
        self, texts: LabelledTexts, settings: dict[str, Any], arguments: dict[str, Any]
    ) -> "Recipe":
        """Override this recipe with the user's settings.

        Args:
            texts: The training split.
            settings: Values for fields of `Recipe`.
            arguments: Values for fields of `TrainingArguments`.

        Returns:
            A new recipe.

        Raises:
            UserError: If a setting is not supported.
        """
        if (
            unsupported := {*settings, *arguments}
            - self.get_supported_settings()
            - IGNORED_SETTINGS
        ):
            raise UserError(f"The recipe {self.name} has no setting {min(unsupported)}.")
        return replace(self, **settings)

    def get_overrides(self) -> dict[str, Any]:
        """Identify the recipe for resumption, so that adding a field keeps checkpoints valid.

        Returns:
            The fields that differ from their defaults.
        """
        defaults = asdict(Recipe(name="", encoder=""))
        return {key: value for key, value in asdict(self).items() if value != defaults[key]}

    def describe(self, conditions: dict[str, Any]) -> dict[str, Any]:
        """Build the recipe's part of `training.json`, without local paths.

        Args:
            conditions: `FitResult.conditions`.

        Returns:
            The keys `recipe`, `encoder` and `settings`.
        """
        used = self.get_supported_settings() - {"encoder"}
        settings = {key: value for key, value in asdict(self).items() if key in used}
        settings |= {
            key: value
            for key, value in self.arguments.items()
            if isinstance(value, int | float) or key in ("lr_scheduler_type", "optim")
        }
        if self.teacher and Path(self.teacher).exists():
            settings["teacher"] = Path(self.teacher).name
        encoder = self.encoder_name
        is_local = encoder == self.encoder and Path(encoder or "").exists()
        return {
            "recipe": self.name,
            "encoder": None if is_local else encoder,
            "settings": settings | conditions,
        }

    @property
    def encoder_name(self) -> str | None:
        """`encoder`, with a bundled model's directory replaced by its name."""
        path = Path(self.encoder or "")
        return path.name if path.parent == BUNDLED else self.encoder


RECIPE_SETTINGS = {setting.name for setting in fields(Recipe)} - {"name", "arguments"}
DECODING_SETTINGS = {"calibrate", "thresholds", "clean_tweets"}
IGNORED_SETTINGS = {"seed", "disable_tqdm"}  # regressions are deterministic and show no progress


@dataclass(frozen=True)
class FitResult:
    """A trained, uncalibrated model.

    Attributes:
        pipe: Holds the model and its tokenizer.
        predict_arrays: Computes its outputs on texts of the corpus.
        out_of_fold: Out-of-fold logits of the training texts, with NaN for skipped folds.
        conditions: Run metadata that the recipe does not determine, such as the precision.
        checkpoints: Directory to delete once the model is saved.
    """

    pipe: EmotionPipeline
    predict_arrays: ArrayPredictor
    out_of_fold: np.ndarray | None = None
    conditions: dict[str, Any] = field(default_factory=dict)
    checkpoints: Path | None = None
