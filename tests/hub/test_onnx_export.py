import sys

import factories
import numpy as np
import onnxruntime
import pytest

import emoprobe


def test_onnx_outputs_match_torch(command, with_readouts, tmp_path):
    command("export", with_readouts, tmp_path / "out", "--onnx")
    pipe, texts = emoprobe.load(with_readouts), list(factories.build_corpus(9)["text"])
    session = onnxruntime.InferenceSession(tmp_path / "out/model.onnx")
    for batch in (texts, texts[:1]):
        inputs = dict(pipe.tokenizer(batch, padding=True, return_tensors="np"))
        for name, expected in pipe.predictor.predict_arrays(batch).items():
            np.testing.assert_allclose(session.run([name], inputs)[0], expected, 1e-3, 1e-3)
    assert sys.prefix.encode() not in (tmp_path / "out/model.onnx").read_bytes()


@pytest.mark.parametrize("architecture", factories.ARCHITECTURES[1:])
def test_onnx_export_supports_each_architecture(architecture, tmp_path):
    pipe = emoprobe.EmotionPipeline(
        model=factories.build_model(architecture), tokenizer=factories.build_tokenizer()
    )
    emoprobe.export(pipe, tmp_path / "out", onnx=True)
    session = onnxruntime.InferenceSession(tmp_path / "out/model.onnx")
    assert [output.name for output in session.get_outputs()] == ["logits"]


def test_nbsvm_onnx_export_raises_and_writes_nothing(command, nbsvm, tmp_path):
    assert "Only a probing" in command("export", nbsvm, tmp_path / "out", "--onnx", status=2).err
    assert not any(tmp_path.iterdir())
