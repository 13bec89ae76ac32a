import shutil

import pytest
import torch
from huggingface_hub.errors import LocalEntryNotFoundError

import emoprobe
from emoprobe.hub import delta


@pytest.fixture
def local_encoder(encoder, monkeypatch):
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *_, **__: f"{encoder}/model.safetensors"
    )


@pytest.fixture
def stored(with_readouts, local_encoder, tmp_path):
    directory = shutil.copytree(with_readouts, tmp_path / "stored")
    (directory / "model.safetensors").unlink()
    delta.save_delta(
        emoprobe.load(with_readouts).model, directory, "some/encoder", "0" * 40, rank=4
    )
    return directory


def test_delta_restores_weights_and_exports_full_directory(with_readouts, stored, tmp_path):
    emoprobe.export(stored, tmp_path / "whole")
    original, exported = (emoprobe.load(each).model for each in (with_readouts, tmp_path / "whole"))
    torch.testing.assert_close(exported.state_dict(), original.state_dict(), atol=2e-3, rtol=0)
    files = [
        {path.name for path in each.rglob("*")} for each in (tmp_path / "whole", with_readouts)
    ]
    assert files[0] == files[1]


def test_update_above_lora_rank_raises(with_readouts, local_encoder, tmp_path):
    with pytest.raises(ValueError, match="more than LoRA of rank 1"):
        delta.save_delta(emoprobe.load(with_readouts).model, tmp_path, "some/encoder", "0", rank=1)


def test_failed_encoder_download_message_explains_offline_use(stored, monkeypatch, command):
    def fail(*_, **__):
        raise LocalEntryNotFoundError("no connection")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)
    message = command("predict", "--text", "hi", "--model", stored, status=2).err
    assert "some/encoder" in message and "emoprobe export" in message
