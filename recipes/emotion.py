"""Train one of the bundled emotion models."""

import argparse
import logging
from functools import partial
from pathlib import Path

import mixtures

from emoprobe.training import train

COMMON = {
    "informal_text": True,
    "max_tokens": 128,
    "consistency": 1.0,
    "per_device_train_batch_size": 128,
    "num_train_epochs": 3,
    "head_learning_rate": 1e-3,
    "warmup_steps": 0.06,
    "seed": 1,
}
DISTILLED = {
    "teacher": "emotion-large",
    "label_smoothing_factor": 0.0,  # the teacher's probabilities are smooth already
}
MODELS = {
    "emotion-large": {
        "build_corpus": mixtures.build_english_corpus,
        "encoder": "FacebookAI/roberta-large",
        "lora_rank": 24,
        "learning_rate": 4e-4,
        "per_device_train_batch_size": 160,
    },
    "emotion": {
        **DISTILLED,
        "build_corpus": partial(mixtures.build_distillation_corpus, texts_per_epoch=50_000),
        "encoder": "runs/emotion-0.1.0",  # see the README here
        "lora_rank": 24,
        "learning_rate": 7e-4,
        "per_device_train_batch_size": 192,
    },
    "emotion-small": {
        **DISTILLED,
        "build_corpus": partial(mixtures.build_distillation_corpus, texts_per_epoch=100_000),
        "encoder": "sentence-transformers/all-MiniLM-L6-v2",
        "lora_rank": 0,
        "learning_rate": 3e-4,
        "consistency": 1.5,
        "per_device_train_batch_size": 384,
        "num_train_epochs": 10,
    },
    "emotion-multilingual": {
        **DISTILLED,
        "build_corpus": mixtures.build_multilingual_corpus,
        "encoder": "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
        "lora_rank": 32,
        "learning_rate": 9e-4,
        "per_device_train_batch_size": 256,
    },
    "emotion-open": {
        "build_corpus": mixtures.build_open_corpus,
        "encoder": "FacebookAI/roberta-base",
        "lora_rank": 24,
        "learning_rate": 8e-4,
    },
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("data", metavar="DATA", type=Path, help="the directory of the corpora")
    parser.add_argument("output", metavar="DIRECTORY", type=Path)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    settings = COMMON | MODELS[options.model]
    corpus = settings.pop("build_corpus")(options.data)
    print(train(corpus, options.output, **settings))
