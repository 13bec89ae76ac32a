"""Device and process-group settings, with the hardware mocked."""

from datetime import timedelta
from functools import partial
from types import SimpleNamespace

import factories
import pytest
import torch

from emoprobe.training import trainer


def test_single_process_uses_one_of_several_gpus(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    settings = {"use_cpu": False, "bf16": False, "per_device_train_batch_size": 8}
    arguments = trainer.build_training_arguments(tmp_path, **settings)
    assert (arguments.n_gpu, arguments.train_batch_size) == (1, 8)


def test_forward_works_without_registered_parameters():
    """`DataParallel` replicas hold their weights as plain attributes."""
    model, input_ids = factories.build_model(), torch.tensor([[0, 5, 6, 2]])
    expected = model(input_ids).logits
    for module in model.modules():
        vars(module).update(module._parameters)
        module._parameters.clear()
    torch.testing.assert_close(model(input_ids).logits, expected)


@pytest.mark.parametrize(
    ("accelerator", "uses_gloo"), [(None, True), ("mps", True), ("cuda", False)]
)
def test_torchrun_gets_supported_backend_and_long_timeout(
    monkeypatch, tmp_path, accelerator, uses_gloo
):
    groups, device = [], accelerator and torch.device(accelerator)
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: device)
    monkeypatch.setattr(trainer, "get_fastest_dtype", lambda _: torch.float32)
    monkeypatch.setattr(
        torch.distributed,
        "init_process_group",
        lambda name, timeout: groups.append((name, timeout)),
    )
    monkeypatch.setattr(trainer, "TrainingArguments", partial(SimpleNamespace, n_gpu=1))
    arguments = trainer.build_training_arguments(tmp_path)
    assert (arguments.use_cpu, arguments.ddp_timeout) == (uses_gloo, 14 * 24 * 3600)
    assert groups == [("gloo", timedelta(days=14))] * uses_gloo
