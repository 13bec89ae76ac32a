"""The recipe for a few hundred texts: logistic regressions on a frozen encoder's vectors."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from emoprobe.data.corpus import Corpus
from emoprobe.data.labels import LabelledTexts
from emoprobe.pipelines import TASK, EmotionPipeline
from emoprobe.training.base import DECODING_SETTINGS, FitResult, Recipe
from emoprobe.training.model_init import build_model
from emoprobe.training.strategies.frozen import fold_standardization
from emoprobe.training.strategies.regressions import fit_regressions
from emoprobe.utils.distributed import require_single_process

logger = logging.getLogger(__name__)

INVERSE_PENALTY = 10.0  # for vectors of about unit length


class FewShotRecipe(Recipe):
    """Fits one logistic regression per label on the vectors of a frozen encoder."""

    supports_multitask = False

    def get_supported_settings(self) -> set[str]:
        """See `Recipe.get_supported_settings`."""
        return DECODING_SETTINGS | {"encoder", "pooling", "max_tokens", "informal_text"}

    def fit(self, corpus: Corpus, workspace: Path, cache: Path) -> FitResult:
        """See `Recipe.fit`."""
        require_single_process(f"The recipe {self.name}")
        logger.info("Recipe %s on %s.", self.name, self.encoder_name)
        model, tokenizer = build_model(self, corpus)
        pipe = EmotionPipeline(model=model, tokenizer=tokenizer, task=TASK)
        predict_arrays = partial(pipe.predictor.predict_arrays, progress="Scoring")
        return FitResult(pipe, predict_arrays, _fit_linear_head(pipe, corpus.train))


def _fit_linear_head(pipe: EmotionPipeline, texts: LabelledTexts) -> np.ndarray:
    """Set the weights of the model's linear head, and return the out-of-fold logits."""
    e0 = pipe.predictor.predict_arrays(
        texts.texts, embeddings=True, progress="Encoding", only={"e0"}
    )["e0"]
    scaler = StandardScaler().fit(e0)
    mean, scale = scaler.mean_, scaler.scale_ * np.sqrt(e0.shape[1])
    weight, bias, out_of_fold = fit_regressions(
        _fit_logistic, texts.texts, (e0 - mean) / scale, texts.encode_multi_hot()
    )
    model: Any = pipe.model
    layer = model.head.classifier
    layer.load_state_dict({"weight": torch.tensor(weight.T), "bias": torch.tensor(bias)})
    fold_standardization(model.head, layer.bias.new_tensor(mean), layer.bias.new_tensor(scale))
    return out_of_fold


def _fit_logistic(features: np.ndarray, has_label: np.ndarray) -> tuple[np.ndarray, float]:
    regression = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000).fit(features, has_label)
    return regression.coef_[0], regression.intercept_[0]
