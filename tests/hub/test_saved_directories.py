"""Directories saved by earlier releases load with unchanged outputs."""

import json
from pathlib import Path

import pytest

import emoprobe

SAVED = Path(__file__).parent.parent / "saved"
EXPECTED = json.loads((SAVED / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_format_1_outputs_are_unchanged(name):
    pipe = emoprobe.load(SAVED / name)
    for text, expected in EXPECTED[name].items():
        result = pipe(text)
        assert result.keys() == expected.keys()
        for key, value in expected.items():
            assert result[key] == (pytest.approx(value, abs=1e-4) if "score" in key else value)


def test_format_1_analysis_artifacts_load(command, tmp_path):
    command("analyze", SAVED / "format-1/probing", "-o", tmp_path)
    assert {"graph.csv", "wheel.csv", "pad.csv"} <= {path.name for path in tmp_path.iterdir()}
