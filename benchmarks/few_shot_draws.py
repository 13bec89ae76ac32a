"""Write the tables that few_shot.py reads, from EmoEvent's English tweets.

No bundled model trains on that corpus, so it is unseen by the few-shot recipe's encoder.
"""

import argparse
from pathlib import Path

import pandas as pd

DRAW_COUNT = 5
TRAINING_ROW_COUNT = 198  # as in the ALTA 2020 task
EVALUATION_ROW_COUNT = 1000
# Fear is under 2% of the corpus, and so is absent from some draws.
LABELS = ["anger", "disgust", "joy", "sadness", "surprise"]


def write_draws(data_directory: Path, output_directory: Path) -> None:
    tweets = pd.read_parquet(data_directory / "corpora" / "emoevent.parquet")
    tweets = tweets[tweets["language"] == "en"]
    table = tweets[["text"]].assign(
        **{name: tweets["label"].eq(name).astype(int) for name in LABELS}
    )
    output_directory.mkdir(parents=True, exist_ok=True)
    for draw in range(1, DRAW_COUNT + 1):
        rows = table[tweets["split"] == "train"].sample(TRAINING_ROW_COUNT, random_state=draw)
        rows.to_csv(output_directory / f"train-{draw}.csv", index=False)
    for split in ("valid", "test"):
        rows = table[tweets["split"] == split].sample(frac=1, random_state=0)
        rows.head(EVALUATION_ROW_COUNT).to_csv(output_directory / f"{split}.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="the directory of the corpora")
    parser.add_argument("output", metavar="DIRECTORY", type=Path)
    options = parser.parse_args()
    write_draws(options.data, options.output)
