"""Training against Guo and Choi's recipe on the stock Trainer, on the same texts.

By default, this gives texts per second. With --until, it gives the time to a validation accuracy.
Only the steps are timed, because the stock Trainer does not calibrate or prepare analyses.
"""

import argparse
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from tempfile import TemporaryDirectory
from unittest.mock import patch

import datasets
import numpy as np
import torch
from transformers import (
    AutoModel,
    AutoTokenizer,
    DefaultFlowCallback,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    set_seed,
)

from emoprobe import ProbingForSequenceClassification
from emoprobe.backends.pytorch import get_fastest_dtype
from emoprobe.data.corpus import Corpus, load_corpus
from emoprobe.data.labels import LabelledTexts
from emoprobe.training import train
from emoprobe.training.recipes import configure_recipe

BATCH = 32
TIMEOUT_FACTOR = 3  # the peer's timeout, as a multiple of emoprobe's time
QUIET = {"use_cpu": True, "save_strategy": "no", "disable_tqdm": True, "report_to": "none"}
HAND_TUNED = {
    "train_sampling_strategy": "group_by_length",
    "bf16": get_fastest_dtype(torch.device("cpu")) == torch.bfloat16,
    "per_device_eval_batch_size": 64,
}


def train_stock(corpus: Corpus, directory: str, **arguments: object) -> None:
    recipe = configure_recipe("guo-choi", corpus.train, **arguments)
    tokenizer = AutoTokenizer.from_pretrained(recipe.encoder)

    def build_dataset(split: LabelledTexts) -> datasets.Dataset:
        ids = tokenizer(split.texts, truncation=True, max_length=recipe.max_tokens)["input_ids"]
        return datasets.Dataset.from_dict({"input_ids": ids, "labels": split.encode_targets()})

    set_seed(0)
    model = ProbingForSequenceClassification.from_encoder(
        AutoModel.from_pretrained(recipe.encoder),
        num_labels=len(corpus.train.label_names),
        pooling=recipe.pooling,
        num_heads=recipe.num_heads,
        widths=recipe.widths,
    )
    Trainer(
        model,
        TrainingArguments(directory, **recipe.arguments),
        train_dataset=build_dataset(corpus.train),
        eval_dataset=build_dataset(corpus.valid),
        processing_class=tokenizer,
        compute_metrics=lambda p: {"accuracy": np.mean(p.predictions.argmax(1) == p.label_ids)},
    ).train()


def train_emoprobe(corpus: Corpus, directory: str, **settings: object) -> None:
    train(corpus, f"{directory}/model", **settings)


class Finished(Exception):
    """Ends a run as soon as the timer has its measurement."""


class TrainingTimer(TrainerCallback):
    """Times the steps, until an evaluation reaches `accuracy` or comes after `limit` seconds."""

    def __init__(self, accuracy: float = math.inf, limit: float = math.inf) -> None:
        self.accuracy, self.limit = accuracy, limit
        self.seconds, self.reached = 0.0, False

    def on_epoch_begin(self, *_: object, **__: object) -> None:
        self.last = time.perf_counter()

    def on_step_end(self, *_: object, **__: object) -> None:
        self.seconds += time.perf_counter() - self.last
        self.last = time.perf_counter()

    def on_evaluate(self, args, state, control, metrics: dict, **_: object) -> None:
        accuracy = 100 * metrics["eval_accuracy"]
        print(f"  epoch {state.epoch:.1f}, {self.seconds / 60:.1f} min: {accuracy:.1f}", flush=True)
        self.reached = accuracy >= self.accuracy
        if self.reached or self.seconds > self.limit:
            raise Finished
        self.last = time.perf_counter()

    def on_train_end(self, *_: object, **__: object) -> None:
        raise Finished

    def run(self, contender: Callable, corpus: Corpus, **settings: object) -> "TrainingTimer":
        with (
            patch("transformers.trainer.DEFAULT_CALLBACKS", [DefaultFlowCallback, self]),
            TemporaryDirectory() as directory,
            suppress(Finished),
        ):
            contender(corpus, directory, per_device_train_batch_size=BATCH, **QUIET, **settings)
        return self


TUNED_STOCK, DEFAULT = "stock Trainer, hand-tuned", "emoprobe, default"
CONTENDERS = {
    "stock Trainer": train_stock,
    TUNED_STOCK: partial(train_stock, **HAND_TUNED),
    "emoprobe, guo-choi": partial(train_emoprobe, recipe="guo-choi"),
    DEFAULT: train_emoprobe,
}


def measure_throughput(full_corpus: Corpus, texts: int) -> None:
    corpus = Corpus(
        full_corpus.name, full_corpus.train.select(range(texts)), full_corpus.valid, None
    )
    for name, contender in CONTENDERS.items():
        watch = TrainingTimer().run(contender, corpus, num_train_epochs=1, eval_strategy="no")
        print(f"{name}: {texts / watch.seconds:.1f} texts/s", flush=True)


def measure_time_to_accuracy(corpus: Corpus, accuracy: float) -> None:
    half_epochs = {"eval_strategy": "steps", "eval_steps": math.ceil(len(corpus.train) / BATCH / 2)}
    print(f"{DEFAULT}, for one epoch", flush=True)
    we = TrainingTimer(accuracy).run(CONTENDERS[DEFAULT], corpus, num_train_epochs=1, **half_epochs)
    if not we.reached:
        raise SystemExit(f"One epoch does not reach {accuracy}.")
    print(TUNED_STOCK, flush=True)
    peer = TrainingTimer(accuracy, TIMEOUT_FACTOR * we.seconds)
    peer.run(CONTENDERS[TUNED_STOCK], corpus, **half_epochs)
    outcome = "got there" if peer.reached else "had not got there"
    print(f"The peer {outcome} in {peer.seconds / we.seconds:.1f} times as long.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", metavar="CORPUS", nargs="?", default="empathetic-dialogues")
    parser.add_argument("--texts", type=int, default=1600, help="of the training split")
    parser.add_argument("--until", type=float, metavar="PERCENT", help="train on all the texts")
    options = parser.parse_args()
    if options.until is None:
        measure_throughput(load_corpus(options.corpus), options.texts)
    else:
        measure_time_to_accuracy(load_corpus(options.corpus), options.until)
