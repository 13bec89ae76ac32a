import inspect
import itertools
import json
import shutil

import datasets
import factories
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForSequenceClassification, pipeline
from transformers.pipelines.pt_utils import KeyDataset

import emoprobe
from emoprobe import EmotionPipeline, UserError, pipelines, registration
from emoprobe.backends import pytorch
from emoprobe.hub import bundled
from emoprobe.hub.delta import save_full_weights
from emoprobe.inference.batching import create_batches

TEXTS = ["so happy today", "i was very scared at work today", "it felt gross"]
LABELS = ["Joy", "fear", "disgust"]


def get_scores(result):
    return np.array(list(result["scores"].values()))


@pytest.fixture
def batches(pipe):
    """The shape of each batch that reaches the model."""
    seen = []
    hook = pipe.model.register_forward_pre_hook(
        lambda _, __, inputs: seen.append(inputs["input_ids"].shape), with_kwargs=True
    )
    yield seen
    hook.remove()


def test_string_input_returns_one_result(pipe):
    result = pipe(TEXTS[0])
    assert list(result) == ["status", "label", "score", "scores"]
    assert (result["status"], result["label"]) == ("ok", "Joy")
    assert result["score"] == max(result["scores"].values())
    assert list(result["scores"]) == sorted(factories.CUES)
    assert get_scores(result).sum() == pytest.approx(1)
    assert json.loads(json.dumps(result)) == result


@pytest.mark.parametrize(
    "container",
    [
        list,
        tuple,
        np.array,
        lambda texts: pd.Series(["x", *texts], index=[0, 9, 4, 7])[lambda s: s != "x"],
        lambda texts: datasets.Dataset.from_dict({"text": texts})["text"],
    ],
)
def test_collection_input_returns_ordered_list(pipe, container):
    results = pipe(container(TEXTS))
    assert isinstance(results, list)
    assert [result["label"] for result in results] == LABELS


def test_pipeline_returns_empty_list_for_empty_input(pipe):
    assert pipe([]) == list(pipe(iter([]))) == []


def test_generator_input_is_streamed(pipe):
    endless = (text for text in itertools.cycle(TEXTS))
    assert [result["label"] for result in itertools.islice(pipe(endless), 6)] == LABELS * 2


@given(
    st.lists(st.lists(st.sampled_from(factories.WORDS[4:]), max_size=90).map(" ".join), max_size=6)
)
def test_result_is_independent_of_batch(pipe, texts):
    for together, text in zip(pipe(texts), texts, strict=True):
        alone = pipe(text)
        assert together["status"] == alone["status"]
        assert together["scores"] == (alone["scores"] and pytest.approx(alone["scores"], abs=1e-4))


@given(st.lists(st.integers(1, 300)), st.integers(300, 2000))
def test_batches_cover_each_text_once_within_token_budget(lengths, budget):
    batches = list(create_batches(np.array(lengths), budget))
    assert sorted(itertools.chain(*batches)) == list(range(len(lengths)))
    assert all(len(batch) * max(lengths[i] for i in batch) <= budget for batch in batches)


@pytest.mark.parametrize(
    "value",
    [None, float("nan"), pd.NA, pd.NaT, pa.scalar(None, pa.string()), "", " \t\n", "\x00\u200b"],
)
def test_missing_text_has_empty_status_and_all_keys(pipe, value):
    expected = {"status": "empty", "label": None, "score": None, "scores": None}
    assert pipe(value) == pipe([value, "happy"])[0] == expected


@pytest.mark.parametrize("value", ["happy \ud83d", "so\x00happy", 7, 2.5, "nan", b"happy", "😀"])
def test_unusual_scalar_is_scored(pipe, value):
    assert pipe([value])[0]["status"] == "ok"


@pytest.mark.parametrize(
    "value",
    [
        factories.build_corpus(2),
        {"text": ["happy"]},
        {"text": "a", "text_pair": "b"},
        [["happy", "day"]],
    ],
)
def test_table_input_raises(pipe, value):
    with pytest.raises(UserError):
        pipe(value)


def test_long_text_is_not_truncated(pipe, batches):
    opening = "it was that day " * 500
    assert pipe(opening + "happy " * 1000)["scores"] != pipe(opening + "mad " * 1000)["scores"]
    assert sum(rows * width for rows, width in batches) > 6000


