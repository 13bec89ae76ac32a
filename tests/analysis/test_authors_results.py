"""The analyses, on the intermediate results that Guo & Choi released."""

import pandas as pd
import pytest

from emoprobe.analysis import emotion_graph, emotion_wheel, pad_space
from emoprobe.analysis.norms import load_paper_norms


@pytest.fixture(scope="module")
def released(corpora):
    return lambda name, **options: pd.read_csv(corpora / f"guo-choi-2021/{name}.csv", **options)


@pytest.fixture(scope="module")
def runs(released):
    return [released(f"embeddings-run{run}", index_col=0) for run in (1, 2, 3)]


def assert_same_rows(table, expected, keys):
    table, expected = (
        t[expected.columns].sort_values(keys, ignore_index=True) for t in (table, expected)
    )
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=0.00501, rtol=0)


def test_graph_reproduces_38_published_edges(released):
    predictions, expected = released("layer-predictions"), released("expected-graph")
    layers = [[predictions[f"run{run}_layer{layer}"] for layer in range(4)] for run in (1, 2, 3)]
    graph = emotion_graph(predictions["gold"], layers)
    assert len(expected) == 38
    assert_same_rows(graph.table, expected, ["from_layer", "source", "target"])
    assert sum(graph.chance_edges[1:]) == pytest.approx(15, abs=1)


def test_wheel_reproduces_24_published_rows(released, runs):
    expected = released("expected-wheel")
    assert len(expected) == 24
    assert_same_rows(emotion_wheel(sum(runs) / 3).table, expected, ["emotion"])


def test_wheel_has_14_pairs_stable_across_runs(runs):
    assert (emotion_wheel(runs).table["stability"] == 1).sum() == 14


@pytest.mark.parametrize("method", ["gaussian-process", "perceptron"])
def test_pad_reports_held_out_errors(runs, method):
    pad = pad_space(runs[0], load_paper_norms(), method)
    assert list(pad.mean_predictor_mse) == pytest.approx([0.355, 0.104, 0.122], abs=0.001)
    assert 0.06 < pad.held_out_mse.mean() < 0.12
    assert (pad.table["source"] == "predicted").sum() == 10


def test_pad_predicts_negative_pleasure_for_devastated(runs):
    row = pad_space(runs).table.set_index("emotion").loc["devastated"]
    assert row["source"] == "predicted"
    assert row["pleasure_low"] < row["pleasure"] < min(-0.2, row["pleasure_high"])
