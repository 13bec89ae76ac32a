"""Readouts, extra tables and teachers."""

import factories
import numpy as np
import pandas as pd
import pytest
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st

import emoprobe
from emoprobe.data.corpus import load_corpus
from emoprobe.scoring import score_file
from emoprobe.training import evaluate, train
from emoprobe.training.samplers import LengthGroupedBatchSampler


def test_readouts_use_original_units_and_gate_predicts_neutral(with_readouts):
    pipe = emoprobe.load(with_readouts)
    happy, bored, plain, empty = pipe(["i was so happy", "i was so dull", "i was at work", ""])
    assert (happy["label"], plain["label"]) == ("Joy", "neutral")
    assert plain["score"] == plain["neutral"] > 0.5 > happy["neutral"]
    assert "neutral" not in plain["scores"]
    assert happy["pleasure"] > 0.5 > -0.5 > bored["pleasure"] >= -0.9 - 1e-9
    assert 100 <= happy["dominance"] < 125 < 165 < bored["dominance"] <= 190
    assert empty.keys() == happy.keys() and empty["pleasure"] is None


def test_evaluation_scores_readouts_present_in_table(with_readouts):
    table = factories.add_ratings(factories.build_corpus(80, seed=2)).drop(columns="arousal")
    metrics = evaluate(with_readouts, table).metrics
    assert metrics["pleasure_r"] > 0.9 and metrics["dominance_r"] > 0.9
    assert not {"arousal_r", "neutral_auc"} & metrics.keys()


def test_frozen_encoder_learns_readouts_from_semicolon_csv(command, encoder, tmp_path):
    table = factories.add_ratings(factories.build_corpus(400))[["text", "label", "dominance"]]
    table.columns = ["Answer", "Code", "Mark "]
    table["Mark "] = (table["Mark "] / 100).where(table.index % 7 > 0)
    table.to_csv(tmp_path / "rated.csv", sep=";", decimal=",", index=False)
    options = ["--readouts", "mark", "--encoder", encoder, "--frozen", "--learning-rate", "0.02"]
    printed = command("train", tmp_path / "rated.csv", "-o", tmp_path / "model", *options)
    assert "mark r 0." in printed.out
    marks = pd.DataFrame(emoprobe.load(tmp_path / "model")(table["Answer"]))["mark"]
    assert marks.corr(table["Mark "]) > 0.6 and marks.mean() == pytest.approx(1.45, abs=0.1)


def test_student_learns_from_teacher_on_unlabelled_texts(with_readouts, encoder, tmp_path):
    labelled = factories.add_ratings(factories.build_corpus(20))
    labelled["text"] = labelled["label"].map(lambda label: f"so {factories.CUES[label][0]}")
    unlabelled = factories.build_corpus(600, seed=3)[["text"]]
    settings = factories.FAST_SETTINGS | {"num_train_epochs": 6, "head_learning_rate": 5e-3}
    train(
        labelled,
        tmp_path / "student",
        valid=factories.build_corpus(50, seed=4),
        readouts=["pleasure"],
        extra=[unlabelled],
        teacher=with_readouts,
        extra_texts_per_epoch=500,
        encoder=encoder,
        learning_rate=1e-2,
        **settings,
    )
    result = emoprobe.load(tmp_path / "student")("i was very delighted today")
    assert result["label"] == "Joy" and result["pleasure"] > 0.4
    assert str(with_readouts.parent) not in (tmp_path / "student/training.json").read_text()


@pytest.mark.parametrize(
    ("name", "license_id"), [("empathetic-dialogues", "cc-by-nc-4.0"), ("x", None)]
)
def test_extra_corpus_license_is_inherited(name, license_id, encoder, tmp_path):
    (extra := tmp_path / name).mkdir()
    factories.build_neutral_table(5).to_csv(extra / "train.csv", index=False)
    settings = {"readouts": ["neutral"], "extra": [extra], "frozen": True, "num_train_epochs": 1}
    train(
        factories.add_ratings(factories.build_corpus(30)),
        tmp_path / "model",
        encoder=encoder,
        **settings,
    )
    assert ModelCard.load(tmp_path / "model/README.md").data.license == license_id


def test_extra_texts_exclude_validation_texts():
    valid = factories.build_corpus(30, seed=1)
    extra = pd.DataFrame({"text": [valid["text"][0].upper(), "new", "newer"], "x": [1, 2, 3]})
    corpus = load_corpus(factories.build_corpus(30), valid, readouts=["x"], extra=[extra])
    assert list(corpus.annotations["train"][1].index) == ["new", "newer"]