def test_windows_are_weighted_by_length(pipe):
    first, second = "so " + "happy " * 57 + "!", "I was " + "mad " * 6
    parts = pipe.predictor.predict_arrays([first, second, f"{first} {second}"])["logits"]
    np.testing.assert_allclose(parts[2], (61 * parts[0] + 10 * parts[1]) / 71, atol=1e-4)


def test_overlong_text_is_not_passed_to_model(pipe, batches):
    assert pipe("a" * 1_000_001)["status"] == "too_long"
    assert batches == []


def test_repeated_text_is_scored_once(pipe, batches):
    results = pipe(TEXTS * 1000)
    assert sum(rows for rows, _ in batches) == 3
    assert results[0] == results[-3] and results[0]["scores"] is not results[-3]["scores"]


def test_english_model_rejects_other_languages_by_default(pipe):
    text = "Estoy muy triste porque perdí mi trabajo esta semana"
    assert pipe(text)["status"] == "not_english"
    assert pipe(text, any_language=True)["status"] == "ok"


def test_embeddings_option_returns_model_vectors(pipe):
    result, empty = pipe([TEXTS[0], None], embeddings=True)
    inputs = pipe.tokenizer(TEXTS[0], return_tensors="pt")
    with torch.no_grad():
        expected = pipe.model(**inputs, output_embeddings=True)
    np.testing.assert_allclose(result["embeddings"]["g"], expected.g[0], atol=1e-4)
    np.testing.assert_allclose(result["embeddings"]["e0"], expected.e0[0], atol=1e-4)
    assert [len(layer) for layer in result["embeddings"]["layers"]] == [512, 256]
    assert empty["embeddings"] is None


def test_multi_label_results_use_config_thresholds(multi_label):
    pipe = emoprobe.load(multi_label)
    assert list(pipe("it was")) == ["status", "labels", "scores"]
    pipe.model.config.thresholds = dict.fromkeys(pipe.labels, 1.0)
    assert pipe("so happy")["labels"] == []
    pipe.model.config.thresholds["trust"] = 0.0
    assert pipe("so happy")["labels"] == ["trust"]


def test_emotion_task_matches_stock_pipeline(trained, pipe):
    emotion_pipe = pipeline("emotion-analysis", model=str(trained), batch_size=2)
    stock = pipeline("text-classification", model=str(trained))
    assert type(emotion_pipe) is type(pipe)
    for text in TEXTS:
        assert stock(text) == [
            {key: pytest.approx(emotion_pipe(text)[key]) for key in ("label", "score")}
        ]


def test_stock_classifier_is_supported():
    model = AutoModelForSequenceClassification.from_config(
        factories.build_encoder("roberta").config
    ).train()
    pipe = EmotionPipeline(model=model, tokenizer=factories.build_tokenizer())
    assert pipe("happy " * 200) == pipe("happy " * 200)  # dropout is off
    with pytest.raises(UserError, match="probing"):
        pipe("happy", embeddings=True)


def test_half_precision_is_used_on_supported_hardware(pipe, monkeypatch):
    exact = get_scores(pipe(TEXTS[0]))
    monkeypatch.setattr(pytorch, "get_fastest_dtype", lambda _: torch.bfloat16)
    monkeypatch.setattr(pytorch, "MIN_WIDTH_FOR_HALF_PRECISION", 1)
    assert 0 < np.abs(get_scores(pipe(TEXTS[0])) - exact).max() < 0.05
    np.testing.assert_array_equal(get_scores(pipe(TEXTS[0], half_precision=False)), exact)


def test_predict_arrays_respects_half_precision_option(pipe, monkeypatch):
    exact = pipe.predictor.predict_arrays(TEXTS)["logits"]
    monkeypatch.setattr(pytorch, "get_fastest_dtype", lambda _: torch.bfloat16)
    monkeypatch.setattr(pytorch, "MIN_WIDTH_FOR_HALF_PRECISION", 1)
    full = EmotionPipeline(model=pipe.model, tokenizer=pipe.tokenizer, half_precision=False)
    np.testing.assert_array_equal(full.predictor.predict_arrays(TEXTS)["logits"], exact)
    assert not np.array_equal(pipe.predictor.predict_arrays(TEXTS)["logits"], exact)


