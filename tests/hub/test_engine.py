"""The ONNX Runtime engine: its results, its selection, its cache and its pipeline."""

import json
import pickle
import shutil
from contextlib import nullcontext
from dataclasses import replace

import datasets
import factories
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from safetensors.numpy import load_file, save_file
from transformers import Pipeline

import emoprobe
from emoprobe import UserError
from emoprobe.backends.onnx_runtime import FP32, quantize_blocks
from emoprobe.hub import engine_conversion, engine_loading
from emoprobe.hub.bundled import BUNDLED, list_bundled_models
from emoprobe.hub.engine_archive import ARCHIVE_FILE, read_archive
from emoprobe.hub.engine_model import open_engine_model
from emoprobe.hub.engine_pipeline import EnginePipeline
from emoprobe.hub.loading import load_predictor
from emoprobe.scoring import score_file
from emoprobe.tasks import parse_model_spec

CORPUS = factories.build_corpus(500, seed=3)
TEXTS = [*CORPUS["text"][:20], "so mad today " * 40]
WORD_LISTS = st.lists(st.sampled_from(factories.WORDS[4:]), min_size=1, max_size=70)
PREDICT_WITHOUT_TORCH = """
import os, pickle, sys
import emoprobe
from emoprobe.run_scripts.cli import main
os.environ.pop("ORT_DISABLE_TELEMETRY")
main(["predict", "--model", sys.argv[1], "--text", "so happy", "--backend", "onnx"])
pickle.loads(pickle.dumps(emoprobe.load(sys.argv[1], device="cpu")))("so happy", max_length=4)
print(sorted({"torch", "transformers"} & sys.modules.keys()), os.environ["ORT_DISABLE_TELEMETRY"])
"""


@pytest.fixture(autouse=True)
def plain_cpu(monkeypatch, tmp_path):
    monkeypatch.setenv("EMOPROBE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(engine_loading, "has_accelerator", lambda: False)
    monkeypatch.setattr(engine_loading, "has_bf16", lambda: False)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A model with every kind of output, and its `engine.zip`."""
    directory = tmp_path_factory.mktemp("engine") / "model"
    tone = {"name": "tone", "labels": ["x", "y"], "multi_label": False, "thresholds": None}
    model = factories.build_model(
        "roberta",
        readouts=[{"name": "pleasure", "kind": "value", "low": -1, "high": 1}],
        label_sets=[tone | {"temperature": 2.0}],
        calibration_temperature=0.5,
    )
    emoprobe.export(
        emoprobe.EmotionPipeline(model=model, tokenizer=factories.build_tokenizer()), directory
    )
    emoprobe.prepare_engine(directory, list(CORPUS["text"]), [["a"]] * len(CORPUS))
    return directory


@pytest.fixture
def copied(prepared, tmp_path):
    return shutil.copytree(prepared, tmp_path / "copied")


@pytest.fixture
def conversions(copied, prepared, monkeypatch):
    """Removes the copy's archive, and records each conversion without the cost of exporting."""
    (copied / ARCHIVE_FILE).unlink()
    archive, calls = open_engine_model(prepared).find_archive(), []
    monkeypatch.setattr(
        engine_conversion, "build_graphs", lambda _: calls.append(1) or archive.graphs
    )
    return calls


@pytest.fixture(scope="module")
def int8_pipe(prepared):
    return emoprobe.load(prepared, backend="onnx-int8")


def compute_logits(pipe, texts=TEXTS):
    return pipe.predictor.predict_arrays(texts)["logits"]


def shift_bias(directory):
    weights = load_file(directory / "model.safetensors")
    weights["head.classifier.bias"] = weights["head.classifier.bias"] + 1
    save_file(weights, directory / "model.safetensors")


def set_faithful(directory, is_faithful):
    archive = open_engine_model(directory).find_archive()
    fidelity = archive.fidelity | {"is_faithful": is_faithful}
    replace(archive, fidelity=fidelity).save(directory / ARCHIVE_FILE)


def test_every_output_matches_torch(prepared):
    engine, reference = (emoprobe.load(prepared, backend=name) for name in ("auto", "torch"))
    actual, expected = (
        each.predictor.predict_arrays(TEXTS, embeddings=True) for each in (engine, reference)
    )
    assert type(engine) is EnginePipeline and list(actual) == list(expected)
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-4)


def test_half_precision_false_is_exact_on_int8_engine(prepared, int8_pipe):
    exact = compute_logits(emoprobe.load(prepared, half_precision=False))
    assert 0 < np.abs(compute_logits(int8_pipe) - exact).max() < 0.1
    predictor = int8_pipe.predictor.replace_options(half_precision=False)
    np.testing.assert_array_equal(predictor.predict_arrays(TEXTS)["logits"], exact)


@given(st.lists(WORD_LISTS.map(" ".join), min_size=2, max_size=6))
def test_int8_result_is_independent_of_batch(int8_pipe, texts):
    alone = np.concatenate([compute_logits(int8_pipe, [text]) for text in texts])
    np.testing.assert_allclose(compute_logits(int8_pipe, texts), alone, atol=1e-4)


