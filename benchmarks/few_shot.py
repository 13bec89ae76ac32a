"""Macro-F1 with about 200 labelled texts, by method and by threshold.

DIRECTORY holds train-1.csv to train-5.csv, valid.csv and test.csv, with a 0/1 column per label.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import datasets
import pandas as pd
import torch

from emoprobe.backends.pytorch import get_fastest_dtype
from emoprobe.constants import THRESHOLD_METHODS
from emoprobe.data.corpus import load_corpus
from emoprobe.evaluation.evaluator import Evaluation
from emoprobe.evaluation.metrics import compute_macro_f1, compute_outcomes
from emoprobe.training import evaluate, train
from emoprobe.training.thresholds import fit_thresholds

SETFIT_PAIRS_PER_TEXT = 10  # of each kind; its paper draws 20, which takes twice as long


def train_emoprobe(
    draw: Path, temp_path: Path, options: argparse.Namespace, **settings: object
) -> tuple[Evaluation, float]:
    if options.thresholds:
        settings["thresholds"] = options.thresholds
    start = time.perf_counter()
    train(draw, temp_path / "model", **settings)
    seconds = time.perf_counter() - start
    return evaluate(temp_path / "model", options.directory / f"{options.split}.csv"), seconds


def set_fit(draw: Path, temp_path: Path, options: argparse.Namespace) -> tuple[Evaluation, float]:
    """SetFit sets no thresholds. It gets the best for valid.csv, which the others never see."""
    from setfit import SetFitModel, Trainer, TrainingArguments

    files = (options.directory / f"{split}.csv" for split in ("valid", options.split))
    texts, valid, test = load_corpus(draw, *files).get_splits().values()
    start = time.perf_counter()
    model = SetFitModel.from_pretrained(options.setfit_encoder, multi_target_strategy="one-vs-rest")
    arguments = TrainingArguments(
        str(temp_path), num_iterations=SETFIT_PAIRS_PER_TEXT, save_strategy="no", report_to="none"
    )
    rows = {"text": texts.texts, "label": texts.encode_multi_hot().astype(int).tolist()}
    # SetFit has no bf16 setting. Cached casts of the weights would hide every update.
    halved = get_fastest_dtype(torch.device("cpu")) == torch.bfloat16
    with torch.autocast("cpu", enabled=halved, cache_enabled=False):
        Trainer(model, arguments, train_dataset=datasets.Dataset.from_dict(rows)).train()
    seconds = time.perf_counter() - start
    tuning, scores = (model.predict_proba(each.texts, as_numpy=True) for each in (valid, test))
    rates = texts.encode_multi_hot().mean(axis=0)
    thresholds = fit_thresholds("f1", texts.label_names, tuning, valid.encode_multi_hot(), rates)
    return Evaluation(test, scores, scores > list(thresholds.values())), seconds


# By name: how many draws, and how to train and test on one.
CONTENDERS = {
    "default": (5, train_emoprobe),
    "nbsvm": (5, partial(train_emoprobe, recipe="nbsvm")),
    "nbsvm-cleaned": (5, partial(train_emoprobe, recipe="nbsvm", clean_tweets=True)),
    "setfit": (5, set_fit),
    # Saving the optimiser after each three-step epoch would add to its time.
    "roberta-large": (2, partial(train_emoprobe, recipe="aroyehun-gelbukh", save_only_model=True)),
}


def measure(name: str, draw: int, options: argparse.Namespace) -> dict[str, float]:
    with TemporaryDirectory() as temp_path:
        file = options.directory / f"train-{draw}.csv"
        result, seconds = CONTENDERS[name][1](file, Path(temp_path), options)
    given = {"macro-F1": result.predictions} | {
        f"at {t}": result.scores > t for t in (0.5, 0.2, 0.1)
    }
    gold = result.texts.encode_multi_hot()
    row = {
        key: compute_macro_f1(compute_outcomes(gold, flags).sum(axis=1))
        for key, flags in given.items()
    }
    figures = ", ".join(f"{key} {value:.3f}" for key, value in row.items())
    print(f"{name}, draw {draw}: {figures}, in {seconds:.0f} s", flush=True)
    return row | {"seconds": seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", metavar="DIRECTORY", type=Path)
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument(
        "--thresholds", choices=THRESHOLD_METHODS, help="default: each recipe's own"
    )
    parser.add_argument("--setfit-encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    options = parser.parse_args()
    if options.split == "valid" and "setfit" in options.only:
        parser.error("SetFit's thresholds come from valid.csv, so it is scored on test.csv alone")
    for name in options.only:
        draws = range(1, CONTENDERS[name][0] + 1)
        rows = pd.DataFrame([measure(name, draw, options) for draw in draws])
        figures = (f"{key} {rows[key].mean():.3f} ± {rows[key].std():.3f}" for key in rows)
        print(f"{name}: {', '.join(figures)}", flush=True)
