"""Train the bundled judgement model."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from judgement_corpus import read_judgements

from emoprobe.data.corpus import Corpus, load_corpus
from emoprobe.training import train

SETTINGS = {
    "encoder": "emotion-open",  # whose weights allow commercial use
    "informal_text": True,
    "max_tokens": 128,
    "consistency": 1.0,
    "lora_rank": 16,
    "num_train_epochs": 4,
    "per_device_train_batch_size": 32,
    "learning_rate": 7e-4,
    "head_learning_rate": 1e-3,
    "seed": 1,
}


def build_corpus(data: Path) -> Corpus:
    """Rows with a disputed dimension form an extra table, where a label can be unknown."""
    texts, valid, test = (read_judgements(data, split) for split in ("train", "valid", "test"))
    texts = texts[~texts["text"].str.lower().isin(test["text"].str.lower())]
    is_disputed = texts["judgement"].str.contains("?", regex=False)
    corpus = load_corpus(
        texts[~is_disputed].replace({"judgement": {"none": ""}}),
        valid,
        label_columns=["judgement"],
        multi_label=True,
        label_set="judgement",
        label_sets=["polarity"],
        extra=[texts[is_disputed]],
    )
    return replace(corpus, name="the judgement corpus")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="the directory of the corpora")
    parser.add_argument("output", metavar="DIRECTORY", type=Path)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    print(train(build_corpus(options.data), options.output, **SETTINGS))
