"""A torch-free back end that counts cue words, with results that can be derived by hand."""

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from emoprobe.inference.predictor import Predictor
from emoprobe.tasks import parse_model_spec

VOCABULARY = ["[UNK]", "lovely", "furious", "rude"]
CUE_LOGITS = np.array([[0, 0], [2, 0], [0, 2], [0, 0.5]], np.float32)
CONFIG = {
    "id2label": {0: "joy", 1: "anger"},
    "language": "en",
    "readouts": [{"name": "neutral", "kind": "probability", "low": 0, "high": 1}],
}


class CueBackend:
    name_or_path, token_budget, runs_in_background = "owner/cues", 4096, True

    def __init__(self, config):
        self.spec = parse_model_spec(config)
        self.token_count = 0

    def forward(self, input_ids, attention_mask, *, embeddings, half_precision):
        self.token_count += attention_mask.sum()
        logits = CUE_LOGITS[input_ids].sum(axis=1)
        neutral = np.where(logits.any(axis=1, keepdims=True), -1, 2).astype(np.float32)
        return {"logits": logits, "readouts": neutral, "label_set_logits": logits}

    def compute_fingerprint(self):
        return "cues"


def build_predictor(window_size=32, **config):
    vocabulary = {word: index for index, word in enumerate(VOCABULARY)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return Predictor(CueBackend(CONFIG | config), tokenizer, window_size)
