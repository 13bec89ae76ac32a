"""Put a trained model into the package: store it as int8, score the test splits, write its card."""

import argparse
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import corpora
import pandas as pd
from judgement_corpus import read_judgements

import emoprobe
from emoprobe.hub.bundled import BUNDLED
from emoprobe.hub.delta import save_delta, save_full_weights
from emoprobe.hub.engine_conversion import MIN_FIDELITY_TEXTS
from emoprobe.hub.licenses import NON_COMMERCIAL
from emoprobe.hub.loading import read_model_spec
from emoprobe.hub.serialization import read_record, write_record_and_card
from emoprobe.training import evaluate

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from quality import measure_quality

CARDS = Path(__file__).parent / "cards"
ROBERTA_BASE = "FacebookAI/roberta-base"
MULTILINGUAL_MPNET = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
REVISIONS = {
    "FacebookAI/roberta-large": "722cf37b1afa9454edce342e7895e588b6ff1d59",
    ROBERTA_BASE: "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    MULTILINGUAL_MPNET: "4328cf26390c98c5e3c738b4460a05b95f4911f5",
}
READERS = {
    "empathetic": corpora.read_situations,
    "goemotions": corpora.read_goemotions,
    "judgement": read_judgements,
}
FIDELITY_TEXTS = 1000


@dataclass(frozen=True)
class Bundle:
    """How one model is stored and described.

    Attributes:
        encoder: The public encoder. Without an entry in `REVISIONS`, the weights are stored whole.
        scopes: Selects the rows of `cards/corpora.tsv` that the model learned from.
        initial_rank: The LoRA rank by which the starting weights already differed from `encoder`.
    """

    encoder: str
    scopes: tuple[str, ...]
    license: str = NON_COMMERCIAL
    initial_rank: int = 0


BUNDLES = {
    "emotion-large": Bundle("FacebookAI/roberta-large", ("english", "open")),
    "emotion": Bundle(ROBERTA_BASE, ("english", "open", "distilled"), initial_rank=16),
    "emotion-small": Bundle(
        "sentence-transformers/all-MiniLM-L6-v2", ("english", "open", "distilled")
    ),
    "emotion-multilingual": Bundle(MULTILINGUAL_MPNET, ("english", "open", "multilingual")),
    "emotion-open": Bundle(ROBERTA_BASE, ("open", "open-only"), "cc-by-4.0"),
    "judgement": Bundle(ROBERTA_BASE, (), "cc-by-4.0", initial_rank=24),
}


def store_weights(trained: Path, name: str) -> None:
    bundle, directory = BUNDLES[name], BUNDLED / name
    shutil.rmtree(directory, ignore_errors=True)
    ignored = shutil.ignore_patterns("*.py", "requirements.txt", "model.safetensors")
    shutil.copytree(trained, directory, ignore=ignored)
    if name == "judgement":  # polarity is None where no dimension applies
        config = emoprobe.ProbingConfig.from_pretrained(directory)
        config.label_sets[0]["conditional"] = True
        config.to_json_file(directory / "config.json")
    model = emoprobe.load(trained, device="cpu").model
    if bundle.encoder in REVISIONS:
        rank = bundle.initial_rank + read_record(trained)["settings"]["lora_rank"]
        save_delta(model, directory, bundle.encoder, REVISIONS[bundle.encoder], rank)
    else:
        save_full_weights(model, directory)


def score_test_splits(name: str, data: Path) -> None:
    """Add the test figures of the stored model to its record."""
    pipe, record = emoprobe.load(BUNDLED / name), read_record(BUNDLED / name)
    column = pipe.label_set.name
    evaluation = evaluate(pipe, READERS[column](data, "test")[["text", column]])
    record["metrics"]["test"] = evaluation.metrics
    record["per_label"] = evaluation.per_label.round(4).to_dict("records")
    if name != "judgement":
        record["quality"] = measure_quality(pipe, data, "test", multilingual="multilingual" in name)
    (BUNDLED / name / "training.json").write_text(json.dumps(record, indent=2) + "\n")


def store_engine(name: str, data: Path) -> None:
    """Write `engine.zip`, with int8's fidelity on a sample of the validation texts."""
    column = read_model_spec(BUNDLED / name).get_label_set().name
    table = READERS[column](data, "valid")[["text", column]].dropna()
    text_count = min(len(table), FIDELITY_TEXTS) if len(table) >= MIN_FIDELITY_TEXTS else 0
    table = table.sample(text_count, random_state=0)
    labels = [[label.strip() for label in cell.split(";")] for cell in table[column]]
    print(emoprobe.prepare_engine(BUNDLED / name, list(table["text"]), labels))


def write_card(name: str) -> None:
    bundle, directory = BUNDLES[name], BUNDLED / name
    record = read_record(directory)
    sources = pd.read_csv(CARDS / "corpora.tsv", **corpora.UNQUOTED)
    sources = sources[[bool({*scope.split()} & {*bundle.scopes}) for scope in sources["scope"]]]
    figures = pd.Series(record.get("quality", {})).map("{:.3f}".format).rename_axis("Figure")
    notes = (CARDS / f"{name.partition('-')[0]}.md").read_text().strip()
    notes = notes.replace("{corpora}", _format_table(sources.drop(columns=["scope", "hub_id"])))
    notes = notes.replace("{figures}", _format_table(figures.reset_index(name="Test")))
    provenance: dict[str, Any] = {"encoder": bundle.encoder, "license": bundle.license}
    for path in directory.glob("analysis/**/about.json"):  # the report's methods quote this
        other_data = "The model also learned from the other corpora that its card lists."
        about = json.loads(path.read_text()) | provenance | {"other_data": other_data}
        path.write_text(json.dumps(about, indent=2) + "\n")
    record |= provenance | {"notes": notes, "datasets": list(filter(None, sources["hub_id"]))}
    write_record_and_card(
        directory, emoprobe.ProbingConfig.from_pretrained(directory), record, name
    )


def _format_table(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * len(table.columns), *table.to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=BUNDLES)
    parser.add_argument("data", metavar="DATA", type=Path, help="the directory of the corpora")
    parser.add_argument("trained", metavar="DIRECTORY", type=Path)
    options = parser.parse_args()
    store_weights(options.trained, options.name)
    score_test_splits(options.name, options.data)
    write_card(options.name)
    store_engine(options.name, options.data)  # last, because the card step can rewrite config.json