def test_conflicting_boolean_ratings_give_probability_readout():
    table = pd.concat([factories.build_corpus(30).assign(x=value) for value in ("yes", "no")])
    assert load_corpus(table, readouts=["x"]).readouts[0]["kind"] == "probability"


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"readouts": ["x"]}, "No training table has values in a column called 'x'"),
        ({"x": 2}, {"readouts": ["x"]}, "Every training value of 'x' is 2"),
        ({"x": "high"}, {"readouts": ["x"]}, "row 1: 'x' holds 'high'"),
        ({"score": range(30)}, {"readouts": ["score"]}, "cannot be called 'score'"),
        ({}, {"extra": [factories.build_neutral_table(5)]}, "none of the --readouts"),
        ({"x": range(30)}, {"readouts": ["x"], "recipe": "nbsvm"}, "nbsvm has no readouts"),
    ],
)
def test_invalid_multitask_options_raise(columns, options, message, encoder, tmp_path):
    settings = options if "recipe" in options else options | {"encoder": encoder}
    with pytest.raises(emoprobe.UserError, match=message):
        train(factories.build_corpus(30).assign(**columns), tmp_path / "model", **settings)


def test_teacher_with_different_labels_raises(multi_label, encoder, tmp_path):
    with pytest.raises(emoprobe.UserError, match="has other labels"):
        train(factories.build_corpus(30), tmp_path / "model", teacher=multi_label, encoder=encoder)


@given(st.integers(1, 20), st.integers(1, 50), st.integers(1, 20))
def test_epochs_cover_labelled_rows_and_cycle_extra_rows(labelled, extra, rows_per_epoch):
    def list_rows(epoch):
        sizes, counts = [labelled, extra], [min(rows_per_epoch, extra)]
        batches = LengthGroupedBatchSampler([1] * sum(sizes), 4, 0, lambda: epoch, sizes, counts)
        assert len(list(batches)) == len(batches)
        return np.concatenate(list(batches)).tolist()

    epochs = [list_rows(epoch) for epoch in range(-(-extra // rows_per_epoch))]
    assert all(
        set(range(labelled)) <= set(epoch_rows) and len(set(epoch_rows)) == len(epoch_rows)
        for epoch_rows in epochs
    )
    assert set().union(*epochs) == set(range(labelled + extra))


def test_unlabelled_rows_provide_readout_targets():
    table = pd.concat(
        [factories.add_ratings(factories.build_corpus(30)), factories.build_neutral_table(8)]
    )
    corpus = load_corpus(table, readouts=["NEUTRAL"])
    assert [list(rows["neutral"].unique()) for rows in corpus.annotations["train"]] == [[0], [1]]


def test_teacher_readout_scale_mismatch_raises(with_readouts, encoder, tmp_path):
    table = factories.build_corpus(30).assign(pleasure=np.arange(30) % 9 + 1)
    with pytest.raises(emoprobe.UserError, match="not the scale of your column"):
        train(table, tmp_path / "m", readouts=["pleasure"], teacher=with_readouts, encoder=encoder)


def test_evaluation_accepts_neutral_and_ignores_predicted_readouts(with_readouts, tmp_path):
    coded = pd.concat(
        [
            factories.build_corpus(40, seed=5),
            factories.build_neutral_table(20, seed=5).assign(label="Neutral"),
        ]
    )
    coded[["text", "label"]].to_csv(tmp_path / "coded.csv", index=False)
    score_file(tmp_path / "coded.csv", tmp_path / "scored.csv", with_readouts)
    metrics = evaluate(with_readouts, tmp_path / "scored.csv").metrics
    assert metrics["n"] == 40 and metrics["accuracy"] > 0.8 and metrics["neutral_auc"] > 0.9
    assert "pleasure_r" not in metrics


def test_evaluation_reports_gate_false_positive_rate(with_readouts):
    coded = pd.concat(
        [
            factories.build_corpus(30, seed=5),
            factories.build_neutral_table(10, seed=5).assign(label="hope"),
        ]
    )
    called = pd.DataFrame(emoprobe.load(with_readouts)(coded["text"]))["label"] == "neutral"
    neutral_rows = factories.build_neutral_table(10, seed=6).assign(label="neutral")
    metrics = evaluate(with_readouts, pd.concat([coded, neutral_rows])[["text", "label"]]).metrics
    assert metrics["called_neutral"] == called.mean() > 0.2


def test_gate_uses_model_spelling_of_neutral(with_readouts):
    pipe = emoprobe.load(with_readouts)
    pipe.model.config.id2label[0] = "Neutral"
    renamed = emoprobe.EmotionPipeline(model=pipe.model, tokenizer=pipe.tokenizer)
    assert renamed("i was at work")["label"] == "Neutral"
