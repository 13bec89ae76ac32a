from functools import partial

import factories
import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from emoprobe.analysis.artifacts import AnalysisArtifacts, compute_artifacts
from emoprobe.data.corpus import load_corpus
from emoprobe.hub.disclosure import merge_small_partitions
from emoprobe.utils.partitions import compute_partition_means


def test_partition_means_average_to_label_embedding(pipe):
    corpus = load_corpus(factories.build_corpus(100), valid=factories.build_corpus(213, seed=1))
    inputs = compute_artifacts(
        pipe.model.config,
        pipe.label_set,
        partial(pipe.predictor.predict_arrays, embeddings=True),
        corpus,
        {},
    )
    g = pd.DataFrame(pipe.predictor.predict_arrays(corpus.valid.texts, embeddings=True)["g"])
    expected = g.groupby(np.ravel(corpus.valid.labels)).mean()
    np.testing.assert_allclose(inputs.embeddings.groupby(level=0).mean(), expected, atol=1e-5)
    assert len(inputs.embeddings) == 40  # 21 or 22 texts per label, and at least 5 per row
    assert [
        (layer == inputs.predictions["gold"]).mean() > 0.8
        for layer in inputs.get_layer_predictions()
    ] == [True] * 3


def count_mixed_texts(embeddings):
    """With one-hot text vectors, count the texts that each row weights above the label's mean."""
    means = embeddings.groupby(level=0).transform("mean")
    is_only_row = ~embeddings.index.duplicated(keep=False)[:, None]
    return (embeddings > np.where(is_only_row, 0, means) + 1e-6).sum(axis=1)


def test_every_vector_averages_five_distinct_texts(pipe):
    labels = ["many"] * 23 + ["few"] * 2 + ["rare"] + ["repeated"] * 9
    texts = [f"valid {index}" for index in range(26)] + ["same"] * 9
    valid = pd.DataFrame({"text": texts, "label": labels})
    train = pd.DataFrame({"label": ["many", "few", "rare", "repeated"] * 3})
    train["text"] = [f"train {index}" for index in train.index]
    vectors = pd.get_dummies([*texts, *train["text"]]).columns

    def embed(texts):
        one_hot = np.eye(len(vectors))[vectors.get_indexer(texts)]
        return {"e0": one_hot, "g": one_hot, "logits": one_hot[:, :10]}

    corpus = load_corpus(train, valid=valid)
    artifacts = compute_artifacts(pipe.model.config, pipe.label_set, embed, corpus, {})
    assert list(artifacts.embeddings.index) == ["few", *["many"] * 4]
    assert count_mixed_texts(artifacts.embeddings).min() == 5
    assert artifacts.about["unvalidated_labels"] == ["rare", "repeated"]


@settings(max_examples=15)
@given(st.integers(1, 60))
def test_older_artifacts_are_merged_to_five_texts_per_vector(tmp_path_factory, text_count):
    directory = tmp_path_factory.mktemp("model")
    partitions = np.array_split(np.eye(text_count), min(text_count, 8))
    embeddings = pd.DataFrame(compute_partition_means(partitions), ["joy"] * len(partitions))
    predictions = pd.DataFrame({"gold": ["joy"] * text_count})
    AnalysisArtifacts(predictions, embeddings, {"unvalidated_labels": []}).save(
        directory / "analysis/label-set-tone"
    )
    merge_small_partitions(directory)
    merged = AnalysisArtifacts.load(directory / "analysis/label-set-tone")
    if text_count < 5:
        assert merged.embeddings.empty and merged.about["unvalidated_labels"] == ["joy"]
    else:
        assert count_mixed_texts(merged.embeddings).min() >= 5
        np.testing.assert_allclose(merged.embeddings.mean(), 1 / text_count, atol=1e-3)


def test_labels_survive_save_and_load(tmp_path):
    labels = ["NA", "007", "=1", "a,b"]
    saved = AnalysisArtifacts(
        pd.DataFrame({"gold": labels}), pd.DataFrame(np.eye(4), labels), {"a": 1}
    )
    saved.save(tmp_path)
    loaded = AnalysisArtifacts.load(tmp_path)
    assert list(loaded.predictions["gold"]) == list(loaded.embeddings.index) == labels
    assert loaded.about == {"a": 1}
