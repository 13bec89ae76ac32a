"""The time of each command and Python entry point on a small and a large input.

The encoder is tiny, so that the work around it dominates. All run in one process, so the times
exclude the import of torch, which `speed.py` measures.
"""

import argparse
import io
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from processes import save_tiny_model
from tables import combine_texts

import emoprobe
from emoprobe.data.corpus import load_corpus
from emoprobe.data.labels import LabelledTexts
from emoprobe.run_scripts.cli import main

COMMANDS = {
    "train, one epoch": "train {0}/in.csv -o {0}/model --encoder {1} --num-train-epochs 1",
    "train, NBSVM": "train {0}/in.csv -o {0}/nbsvm --recipe nbsvm",
    "cross-validate, NBSVM": "cross-validate {0}/in.csv --recipe nbsvm --folds 2",
    "sweep, one frozen run": "sweep {0}/in.csv -o {0}/sweep --encoder {1} --frozen "
    "--shapes 32 --heads 2 --seeds 1",
    "predict": "predict {0}/in.csv -o {0}/scored.csv --model {0}/model",
    "predict to xlsx": "predict {0}/in.csv -o {0}/scored.xlsx --model {0}/model",
    "predict --by sentence": "predict {0}/in.csv -o {0}/split.csv --model {0}/model --by sentence",
    "predict --explain": "predict {0}/in.csv -o {0}/explained.csv --model {0}/model --explain",
    "report": "report {0}/scored.csv -o {0}/report.html --group-by site",
    "evaluate": "evaluate {0}/model {0}/in.csv",
    "analyze": "analyze {0}/model -o {0}/analysis",
    "export": "export {0}/model {0}/exported",
}


def build_table(texts: LabelledTexts, row_count: int) -> pd.DataFrame:
    groups = pd.Series(texts.texts).groupby([labels[0] for labels in texts.labels])
    rows = [
        (text, label, "abc"[index % 3])
        for label, own in groups
        for index, text in enumerate(combine_texts(list(own), row_count // groups.ngroups))
    ]
    return pd.DataFrame(rows, columns=["text", "label", "site"])


def run_in_process(template: str, *paths: Path) -> None:
    with redirect_stdout(io.StringIO()):
        if main([word.format(*paths) for word in template.split()]):
            raise RuntimeError(f"The command failed: {template}")


def build_calls(table: pd.DataFrame, directory: Path, encoder: Path) -> dict[str, Callable]:
    table.to_csv(directory / "in.csv", index=False)
    calls = {
        name: partial(run_in_process, template, directory, encoder)
        for name, template in COMMANDS.items()
    }
    return calls | {
        "load, and one call": lambda: emoprobe.load(directory / "model")(table["text"]),
        "score_dataframe": lambda: emoprobe.score_dataframe(table, "text", directory / "model"),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", metavar="CORPUS", nargs="?", default="empathetic-dialogues")
    parser.add_argument("--rows", type=int, nargs="+", default=[1920, 19_200])
    options = parser.parse_args()
    train = load_corpus(options.corpus).train
    with TemporaryDirectory() as temp_path:
        encoder = save_tiny_model(Path(temp_path, "tiny"))
        for row_count in options.rows:
            (directory := Path(temp_path, str(row_count))).mkdir()
            for name, call in build_calls(
                build_table(train, row_count), directory, encoder
            ).items():
                start = time.perf_counter()
                call()
                print(
                    f"{name}, {row_count:,} rows: {time.perf_counter() - start:.1f} s", flush=True
                )
