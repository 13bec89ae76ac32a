"""The CPU time, peak memory and page size of `emoprobe report` on 200,000 scored rows. Linux only.

The texts are random words, and the results are random too, so no model runs.
"""

import json
import os
import subprocess
import sys
from multiprocessing import Process
from pathlib import Path
from tempfile import TemporaryDirectory

ROW_COUNT = 200_000
OPTIONS = (
    "--question-column question --group-by site --group-by ward --time-column date "
    "--weight-column weight --rating-column rating"
)


def save_scored_table(path):
    # A child's peak memory starts at its parent's, so the parent imports no library.
    import numpy as np
    import pandas as pd

    rng, size = np.random.default_rng(0), ROW_COUNT
    vocabulary = np.array(["".join(rng.choice(list("aeioubdklmnprst"), 5)) for _ in range(20_000)])
    words = vocabulary[rng.zipf(1.2, (size, 45)) % len(vocabulary)].tolist()
    texts = [" ".join(row[:n]) for row, n in zip(words, rng.integers(3, 46, size), strict=True)]
    evidence = [
        json.dumps([{"text": word, "start": 0, "end": 5, "weight": 0.25} for word in row[:3]])
        for row in words
    ]
    seconds = pd.to_timedelta(rng.integers(2 * 365 * 86_400, size=size), "s")
    columns = {
        "id": range(size),
        "date": pd.Timestamp("2024-01-01") + seconds,
        "site": rng.integers(20, size=size),
        "ward": rng.integers(500, size=size),
        "weight": rng.lognormal(0, 0.5, size),
        "rating": rng.integers(1, 6, size),
        "question": rng.integers(2, size=size),
        "answer": texts,
        "status": "ok",
        "label": rng.choice(vocabulary[:32], size),
        "score": rng.random(size),
        "sentiment": rng.choice(["negative", "mixed", "neutral", "positive"], size),
        **{name: rng.random(size) for name in ("neutral", "pleasure", "arousal", "dominance")},
        "evidence": evidence,
        "model": "random",
    }
    pd.DataFrame(columns).to_csv(path, index=False, float_format="%.6f")


def main():
    with TemporaryDirectory() as directory:
        scored, page = Path(directory, "scored.csv"), Path(directory, "page.html")
        writer = Process(target=save_scored_table, args=[scored])
        writer.start()
        writer.join()
        arguments = ["report", scored, "-o", page, "--tables", directory, *OPTIONS.split()]
        process = subprocess.Popen([sys.executable, "-m", "emoprobe", *arguments])
        usage = os.wait4(process.pid, 0)[2]
        print(
            f"{ROW_COUNT:,} rows, {scored.stat().st_size / 1e6:.0f} MB: "
            f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB, "
            f"a page of {page.stat().st_size / 1e6:.2f} MB"
        )


if __name__ == "__main__":
    main()