def test_dict_input_matches_string_input(pipe):
    assert pipe({"text": TEXTS[0]}) == pipe(TEXTS[0])
    assert pipe([{"text": text} for text in TEXTS]) == pipe(TEXTS)


def test_key_dataset_is_streamed(pipe, batches):
    results = pipe(KeyDataset(datasets.Dataset.from_dict({"text": TEXTS}), "text"))
    assert (len(results), batches) == (3, [])
    assert [result["label"] for result in results] == LABELS


def test_truncation_scores_only_first_tokens(pipe, trained):
    text = "so happy today " + "mad " * 200
    assert pipe(text, truncation=True, max_length=5, padding=True) == pipe("so happy today")
    assert pipe(text, truncation=True) == pipe("so happy today " + "mad " * 57)
    truncating = emoprobe.load(trained, max_length=5)
    assert truncating(text) == pipe("so happy today")
    assert truncating(text, truncation=False) == pipe(text)


def test_predictor_options_apply_to_constructor_and_call(pipe, trained):
    options = {"top_k": 2, "by": "sentence", "explain": True, "missing": ["skip"]}
    configured = pipeline("emotion-analysis", str(trained), **options)
    result, skipped = configured([TEXTS[0], "skip"])
    assert [result, skipped] == pipe([TEXTS[0], "skip"], **options)
    assert (len(result["scores"]), len(result["sentences"])) == (2, 1) and result["evidence"]
    assert skipped["status"] == "non_answer"
    assert len(configured(TEXTS[0], top_k=None)["scores"]) == 10


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"function_to_apply": "none"}, UserError),
        ({"truncation": "only_second"}, UserError),
        ({"max_length": 2}, UserError),
        ({"topk": 2}, TypeError),
    ],
)
def test_unsupported_option_raises(pipe, trained, options, error):
    with pytest.raises(error, match=min(options)):
        pipe("happy", **options)
    with pytest.raises(error, match=min(options)):
        emoprobe.load(trained, **options)("happy")


def test_matching_function_to_apply_is_accepted(pipe):
    assert pipe("happy", function_to_apply="softmax") == pipe("happy")


def test_explicit_dtype_disables_half_precision(pipe, trained):
    assert pipe.predictor.half_precision
    assert not emoprobe.load(trained, dtype=torch.float32).predictor.half_precision
    assert not pipeline("emotion-analysis", str(trained), dtype="float32").predictor.half_precision


def test_string_device_is_used_in_process_group(monkeypatch):
    monkeypatch.setattr(pipelines, "_is_in_process_group", lambda: True)
    monkeypatch.setattr("transformers.pipelines.base._is_torch_distributed_initialized", lambda: 1)
    model, tokenizer = factories.build_model(), factories.build_tokenizer()
    assert EmotionPipeline(model=model, tokenizer=tokenizer, device=0).device == model.device
    pipe = EmotionPipeline(model=model, tokenizer=tokenizer, device="meta")
    assert pipe.device.type == model.device.type == "meta"


def test_transformers_pipeline_resolves_bundled_models(hub, trained, monkeypatch, tmp_path):
    directory = shutil.copytree(trained, tmp_path / "tiny", ignore=shutil.ignore_patterns("model*"))
    save_full_weights(emoprobe.load(trained).model, directory)
    monkeypatch.setattr(bundled, "BUNDLED", tmp_path)
    monkeypatch.setattr(registration, "DEFAULT_MODEL", directory)
    expected = emoprobe.load("tiny")(TEXTS)
    assert pipeline("emotion-analysis")(TEXTS) == pipeline(model="tiny")(TEXTS) == expected
    half = pipeline("emotion-analysis", model="tiny", dtype="bfloat16", trust_remote_code=True)
    assert (type(half), half.model.dtype) == (EmotionPipeline, torch.bfloat16)
    assert "revision" in inspect.signature(pipeline).parameters


def test_saved_pipeline_loads_without_remote_code(pipe, tmp_path):
    pipe.save_pretrained(tmp_path)
    assert "custom_pipelines" not in (tmp_path / "config.json").read_text()
    assert pipeline("emotion-analysis", model=str(tmp_path))(TEXTS[0]) == pipe(TEXTS[0])
