"""Zero-shot BART-large-MNLI on the judgement test comments, with thresholds tuned on validation."""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import pipeline

from emoprobe.backends.pytorch import get_fastest_dtype
from emoprobe.evaluation.metrics import compute_multi_label_metrics, format_metrics
from emoprobe.training.thresholds import fit_thresholds

sys.path.append(str(Path(__file__).parent.parent / "recipes"))
from judgement_corpus import read_judgements

# A label scores the higher of its praise and its blame, in the words of the labelling rules.
POLES = {
    "normality": ("special", "weird"),
    "capacity": ("skilled", "incompetent"),
    "tenacity": ("determined", "lazy or cowardly"),
    "veracity": ("honest", "dishonest"),
    "propriety": ("kind", "immoral"),
}


def score_split(pipe, data: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    table = read_judgements(data, split).query("register == 'forum comments'")
    words = [word for pair in POLES.values() for word in pair]
    results = pipe(
        list(table["text"]),
        words,
        hypothesis_template="Someone is {}.",
        multi_label=True,
        batch_size=len(words),  # one text at a time, so that there is little padding
    )
    by_word = (dict(zip(result["labels"], result["scores"], strict=True)) for result in results)
    scores = [[max(map(row.get, pair)) for pair in POLES.values()] for row in by_word]
    gold = [[label in labels for label in POLES] for labels in table["judgement"]]
    return np.array(scores), np.array(gold)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="the directory of the corpora")
    data = parser.parse_args().data
    dtype = get_fastest_dtype(torch.device("cpu"))
    pipe = pipeline("zero-shot-classification", "facebook/bart-large-mnli", dtype=dtype)
    scores, gold = score_split(pipe, data, "valid")
    thresholds = fit_thresholds("f1", list(POLES), scores, gold, gold.mean(axis=0))
    scores, gold = score_split(pipe, data, "test")
    print(format_metrics(compute_multi_label_metrics(gold, scores > list(thresholds.values()))))
