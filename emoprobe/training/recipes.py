"""The named recipes, and validation of the user's settings."""

from dataclasses import fields
from typing import Any

from transformers import TrainingArguments

from emoprobe.data.corpus import Corpus
from emoprobe.data.labels import LabelledTexts
from emoprobe.errors import UserError
from emoprobe.evaluation.metrics import get_selection_metric
from emoprobe.hub.bundled import DEFAULT_MODEL
from emoprobe.training.base import IGNORED_SETTINGS, RECIPE_SETTINGS, Recipe
from emoprobe.training.strategies.few_shot import FewShotRecipe
from emoprobe.training.strategies.gradient import MIN_EPOCHS, GradientRecipe, compute_schedule
from emoprobe.training.strategies.nbsvm import NbsvmRecipe
from emoprobe.training.thresholds import check_thresholds

FEW_SHOT_MAX_TEXTS = 500


class AdaptiveRecipe(GradientRecipe):
    """Adapts its schedule to the corpus and the encoder, and delegates a very small corpus."""

    def select_recipe(self, corpus: Corpus, settings: dict[str, Any]) -> Recipe:
        """Return the few-shot recipe for a small corpus, unless a setting implies fine-tuning."""
        few_shot = RECIPES["few-shot"]
        compatible = (few_shot.get_supported_settings() - {"encoder"}) | IGNORED_SETTINGS
        is_small = corpus.is_single_task and len(corpus.train) < FEW_SHOT_MAX_TEXTS
        return few_shot if is_small and settings.keys() <= compatible else self

    def choose_schedule(self, texts: LabelledTexts, hidden_size: int) -> dict[str, Any]:
        """Scale the learning rate inversely with `hidden_size`, and by 10 for LoRA."""
        learning_rate = min(5e-4 * 768 / hidden_size, 2e-3) / (1 if self.lora_rank else 10)
        return compute_schedule(texts, (16, 32), learning_rate, MIN_EPOCHS)


RECIPES: dict[str, Recipe] = {
    "default": AdaptiveRecipe(
        name="default",
        encoder="FacebookAI/roberta-base",
        lora_rank=16,
        encoder_dropout=False,
        tidy_spaces=True,
        head_learning_rate=3e-4,
    ),
    "guo-choi": GradientRecipe(
        name="guo-choi",
        encoder="google-bert/bert-base-uncased",
        pooling="pooler",
        max_tokens=128,
        arguments={"learning_rate": 5e-5, "per_device_train_batch_size": 32, "num_train_epochs": 3},
    ),
    # A path, because a local model directory could shadow the name.
    "few-shot": FewShotRecipe(
        name="few-shot", encoder=str(DEFAULT_MODEL), widths=(), frozen=True, tidy_spaces=True
    ),
    "nbsvm": NbsvmRecipe(name="nbsvm", encoder=None),
    "aroyehun-gelbukh": GradientRecipe(
        name="aroyehun-gelbukh",
        encoder="FacebookAI/roberta-large",
        pooling="cls",
        widths=(),
        max_tokens=128,
        patience=3,
        calibrate=False,  # the paper's thresholds are on raw probabilities
        thresholds="expected-f1",  # and were set without the gold labels
        arguments={
            "learning_rate": 4e-5,
            "warmup_steps": 4,
            "per_device_train_batch_size": 64,
            "num_train_epochs": 20,
            "metric_for_best_model": "loss",
            # Grouped by length, 178 texts would make the same three batches in every epoch.
            "train_sampling_strategy": "random",
        },
    ),
}


def resolve_recipe(name: str, corpus: Corpus, **settings: Any) -> Recipe:
    """Select and configure the recipe for a corpus. A recipe may delegate to another.

    Args:
        name: Key in `RECIPES`.
        corpus: Training, validation and test texts.
        **settings: Fields of `Recipe` or of `TrainingArguments`.

    Returns:
        The configured recipe.
    """
    recipe = _get_recipe(name).select_recipe(corpus, settings)
    return configure_recipe(recipe.name, corpus.train, **settings)


def configure_recipe(name: str, texts: LabelledTexts, **settings: Any) -> Recipe:
    """Validate settings and apply them to a named recipe.

    Args:
        name: Key in `RECIPES`.
        texts: The training split.
        **settings: Fields of `Recipe` or of `TrainingArguments`.

    Returns:
        The configured recipe.

    Raises:
        UserError: If `name` is unknown or a setting is invalid.
    """
    recipe = _get_recipe(name)
    recipe_settings = {key: value for key, value in settings.items() if key in RECIPE_SETTINGS}
    arguments = {key: value for key, value in settings.items() if key not in RECIPE_SETTINGS}
    _check_arguments(arguments, texts)
    _check_numbers(settings)

    if "thresholds" in recipe_settings:
        if not texts.multi_label:
            raise UserError(
                f"Thresholds need multi-label data, and {texts.name} has one label per text."
            )
        check_thresholds(recipe_settings["thresholds"], texts.label_names)

    recipe_settings |= {
        key: str(recipe_settings[key]) for key in ("encoder", "teacher") if recipe_settings.get(key)
    }
    return recipe.apply_settings(texts, recipe_settings, arguments)


def _get_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise UserError(f"recipe must be one of {', '.join(RECIPES)}, got {name!r}.")
    return RECIPES[name]


def _check_numbers(settings: dict[str, Any]) -> None:
    """Reject values that Trainer accepts, but then fails on or trains nothing with."""
    for key, value in settings.items():
        if key.endswith(("learning_rate", "batch_size", "_epochs", "accumulation_steps")):
            if value is not None and not value > 0:
                raise UserError(f"{key} must be positive, got {value}.")
        elif key in ("lora_rank", "seed", "extra_texts_per_epoch", "consistency") and value < 0:
            raise UserError(f"{key} must be 0 or more, got {value}.")


def _check_arguments(arguments: dict[str, Any], texts: LabelledTexts) -> None:
    metrics = ("loss", get_selection_metric(texts.multi_label))
    if arguments.get("metric_for_best_model", "loss").removeprefix("eval_") not in metrics:
        raise UserError(f"metric_for_best_model must be {' or '.join(metrics)}.")
    known = {setting.name for setting in fields(TrainingArguments) if setting.init}
    for key in arguments:
        if key not in known:
            raise UserError(f"{key!r} is not a setting of a recipe or of TrainingArguments.")
        if key == "push_to_hub" or key.startswith("hub_"):
            raise UserError(
                f"{key} is not accepted: Trainer would upload checkpoints, and store the token in "
                "them. --push uploads the finished directory."
            )
        if key in ("output_dir", "resume_from_checkpoint"):
            raise UserError(f"{key} is not accepted: it is derived from the output directory.")
