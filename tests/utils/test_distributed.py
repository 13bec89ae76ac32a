from datetime import timedelta
from unittest.mock import Mock

import pytest
import torch

from emoprobe.utils import distributed


@pytest.fixture(autouse=True)
def second_process(monkeypatch):
    for name, value in {"WORLD_SIZE": "2", "RANK": "1", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(("accelerator", "expected"), [("mps", "cpu"), ("cuda", "cuda:1")])
def test_rank_and_device_on_each_accelerator(monkeypatch, accelerator, expected):
    device = torch.device(accelerator)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: device)
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    assert (distributed.get_process_index(), distributed.get_process_count()) == (1, 2)
    assert str(distributed.select_process_device()) == expected


def test_barrier_has_long_timeout_in_existing_process_group(monkeypatch):
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "new_group", new_group := Mock())
    distributed._create_barrier_group.__wrapped__()
    assert new_group.call_args.kwargs["backend"] == "gloo"
    assert new_group.call_args.kwargs["timeout"] >= timedelta(days=7)
