"""The rate of `emoprobe predict` with a constant back end, and its peak memory.

The texts are the corpus's test texts, recombined so that few are alike. Linux only.
"""

import argparse
import csv
import random
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from processes import run_command

from emoprobe.backends.base import Backend
from emoprobe.data.corpus import load_corpus
from emoprobe.hub.loading import load_predictor
from emoprobe.scoring import score_file

MODEL = "emotion-small"


class ConstantBackend:
    """Repeats a real back end's output for one text, and records the batches that it gets."""

    runs_in_background, name_or_path = True, "constant"

    def __init__(self, backend: Backend, token_budget: int) -> None:
        self.spec, self.token_budget, self.batches = backend.spec, token_budget, []
        ones = np.ones((1, 4), np.int64)
        self.output = backend.forward(ones * 100, ones, embeddings=False, half_precision=True)

    def forward(self, *batch: np.ndarray, **_: bool) -> dict[str, np.ndarray]:
        self.batches.append(batch)
        return {name: row.repeat(len(batch[0]), axis=0) for name, row in self.output.items()}

    def compute_fingerprint(self) -> str:
        return self.name_or_path


def combine_texts(texts: list[str], count: int) -> list[str]:
    """Each text starts as one of `texts` and ends as another."""
    generator, words = random.Random(0), [text.split() for text in texts]
    pairs = (generator.sample(words, 2) for _ in range(count))
    return [" ".join(start[: len(start) // 2] + end[len(end) // 2 :]) for start, end in pairs]


def save_table(path: Path, texts: Iterable[str]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    return path


def measure_job_ratio(directory: Path, corpus_texts: list[str], row_count: int) -> float:
    """The rate of the whole process, divided by that of its back end on ready batches."""
    texts = combine_texts(corpus_texts, row_count)
    source, output = save_table(directory / "job.csv", texts), directory / "job-scored.csv"
    job_seconds, _ = run_command("predict", source, "-o", output, "--model", MODEL)
    predictor = load_predictor(MODEL, text_count=row_count)
    recorder = ConstantBackend(predictor.backend, predictor.backend.token_budget)
    list(replace(predictor, backend=recorder).predict(texts))
    start = time.perf_counter()
    for batch in recorder.batches:
        predictor.backend.forward(*batch, embeddings=False, half_precision=True)
    seconds = time.perf_counter() - start
    print(f"{row_count:,} rows: command {job_seconds:.1f} s, back end {seconds:.1f} s", flush=True)
    return seconds / job_seconds


def measure_constant_rate(directory: Path, texts: list[str]) -> None:
    predictor, source = load_predictor(MODEL), save_table(directory / "constant.csv", texts)
    predictor = replace(predictor, backend=ConstantBackend(predictor.backend, 32_768))
    start = time.perf_counter()
    score_file(source, directory / "constant-scored.csv", predictor)
    rate = len(texts) / (time.perf_counter() - start)
    print(f"Constant back end, CSV to CSV: {rate:,.0f} rows/s, target 20,000", flush=True)


def measure_peak_memory(directory: Path, texts: list[str], row_count: int) -> None:
    source = save_table(directory / "large.csv", texts * (row_count // len(texts)))
    output = directory / "large-scored.csv"
    seconds, megabytes = run_command("predict", source, "-o", output, "--model", MODEL)
    print(f"{MODEL}, {row_count:,} rows: {seconds:.0f} s, {megabytes:.0f} MB, target 400")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", metavar="CORPUS", nargs="?", default="empathetic-dialogues")
    parser.add_argument("--constant-rows", type=int, default=200_000)
    parser.add_argument("--memory-rows", type=int, default=1_000_000, help="0 skips it")
    parser.add_argument("--distinct", type=int, default=100_000, help="texts in the memory run")
    options = parser.parse_args()
    test_texts = load_corpus(options.corpus).test.texts
    with TemporaryDirectory() as temp_path:
        measure_constant_rate(Path(temp_path), combine_texts(test_texts, options.constant_rows))
        if options.memory_rows:
            distinct_texts = combine_texts(test_texts, options.distinct)
            measure_peak_memory(Path(temp_path), distinct_texts, options.memory_rows)
