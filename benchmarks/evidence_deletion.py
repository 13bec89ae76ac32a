"""Compare deleting the top evidence words with deleting as many random words.

EMOPROBE_DATA=data python benchmarks/evidence_deletion.py --model emotion-small
"""

import argparse
import os
import random
from pathlib import Path

import numpy as np
import pandas as pd

from emoprobe.hub.loading import load_predictor
from emoprobe.text.segmentation import split_words

MIN_WORD_COUNT = 8
RANDOM_DRAW_COUNT = 5


def remove_spans(text, spans):
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return text


def measure_drops(predictor, text, result, word_count, rng):
    """Return the drop in the label's score for the top words, and its mean for random words."""
    top = [(word["start"], word["end"]) for word in result["evidence"][:word_count]]
    draws = [rng.sample(split_words(text), word_count) for _ in range(RANDOM_DRAW_COUNT)]
    arrays = predictor.predict_arrays([remove_spans(text, spans) for spans in ([], top, *draws)])
    scores, columns = predictor.schema.compute_answer_scores(arrays)
    drops = scores[0, columns[0]] - scores[1:, columns[0]]
    return drops[0], drops[1:].mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="emotion-small")
    parser.add_argument("--corpora", nargs="+", default=["nhs-phase2", "isear", "care-opinion"])
    parser.add_argument("--size", type=int, default=40, help="texts per corpus")
    args = parser.parse_args()
    predictor, rng = load_predictor(args.model), random.Random(0)
    print("| Corpus | Texts | Words deleted | Top words | Random words | Ratio |")
    print("|---|---|---|---|---|---|")
    for name in args.corpora:
        corpus = pd.read_parquet(Path(os.environ["EMOPROBE_DATA"], "corpora", f"{name}.parquet"))
        eligible = [text for text in corpus["text"] if len(split_words(text)) >= MIN_WORD_COUNT]
        texts = rng.sample(eligible, args.size)
        results = zip(texts, predictor.replace_options(explain=True).predict(texts), strict=True)
        scored = [(text, result) for text, result in results if result["status"] == "ok"]
        for count in (1, 3):
            drops = [measure_drops(predictor, text, result, count, rng) for text, result in scored]
            top, chance = np.mean(drops, axis=0)
            cells = [name, len(scored), count, f"{top:.3f}", f"{chance:.3f}", f"{top / chance:.1f}"]
            print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
