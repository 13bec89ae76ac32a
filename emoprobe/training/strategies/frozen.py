"""Training of the head on the cached vectors of a frozen encoder."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import default_collate
from transformers import TrainingArguments

from emoprobe.backends.base import Arrays
from emoprobe.backends.pytorch import convert_to_arrays
from emoprobe.data.corpus import Corpus
from emoprobe.modeling_probing import ProbingHead
from emoprobe.pipelines import EmotionPipeline
from emoprobe.training.base import ArrayPredictor, Recipe
from emoprobe.training.cache import load_cached_arrays
from emoprobe.training.strategies.loop import (
    build_optional_objective,
    build_split_targets,
    run_trainer,
)


def fit_head(
    pipe: EmotionPipeline, corpus: Corpus, recipe: Recipe, arguments: TrainingArguments, cache: Path
) -> ArrayPredictor:
    """Train only the head, in place.

    Args:
        pipe: Holds the model and its tokenizer.
        corpus: Training, validation and test texts.
        recipe: The configured recipe.
        arguments: Trainer arguments.
        cache: File of pooled vectors, which runs on the same encoder and corpus can share.

    Returns:
        A function that computes outputs for texts of `corpus`.
    """
    objective = build_optional_objective(pipe.model.config, corpus, recipe, arguments)
    tables = [table for split in corpus.get_splits() for table in corpus.annotations[split]]
    texts = list(dict.fromkeys(text for table in tables for text in table.index))
    with arguments.main_process_first():
        vectors = load_cached_arrays(
            cache,
            lambda: pipe.predictor.predict_arrays(
                texts, embeddings=True, progress="Encoding", only={"e0"}
            ),
        )["e0"]
    row_indices = {text: row for row, text in enumerate(texts)}

    def get_vectors(texts: list[str]) -> torch.Tensor:
        return torch.from_numpy(vectors[[row_indices[text] for text in texts]])

    # Standardize: the vectors share a large common component, which slows convergence.
    sd, mean = torch.std_mean(get_vectors(corpus.train.texts), dim=0)
    sd = sd.clamp(min=1e-6)

    def build_examples(texts: list[str], column: str, targets: np.ndarray) -> list[dict[str, Any]]:
        pairs = zip((get_vectors(texts) - mean) / sd, torch.from_numpy(targets), strict=True)
        return [{"e0": e0, column: target} for e0, target in pairs]

    model: Any = pipe.model
    train, valid = (build_examples(*split) for split in build_split_targets(corpus, objective))
    with objective.attach_biases(model) if objective else nullcontext():
        run_trainer(model.head, recipe, objective, arguments, train, valid, default_collate)
    fold_standardization(model.head.eval(), mean.to(pipe.device), sd.to(pipe.device))

    @torch.no_grad()
    def predict_arrays(texts: list[str], embeddings: bool) -> Arrays:
        output = model.head(get_vectors(texts).to(pipe.device), output_embeddings=embeddings)
        return convert_to_arrays(output)

    return predict_arrays


@torch.no_grad()
def fold_standardization(head: ProbingHead, mean: torch.Tensor, sd: torch.Tensor) -> None:
    """Rewrite a head that was trained on (e0 − mean) / sd to take e0 directly.

    Args:
        head: Modified in place.
        mean: Mean of each input dimension.
        sd: Standard deviation of each input dimension.
    """
    first: Any = head.probes[0] if head.probes else head.classifier
    for layer in filter(None, (first, head.readouts, *head.label_sets)):
        layer.weight /= sd
        layer.bias -= layer.weight @ mean
