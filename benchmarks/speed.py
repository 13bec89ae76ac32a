"""Scoring speed against the stock pipeline and two engines, side by side on the same test texts.

Each contender runs in its own process. They take turns for several rounds, so that a slow period of
the machine does not affect one alone, and the medians count. Linux only.
"""

import argparse
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from contenders import CONTENDERS, quantize_model
from tables import measure_job_ratio
from transformers import AutoModel, AutoTokenizer

import emoprobe
from emoprobe.backends.hardware import has_bf16
from emoprobe.data.corpus import load_corpus

EMOPROBE, SMALL = "emoprobe, emotion", "emoprobe, emotion-small"
FP32, BERT_INT8 = "ONNX Runtime fp32", "ONNX Runtime int8, BERT-base"
BERT = "google-bert/bert-base-uncased"
SINGLE_TEXTS = 15
MIN_SAME_LABEL_PERCENT = 99
STOCK_SCRIPT = """
import sys
from transformers import pipeline
print(pipeline("text-classification", sys.argv[1], trust_remote_code=True)(sys.argv[2]))
"""


def export_models(directory: Path) -> None:
    """BERT-base has an untrained head, which does not change its speed."""
    emoprobe.export("emotion", directory / "emotion", onnx=True)
    emoprobe.export("emotion-small", directory / "emotion-small")
    bert = emoprobe.ProbingForSequenceClassification.from_encoder(
        AutoModel.from_pretrained(BERT), num_labels=32
    )
    pipe = emoprobe.EmotionPipeline(model=bert, tokenizer=AutoTokenizer.from_pretrained(BERT))
    emoprobe.export(pipe, directory / "bert", onnx=True)
    for name in ("emotion", "bert"):
        quantize_model(directory / name)


def measure_contender(name: str, directory: Path, texts: list[str]) -> dict:
    model, open_scorer, batch_sizes = CONTENDERS[name]
    scorer = open_scorer(directory / model)
    scores = [partial(scorer, batch_size=size) for size in batch_sizes]
    singles = [_time_call(scores[0], [text])[0] for text in texts[:SINGLE_TEXTS]]  # also warms up
    seconds, labels = min(_time_call(score, texts) for score in scores)
    timings = {"one text, ms": 1000 * median(singles), "texts/s": len(texts) / seconds}
    return {"name": name, "labels": labels} | timings


def measure_start_ratio(model: Path, text: str, run_count: int) -> float:
    commands = [
        ["-c", STOCK_SCRIPT, model, text],
        ["-m", "emoprobe", "predict", "--model", model.name, "--text", text],
    ]
    run = partial(_time_call, subprocess.run, check=True, capture_output=True)
    runs = [[run([sys.executable, *each])[0] for each in commands] for _ in range(run_count)]
    stock, ours = np.median(runs, axis=0)
    print(f"{model.name}, whole process: {ours:.2f} s, stock script {stock:.2f} s", flush=True)
    return stock / ours


def _time_call(function: Callable, *arguments: object, **options: object) -> tuple[float, object]:
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def _run_in_new_process(function: Callable, *arguments: object) -> object:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def summarize_results(rows: list[dict], gold: np.ndarray) -> pd.DataFrame:
    rounds = pd.DataFrame(rows).groupby("name", sort=False)
    table, labels = rounds.median(numeric_only=True), rounds["labels"].first()
    model = table.index.map(lambda name: CONTENDERS[name][0])
    table["slowest"], table["fastest"] = rounds["texts/s"].min(), rounds["texts/s"].max()
    table["accuracy"] = labels.map(lambda given: 100 * np.mean(gold == given))[model != "bert"]
    same = labels.map(lambda given: 100 * np.mean(np.array(labels[FP32]) == given))
    table["same as fp32"] = same[model == "emotion"]
    return table


def print_ratios(table: pd.DataFrame, start_ratios: list[float], job_ratio: float) -> None:
    rates = table["texts/s"]
    peer = rates[table["same as fp32"] >= MIN_SAME_LABEL_PERCENT].drop(EMOPROBE, errors="ignore")
    ratios = [
        ("predict --text, emotion-small, against a stock script", start_ratios[0], 6),
        ("predict --text, emotion, against a stock script", start_ratios[1], 3),
        (
            f"emotion against {peer.idxmax()}",
            rates[EMOPROBE] / peer.max(),
            1.5 if has_bf16() else 2,
        ),
        (f"emotion-small against {BERT_INT8}", rates[SMALL] / rates[BERT_INT8], 4),
        ("predict on a table against the bare back end", job_ratio, 0.9),
    ]
    for name, ratio, target in ratios:
        print(f"{name}: {ratio:.2f}×, target {target}×, {'met' if ratio >= target else 'missed'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", metavar="CORPUS", nargs="?", default="empathetic-dialogues")
    parser.add_argument("--texts", type=int, default=2000, help="sampled from the test split")
    parser.add_argument("--rows", type=int, default=200_000, help="of the table")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--process-runs", type=int, default=9)
    options = parser.parse_args()
    test = load_corpus(options.corpus).test
    sample = pd.Series(np.ravel(test.labels), test.texts).sample(options.texts, random_state=0)
    texts, rows = list(sample.index), []
    with TemporaryDirectory() as temp_path:
        directory = Path(temp_path)
        _run_in_new_process(export_models, directory)
        for name in [*CONTENDERS] * options.rounds:
            rows.append(_run_in_new_process(measure_contender, name, directory, texts))
            print(f"{name}: {rows[-1]['texts/s']:.1f} texts/s", file=sys.stderr, flush=True)
        table = summarize_results(rows, sample.to_numpy())
        print(table.to_string(float_format="{:.2f}".format, na_rep=""), flush=True)
        start_ratios = [
            measure_start_ratio(directory / name, texts[0], options.process_runs)
            for name in ("emotion-small", "emotion")
        ]
        print_ratios(table, start_ratios, measure_job_ratio(directory, test.texts, options.rows))
