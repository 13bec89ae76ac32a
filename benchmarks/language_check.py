"""Measure both error rates of the language check on public corpora.

EMOPROBE_DATA=data python benchmarks/language_check.py --split test
"""

import argparse
import os
from pathlib import Path

import pandas as pd

from emoprobe.text.validation import NOT_ENGLISH, get_text_status

CORPORA = """
    airline-tweets brighter cebab dynasent emoevent facebook-va m-absa nhs-phase2 tatoeba
    tweeteval-sentiment vader-tweets xed xlmt-sentiment
""".split()
MIN_WORD_COUNT = 4


def sample_texts(directory, split, size):
    """Sample the English and the other texts of each corpus, so that no corpus dominates."""
    samples = []
    for name in CORPORA:
        path, filters = directory / f"{name}.parquet", [("split", "==", split)]
        corpus = pd.read_parquet(path, columns=["text", "language"], filters=filters)
        for is_english, texts in corpus.groupby(corpus["language"] == "en"):
            sample = texts.sample(min(size, len(texts)), random_state=0)
            samples.append(sample.assign(corpus=name, is_english=is_english))
    return pd.concat(samples, ignore_index=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["valid", "test"], default="valid")
    parser.add_argument("--size", type=int, default=1500, help="texts per corpus and group")
    args = parser.parse_args()
    texts = sample_texts(Path(os.environ["EMOPROBE_DATA"], "corpora"), args.split, args.size)
    texts["is_refused"] = [
        get_text_status(text, english_only=True) == NOT_ENGLISH for text in texts["text"]
    ]
    is_short = texts["text"].str.split().str.len() < MIN_WORD_COUNT
    groups = {
        "English": texts["is_english"],
        f"English, under {MIN_WORD_COUNT} words": texts["is_english"] & is_short,
        f"Foreign, {MIN_WORD_COUNT} words or more": ~texts["is_english"] & ~is_short,
        f"Foreign, under {MIN_WORD_COUNT} words or unspaced": ~texts["is_english"] & is_short,
    }
    for name, mask in groups.items():
        refused = texts.loc[mask, "is_refused"]
        print(f"{name}: {refused.sum():,} of {len(refused):,} refused ({refused.mean():.2%})")
        for corpus, share in refused.groupby(texts["corpus"]).mean().items():
            print(f"    {corpus}: {share:.2%}")


if __name__ == "__main__":
    main()