@given(
    arrays(
        np.float32,
        array_shapes(min_dims=2, max_dims=2, max_side=70),
        elements=st.floats(-100, 100, width=32),
    )
)
def test_quantization_error_is_within_half_a_step(weight):
    values, scales = quantize_blocks(weight)
    steps = np.broadcast_to(scales[..., None], values.shape)
    restored, steps = (
        each.reshape(len(weight), -1)[:, : weight.shape[1]]
        for each in ((values - 128.0) * steps, steps)
    )
    assert (np.abs(restored - weight) <= 0.501 * steps).all()


def test_engine_imports_no_torch_and_disables_telemetry(prepared):
    lines = factories.run_python("-c", PREDICT_WITHOUT_TORCH, prepared).stdout.splitlines()
    assert (json.loads(lines[0])["status"], lines[1]) == ("ok", "[] 1")


@pytest.mark.parametrize(
    ("is_faithful", "speedup", "has_new_weights", "expected"),
    [
        (True, 2, False, "int8"),
        (False, 2, False, "fp32"),
        (True, 1, False, "fp32"),
        (True, 2, True, "fp32"),
    ],
)
def test_int8_needs_speed_and_fidelity_of_these_weights(
    copied, monkeypatch, is_faithful, speedup, has_new_weights, expected
):
    set_faithful(copied, is_faithful)
    monkeypatch.setattr(engine_loading, "get_int8_speedup", lambda: speedup)
    if has_new_weights:
        shift_bias(copied)
    assert load_predictor(copied).backend.precision == expected


def test_int8_speedup_is_measured_once_per_processor():
    read_or_measure = engine_loading.get_int8_speedup.__wrapped__
    assert read_or_measure() == read_or_measure() > 0


@pytest.mark.parametrize(
    ("changed_count", "change", "gold", "expected"),
    [
        (3, -0.02, "a", True),
        (4, -0.02, "a", False),  # accuracy
        (10, -0.02, "b", True),
        (11, -0.02, "b", False),  # labels
        (20, 0.2, "a", False),  # probabilities
    ],
)
def test_each_fidelity_limit_applies(changed_count, change, gold, expected):
    spec = parse_model_spec({"id2label": {0: "a", 1: "b"}})
    exact = np.tile([0.01, 0], (1000, 1))
    quantized = exact.copy()
    quantized[:changed_count, 0] += change
    outputs = {"logits": exact}, {"logits": quantized}
    fidelity = engine_conversion.compute_fidelity(spec, *outputs, [[gold]] * 1000)
    assert fidelity["is_faithful"] == expected


def test_auto_converts_only_for_large_job_and_caches(copied, conversions):
    assert hasattr(load_predictor(copied, text_count=1).backend, "model")
    assert conversions == []
    for text_count in (10**9, 1):
        assert load_predictor(copied, text_count=text_count).backend.precision == "fp32"
    assert conversions == [1]


def test_corrupt_or_unwritable_cache_is_harmless(copied, conversions, tmp_path, monkeypatch):
    expected = emoprobe.load(copied, backend="onnx")(TEXTS)
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(path.read_bytes()[:100] + bytes(50) + path.read_bytes()[150:])
    assert emoprobe.load(copied, backend="onnx")(TEXTS) == expected
    monkeypatch.setenv("EMOPROBE_CACHE", str(path / "under-a-file"))
    assert emoprobe.load(copied, backend="onnx")(TEXTS) == expected
    assert conversions == [1, 1, 1]


def test_archive_of_other_config_is_ignored(copied):
    config = json.loads((copied / "config.json").read_text())
    (copied / "config.json").write_text(json.dumps(config | {"calibration_temperature": 3}))
    assert type(emoprobe.load(copied)) is emoprobe.EmotionPipeline


def test_results_follow_edits_of_torch_model(prepared):
    pipe = emoprobe.load(prepared, top_k=1)
    earlier_predictor = pipe.predictor
    pipe.model.head.classifier.bias.data[2] += 100
    results = [pipe(TEXTS[0]), next(earlier_predictor.predict(TEXTS))]
    results.append(pickle.loads(pickle.dumps(pipe))(TEXTS[0]))
    assert [result["scores"] for result in results] == [{"c": 1.0}] * 3


def test_engine_pipeline_stands_for_torch_pipeline(prepared, tmp_path):
    pipe = emoprobe.load(prepared)
    assert isinstance(pipe, emoprobe.EmotionPipeline) and isinstance(pipe, Pipeline)
    assert pipe("so happy " + "mad " * 9, max_length=4) == pipe("so happy")
    pipe.save_pretrained(tmp_path / "saved")
    saved = emoprobe.load(tmp_path / "saved")
    np.testing.assert_allclose(compute_logits(saved), compute_logits(pipe), atol=1e-4)


def test_pickle_holds_name_and_loads_once_per_process(prepared):
    pipe = emoprobe.load(prepared, label_set="tone")
    content = pickle.dumps(pipe)
    first, second = pickle.loads(content), pickle.loads(content)
    assert first(TEXTS) == pipe(TEXTS) and len(content) < 1000
    assert first.predictor.backend.target is second.predictor.backend.target
    assert list(pickle.loads(pickle.dumps(pipe.predictor)).predict(TEXTS)) == pipe(TEXTS)


