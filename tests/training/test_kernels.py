import factories
import pytest
import torch
from safetensors.torch import load_file

from emoprobe.backends import onednn
from emoprobe.training import kernels, train
from emoprobe.training.trainer import build_training_arguments

pytestmark = pytest.mark.skipif(
    not onednn.supports_prepacking(torch.device("cpu")), reason="needs oneDNN on x86"
)


@pytest.fixture
def fine_tune(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(onednn, "MIN_WIDTH", 32)  # the test encoder's hidden size
    monkeypatch.setattr(kernels, "has_avx512", lambda: True)

    def fine_tune(name, **settings):
        common = {"encoder": encoder, "use_cpu": True, "learning_rate": 0.1, "optim": "sgd"}
        train(
            factories.build_corpus(60),
            tmp_path / name,
            **factories.FAST_SETTINGS | common | settings,
        )
        return load_file(tmp_path / name / "model.safetensors")

    return fine_tune


@pytest.mark.parametrize("architecture", factories.ARCHITECTURES)
def test_lora_training_is_unchanged_by_prepacking(fine_tune, architecture, tmp_path, monkeypatch):
    encoder = factories.save_encoder(tmp_path / "encoder", architecture)
    backward, calls = onednn._FrozenLinear.backward, []
    monkeypatch.setattr(
        onednn._FrozenLinear, "backward", lambda *arguments: calls.append(1) or backward(*arguments)
    )
    packed = fine_tune("packed", encoder=encoder)
    assert calls
    monkeypatch.setattr(kernels, "supports_prepacking", lambda _: False)
    torch.testing.assert_close(packed, fine_tune("plain", encoder=encoder), atol=1e-5, rtol=0)


def test_activation_checkpointing_matches_plain_training_in_bf16(fine_tune):
    checkpointed = fine_tune("checkpointed", bf16=True, activation_checkpointing=True)
    torch.testing.assert_close(checkpointed, fine_tune("plain", bf16=True), atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("bf16", "tokens", "fused"), [(True, 128, False), (True, 129, True), (False, 20, True)]
)
def test_fused_attention_is_disabled_only_for_short_bf16_batches(tmp_path, bf16, tokens, fused):
    selector = kernels.KernelSelector(
        build_training_arguments(tmp_path, use_cpu=True, bf16=bf16), uses_lora=True
    )
    with selector.select_kernels({"input_ids": torch.zeros(2, tokens)}):
        vectors = torch.randn(2, 2, tokens, 8, requires_grad=True)
        attended = torch.nn.functional.scaled_dot_product_attention(vectors, vectors, vectors)
    assert ("Flash" in attended.grad_fn.name()) == fused
