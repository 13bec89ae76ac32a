import pickle
from contextlib import nullcontext

import pytest
import torch

from emoprobe.backends import onednn
from emoprobe.backends.onednn import PrepackedLinearMode, supports_prepacking

pytestmark = pytest.mark.skipif(
    not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="needs oneDNN on x86"
)


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return torch.nn.Linear(256, 320)


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (3, 17), (40,)])
def test_prepacked_linear_matches_torch(layer, shape, autocast):
    assert supports_prepacking(torch.device("cpu"))
    inputs = torch.randn(*shape, 512)[..., ::2]
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=autocast):
        expected = layer(inputs)
        with PrepackedLinearMode():
            actual = layer(inputs)
    torch.testing.assert_close(actual, expected, atol=2e-2 if autocast else 1e-5, rtol=0)


@pytest.mark.parametrize(
    "edit", [lambda weight: weight[5].add_(1), lambda weight: weight.data.add_(1)]
)
def test_packed_weight_is_cached_until_modified(layer, edit):
    mode, inputs = PrepackedLinearMode(), torch.randn(4, 256)

    @torch.no_grad()
    def get_packed_weight():
        with mode:
            actual = layer(inputs)
        torch.testing.assert_close(actual, layer(inputs), atol=1e-4, rtol=0)
        return mode._packed[layer.weight]

    first = get_packed_weight()
    assert get_packed_weight() is first
    with torch.no_grad():
        edit(layer.weight)
    assert get_packed_weight() is not first
    assert not pickle.loads(pickle.dumps(mode))._packed


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("trained", [(), ("bias",), ("weight", "bias")])
def test_prepacked_gradients_match_torch(layer, trained, autocast):
    for name, values in layer.named_parameters():
        values.requires_grad_(name in trained)
    inputs, slope = torch.randn(3, 17, 256, requires_grad=True), torch.randn(17, 3, 320)

    def compute_gradients(mode):
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast), mode:
            loss = (layer(inputs).transpose(0, 1) * slope).sum()
        return torch.autograd.grad(loss, [inputs, *(getattr(layer, name) for name in trained)])

    actual, expected = (
        compute_gradients(packed := PrepackedLinearMode()),
        compute_gradients(nullcontext()),
    )
    can_run = not autocast or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    assert bool(packed._packed) == (can_run and not trained)
    torch.testing.assert_close(actual, expected, atol=2e-2 if autocast else 1e-5, rtol=0)


@pytest.mark.parametrize("operator", [lambda weight: weight, lambda inputs, *_: inputs * 0])
def test_changed_private_operator_disables_prepacking(monkeypatch, operator):
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", operator)
    assert not onednn._check_private_operators.__wrapped__()
