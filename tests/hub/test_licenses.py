import json
import shutil
from pathlib import Path

import factories
import pytest
from huggingface_hub import ModelCard
from transformers import AutoModelForSequenceClassification

import emoprobe
from emoprobe.hub.licenses import (
    read_dataset_license,
    read_model_license,
    select_strictest_license,
)
from emoprobe.hub.serialization import read_record, write_record_and_card
from emoprobe.training import train

FORMAT_1 = Path(__file__).parents[1] / "saved/format-1/linear"


def write_card(directory, license_id):
    (directory / "README.md").write_text(f"---\nlicense: {license_id}\n---\n")


@pytest.mark.parametrize("weaker", range(6))
def test_strictest_license_is_selected(weaker):
    order = [
        None,
        "mit",
        "cc-by-4.0",
        "openrail",
        "cc-by-sa-4.0",
        "cc-by-nc-4.0",
        "cc-by-nc-sa-4.0",
    ]
    pair = order[weaker : weaker + 2]
    assert select_strictest_license(pair) == select_strictest_license(pair[::-1]) == pair[1]


@pytest.mark.parametrize("source", ["training.json", "README.md"])
def test_format_1_license_survives_save_pretrained(tmp_path, source):
    directory = shutil.copytree(FORMAT_1, tmp_path / "old")
    if source == "README.md":
        write_card(directory, "cc-by-nc-4.0")
    else:
        record = read_record(directory) | {"license": "cc-by-nc-4.0"}
        (directory / source).write_text(json.dumps(record))
    assert emoprobe.load(directory).model.config.license == "cc-by-nc-4.0"
    AutoModelForSequenceClassification.from_pretrained(directory).save_pretrained(tmp_path / "copy")
    assert read_model_license(tmp_path / "copy") == "cc-by-nc-4.0"


def test_trained_model_inherits_license_of_encoder_card(encoder, tmp_path):
    write_card(parent := shutil.copytree(encoder, tmp_path / "parent"), "cc-by-4.0")
    data = factories.build_corpus(40, max_labels=2)
    train(data, tmp_path / "child", recipe="few-shot", encoder=parent)
    config = json.loads((tmp_path / "child/config.json").read_text())
    card = ModelCard.load(tmp_path / "child/README.md")
    assert config["license"] == card.data.license == "cc-by-4.0"
    assert "the encoder (cc-by-4.0)" in card.text and "non-commercial" not in card.text


def test_hub_licenses_are_read_from_cards(hub, caplog):
    files = {"README.md": b"---\nlicense:\n- mit\n- cc-by-sa-4.0\n---\n"}
    hub.repositories["us/moods"] = {"private": False, "files": files}
    assert read_dataset_license("us/moods") == read_model_license("us/moods") == "cc-by-sa-4.0"
    assert read_dataset_license("us/absent") is read_model_license("us/absent") is None
    assert caplog.text.count("could not be read") == 2


def test_bundled_record_sets_config_and_card_metadata(trained, tmp_path):
    directory = shutil.copytree(trained, tmp_path / "bundle")
    additions = {"license": "cc-by-4.0", "datasets": ["us/moods"], "languages": ["de", "en"]}
    record = read_record(directory) | additions | {"notes": "Notes.", "quality": {"Figure": 0.5}}
    config = emoprobe.ProbingConfig.from_pretrained(directory)
    write_record_and_card(directory, config, record, "emotion-open")
    metadata = ModelCard.load(directory / "README.md").data
    assert [metadata.license, metadata.datasets, metadata.language] == list(additions.values())
    assert emoprobe.ProbingConfig.from_pretrained(directory).license == "cc-by-4.0"