def test_datasets_map_runs_in_workers_and_reuses_its_cache(prepared, tmp_path):
    datasets.Dataset.from_dict({"text": TEXTS}).save_to_disk(tmp_path / "texts")

    def add_scores(pipe):
        return datasets.load_from_disk(tmp_path / "texts").map(
            lambda batch: {"score": [result["score"] for result in pipe(batch["text"])]},
            batched=True,
            num_proc=2,
        )

    first, second = (add_scores(emoprobe.load(prepared)) for _ in range(2))
    expected = [result["score"] for result in emoprobe.load(prepared)(TEXTS)]
    assert list(first["score"]) == pytest.approx(expected, abs=1e-5)
    assert first.cache_files == second.cache_files


def test_replaced_weights_change_pickle_and_fail_earlier_pipeline(copied):
    pipe = emoprobe.load(copied)
    content = pickle.dumps(pipe)
    shift_bias(copied)
    assert pickle.dumps(emoprobe.load(copied)) != content  # `datasets.map` keys its cache on it
    with pytest.raises(UserError, match="not the model that was pickled"):
        pickle.loads(content)
    with pytest.raises(UserError, match="have changed"):
        pipe.model.eval()


def test_fingerprint_covers_precision_and_tokenizer(copied):
    def compute_fingerprint(backend):
        return emoprobe.load(copied, backend=backend).predictor.backend.compute_fingerprint()

    fingerprints = {compute_fingerprint("onnx-int8"), compute_fingerprint("torch")}
    files = open_engine_model(copied)
    fingerprints.add(
        files.build_predictor(files.find_archive(), FP32).backend.compute_fingerprint()
    )
    path = copied / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model_max_length": 8}))
    assert len(fingerprints | {compute_fingerprint("onnx-int8")}) == 4


def test_loaded_engine_scores_a_file_after_its_directory_is_deleted(copied, tmp_path):
    pipe = emoprobe.load(copied, backend="onnx")
    shutil.rmtree(copied)
    CORPUS.head(3).to_csv(tmp_path / "in.csv", index=False)
    assert score_file(tmp_path / "in.csv", tmp_path / "out.csv", pipe).statuses == {"ok": 3}


def test_prepare_engine_refuses_bundled_name():
    with pytest.raises(UserError, match="local model directory"):
        emoprobe.prepare_engine("emotion-small")


def test_auto_uses_torch_on_gpu_and_for_bulk_bf16(prepared, monkeypatch):
    monkeypatch.setattr(engine_loading, "has_bf16", lambda: True)
    monkeypatch.setattr(engine_loading, "get_int8_speedup", lambda: 1)
    assert not hasattr(load_predictor(prepared, text_count=1).backend, "model")
    assert hasattr(load_predictor(prepared, text_count=10**9).backend, "model")
    assert hasattr(load_predictor(emoprobe.load(prepared), text_count=10**9).backend, "model")
    backend = emoprobe.load(prepared, device="meta").predictor.backend
    assert backend.model.device.type == "meta" and backend.runs_in_background
    monkeypatch.setattr(engine_loading, "has_accelerator", lambda: True)
    assert type(emoprobe.load(prepared)) is emoprobe.EmotionPipeline


def test_torch_backend_moves_inputs_to_model_device(prepared, monkeypatch):
    pipe, devices = emoprobe.load(prepared, device="meta"), []

    def record_devices(**inputs):
        devices.extend(values.device.type for values in inputs.values())
        raise InterruptedError  # a meta tensor has no values to compute with

    monkeypatch.setattr("torch.autocast", lambda *_, **__: nullcontext())  # meta has none
    monkeypatch.setattr(pipe.model, "forward", record_devices)
    with pytest.raises(InterruptedError):
        pipe(TEXTS[0])
    assert devices == ["meta", "meta"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend": "fast"}, "backend must be one of"),
        ({"backend": "onnx", "device": "cuda"}, "runs on the CPU"),
        ({"backend": "onnx", "dtype": "float16"}, "does not take dtype"),
    ],
)
def test_invalid_backend_option_raises(prepared, options, message):
    with pytest.raises(UserError, match=message):
        emoprobe.load(prepared, **options)


def test_nbsvm_uses_torch_and_refuses_engine(nbsvm):
    assert hasattr(load_predictor(nbsvm, text_count=10**9).backend, "model")
    with pytest.raises(UserError, match="fp32 probing model"):
        emoprobe.load(nbsvm, backend="onnx")


@pytest.mark.parametrize("name", list_bundled_models())
def test_bundled_archive_matches_its_model(name):
    model = open_engine_model(name)
    archive = read_archive(BUNDLED / name / ARCHIVE_FILE, model.graph_key)
    assert archive, f"Run `store_engine` of recipes/bundle.py for {name}."
    assert not archive.fidelity or archive.fidelity["weights_digest"] == model.weights_digest
    assert not any(b"site-packages" in graph.content for graph in archive.graphs.values())
