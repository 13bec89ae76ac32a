import json
import os
import shutil

import factories
import pytest
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSequenceClassification

import emoprobe
from emoprobe import UserError
from emoprobe.configuration import FORMAT_VERSION
from emoprobe.hub.card import build_model_card
from emoprobe.hub.serialization import read_record


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")


def test_directory_contains_no_pickle_or_local_path(trained, tmp_path_factory):
    files = [path for path in trained.rglob("*") if path.is_file()]
    kinds = {".json", ".safetensors", ".py", ".md", ".txt", ".csv", ".png", ".svg"}
    assert {path.suffix for path in files} == kinds
    local = str(tmp_path_factory.getbasetemp()).encode()
    assert [path.name for path in files if local in path.read_bytes()] == []


def test_local_load_makes_no_network_call(trained, no_network):
    assert emoprobe.load(str(trained))("so happy")["label"] == "Joy"


def test_export_copies_all_files(trained, tmp_path, command):
    command("export", trained, tmp_path / "copy")
    for name in ("model.safetensors", "README.md", "training.json", "analysis/embeddings.csv"):
        assert (tmp_path / "copy" / name).read_bytes() == (trained / name).read_bytes()
    assert emoprobe.load(tmp_path / "copy")("so happy") == emoprobe.load(trained)("so happy")
    assert "already holds a model" in command("export", trained, tmp_path / "copy", status=2).err


def test_missing_weights_raise(copy):
    weights = load_file(copy / "model.safetensors")
    del weights["head.classifier.weight"]
    save_file(weights, copy / "model.safetensors")
    with pytest.raises(UserError, match="no weights for head.classifier.weight"):
        emoprobe.load(copy)
    with pytest.raises(OSError, match="no weights"):
        AutoModelForSequenceClassification.from_pretrained(copy)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize("corrupt", [lambda path: os.truncate(path, 200), os.remove])
def test_corrupt_directory_raises_user_error(copy, name, corrupt):
    corrupt(copy / name)
    with pytest.raises(UserError, match="cannot be loaded"):
        emoprobe.load(copy)


def test_newer_format_version_raises(copy):
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(UserError, match="Upgrade emoprobe"):
        emoprobe.load(copy)


def test_encoder_without_classifier_raises(encoder):
    with pytest.raises(UserError, match="not a trained classifier"):
        emoprobe.load(encoder)


def test_card_has_metadata_and_escapes_labels(trained):
    metadata = ModelCard.load(trained / "README.md").data
    assert (metadata.pipeline_tag, metadata.language) == ("text-classification", "en")
    assert [list(example) for example in metadata.widget] == [["text"]] * 3
    assert (
        metadata.eval_results[-2].metric_value
        == read_record(trained)["metrics"]["test"]["accuracy"]
    )
    config = factories.build_model(id2label={0: "<b>|", 1: "*x*"}).config
    text = build_model_card(config, read_record(trained), "mine", trained / "analysis").text
    assert r"\<b\>\|, \*x\*" in text
    assert "(analysis/wheel.png)" in text and "non-commercial" not in text


@pytest.mark.parametrize(
    ("data", "datasets", "as_id"),
    [("us/moods:en", ["us/moods"], "us/moods-en"), ("my survey.csv", None, "my-survey.csv")],
)
def test_card_metadata_uses_dataset_id(trained, data, datasets, as_id):
    record = read_record(trained) | {"data": data}
    metadata = build_model_card(
        factories.build_model().config, record, "mine", trained / "analysis"
    ).data
    assert (metadata.datasets, metadata.eval_results[0].dataset_type) == (datasets, as_id)
