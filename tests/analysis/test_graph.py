import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emoprobe import UserError
from emoprobe.analysis import emotion_graph

LABELS = np.array(list("abcdefgh"))


def generate_noisy_layers(random, texts_per_label=60, runs=1):
    gold = np.repeat(LABELS, texts_per_label)
    shape = (runs, 2, len(gold))
    return gold, np.where(random.random(shape) < 0.7, gold, random.choice(LABELS, shape))


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(1, 3))
def test_edge_weights_match_paper_formula(seed, runs):
    gold, layers = generate_noisy_layers(np.random.default_rng(seed), 20, runs)

    def compute_confusion(predictions):
        return pd.crosstab(gold, predictions, normalize="index").reindex(
            columns=LABELS, fill_value=0
        )

    shift = (
        sum(compute_confusion(later) - compute_confusion(earlier) for earlier, later in layers)
        * 100
        / runs
    )
    expected = (shift - shift.T).stack().loc[lambda h: h >= 2 - 1e-9]
    table = emotion_graph(gold, layers).table
    assert table.set_index(["source", "target"])["weight"].to_dict() == pytest.approx(
        dict(expected)
    )
    assert (table["ci_low"] <= table["ci_high"]).all() and table["q_value"].between(0, 1).all()


def test_permuted_layers_rarely_give_supported_edge():
    random = np.random.default_rng(0)
    gold, layers = generate_noisy_layers(random, runs=2)
    layers[:, 1, :30] = "b"  # a real shift, which the swapping must erase
    graphs = [
        emotion_graph(gold, np.where(random.random(len(gold)) < 0.5, layers, layers[:, ::-1]))
        for _ in range(60)
    ]
    assert np.mean([graph.table["supported"].any() for graph in graphs]) <= 0.1
    edges = np.mean([len(graph.table) for graph in graphs])
    assert edges == pytest.approx(graphs[0].chance_edges[0], rel=0.1)


def test_synthetic_edge_is_detected_and_exported(tmp_path):
    gold, layers = generate_noisy_layers(np.random.default_rng(1))
    layers[0, 1, :25] = "b"
    graph = emotion_graph(gold, layers)
    (edge,) = graph.table[graph.table["supported"]].itertuples()
    assert (edge.source, edge.target) == ("a", "b")
    assert 20 < edge.ci_low < edge.weight < edge.ci_high < 70

    graph.write_graphml(tmp_path / "graph.graphml")
    exported = nx.read_graphml(tmp_path / "graph.graphml")
    assert exported["a"]["b"]["supported"] is True
    assert exported.number_of_edges() == len(graph.table)


@pytest.mark.parametrize("layer_count", [1, 3])
def test_identical_layers_give_no_edge(layer_count):
    graph = emotion_graph(["a", "b"], [[["b", "b"]] * layer_count])
    assert graph.table.empty and "q_value" in graph.table
    assert graph.plot().get_title()


@pytest.mark.parametrize("predictions", [[], [["a", "b"]], [[["a"], ["b"]]]])
def test_invalid_prediction_shape_raises(predictions):
    with pytest.raises(UserError, match="predictions"):
        emotion_graph(["a", "b"], predictions)
