import factories
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForSequenceClassification, Trainer, TrainingArguments

from emoprobe import ProbingConfig
from emoprobe.modeling_probing import ProbingHead
from emoprobe.training.strategies.finetune import skip_unused_tokens

TEXTS = ["so happy", "i was very scared at work after that day with my friend"]
POOLED = [(name, pooling) for name in factories.ARCHITECTURES for pooling in ("cls", "mean")]
POOLED += [(name, "pooler") for name in ("bert", "roberta", "mpnet")]


def encode(texts):
    return factories.build_tokenizer()(texts, padding=True, return_tensors="pt")


@pytest.mark.parametrize(("architecture", "pooling"), POOLED)
def test_padding_does_not_change_logits(architecture, pooling):
    model = factories.build_model(architecture, pooling=pooling)
    padded, alone = model(**encode(TEXTS)).logits, model(**encode(TEXTS[:1])).logits
    torch.testing.assert_close(padded[:1], alone)
    unmasked = model(encode(TEXTS)["input_ids"]).logits
    assert not torch.equal(unmasked[:1], alone)


@pytest.mark.parametrize(("architecture", "pooling"), POOLED)
def test_skipping_unused_tokens_preserves_logits_and_gradients(architecture, pooling):
    def run_step():
        model.zero_grad()
        output = model(**encode(TEXTS), labels=torch.tensor([0, 1]))
        output.loss.backward()
        return output.logits, {name: weight.grad for name, weight in model.named_parameters()}

    model = factories.build_model(architecture, pooling=pooling)
    expected = run_step()
    skip_unused_tokens(model)
    torch.testing.assert_close(run_step(), expected)
    skips = architecture in ("bert", "roberta") and pooling != "mean"
    assert (model.encoder(**encode(TEXTS)).last_hidden_state.shape[1] == 1) == skips


@pytest.mark.parametrize(("architecture", "pooling"), POOLED)
def test_save_and_load_preserves_logits(architecture, pooling, tmp_path):
    model = factories.build_model(architecture, pooling=pooling, calibration_temperature=1.7)
    model.save_pretrained(tmp_path)
    loaded = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    torch.testing.assert_close(loaded(**encode(TEXTS)).logits, model(**encode(TEXTS)).logits)


@pytest.mark.parametrize(("architecture", "pooling"), POOLED)
def test_every_parameter_gets_gradient(architecture, pooling):
    model = factories.build_model(architecture, pooling=pooling)
    model(**encode(TEXTS), labels=torch.tensor([0, 1])).loss.backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None] == []


@pytest.mark.parametrize("architecture", factories.ARCHITECTURES)
def test_e0_equals_encoder_output(architecture):
    expected = factories.build_encoder(architecture).eval()(**encode(TEXTS)).last_hidden_state[:, 0]
    model = factories.build_model(architecture, pooling="cls")
    torch.testing.assert_close(model(**encode(TEXTS), output_embeddings=True).e0, expected)


@given(st.integers(1, 5), st.lists(st.integers(1, 9), min_size=1, max_size=4))
def test_batched_chains_match_loop_over_heads(heads, widths):
    torch.manual_seed(0)
    encoder = {"model_type": "bert", "hidden_size": 12}
    head = ProbingHead(ProbingConfig(encoder, num_heads=heads, widths=widths)).double()
    for weight in head.probes.parameters():
        torch.nn.init.normal_(weight)
    e0 = torch.randn(3, 12).double()
    output, chains = head(e0, output_embeddings=True), [e0] * heads
    for probe, layer in zip(head.probes, output["layers"], strict=True):
        chains = [chains[k] @ probe.weight[k].T + probe.bias[k] for k in range(heads)]
        torch.testing.assert_close(layer, torch.cat(chains, dim=1))
    torch.testing.assert_close(output["g"], torch.layer_norm(layer, layer.shape[1:]))


@pytest.mark.parametrize("settings", [{"num_heads": 0}, {"widths": ()}])
def test_baseline_classifies_e0_directly(settings):
    model = factories.build_model(**settings)
    output = model(**encode(TEXTS), output_embeddings=True)
    assert output.layers == ()
    torch.testing.assert_close(output.logits, model.head.classifier(output.e0))


def test_embeddings_require_output_embeddings():
    model = factories.build_model()
    assert list(model(**encode(TEXTS))) == ["logits"]
    assert len(model(**encode(TEXTS), return_dict=False)) == 1
    output = model(**encode(TEXTS), output_embeddings=True, output_hidden_states=True)
    assert [layer.shape[1] for layer in output.layers] == [24, 12]
    assert len(output.hidden_states) == 2


def test_multi_label_loss_depends_on_config_not_dtype():
    labels = torch.tensor([[1, 0, 1], [0, 0, 0]])
    output = factories.build_model(problem_type="multi_label_classification")(
        **encode(TEXTS), labels=labels
    )
    expected = torch.nn.functional.binary_cross_entropy(output.logits.sigmoid(), labels.float())
    torch.testing.assert_close(output.loss, expected)


@pytest.mark.parametrize("architecture", ["distilbert", "modernbert"])
def test_pooler_pooling_without_pooler_raises(architecture):
    with pytest.raises(ValueError, match="has no pooler"):
        factories.build_model(architecture, pooling="pooler")


def test_gradient_accumulation_scales_loss(tmp_path):
    row = {"input_ids": [0, 5, 2], "labels": 1}

    def compute_first_loss(batch, accumulation):
        arguments = TrainingArguments(
            tmp_path,
            per_device_train_batch_size=batch,
            gradient_accumulation_steps=accumulation,
            max_steps=1,
            use_cpu=True,
        )
        trainer = Trainer(factories.build_model("modernbert"), arguments, train_dataset=[row] * 4)
        return trainer.train().training_loss

    assert compute_first_loss(1, 4) == pytest.approx(compute_first_loss(4, 1), rel=1e-4)


@pytest.mark.parametrize(
    "settings",
    [{"pooling": "max"}, {"num_heads": -1}, {"widths": [0]}, {"calibration_temperature": 0}],
)
def test_invalid_config_raises(settings):
    with pytest.raises(ValueError, match="must be"):
        ProbingConfig(**settings)
