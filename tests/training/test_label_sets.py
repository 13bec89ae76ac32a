"""Several label sets in one model: training on partial and coarse labels, and selecting one."""

import json
from random import Random

import factories
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

import emoprobe
from emoprobe.data.label_cells import CANDIDATE, declare_label_set, encode_label_cells
from emoprobe.tasks import LabelSet
from emoprobe.training import ExtraTable, evaluate, train
from emoprobe.training.distillation import apply_coarse_labels
from emoprobe.training.losses import MULTI_LABEL_LOSS, SINGLE_LABEL_LOSS
from emoprobe.training.perturbation import add_typo, perturb_text, swap_gender

POSITIVE_LABELS = ["Joy", "trust", "hope", "anticipation", "surprise"]
TOPICS = {"Joy": "bright; loud", "anger": "loud", "hope": "bright"}
SETTINGS = factories.FAST_SETTINGS | {
    "num_train_epochs": 8,
    "learning_rate": 1e-2,
    "head_learning_rate": 5e-3,
    "lora_rank": 4,
}


def add_label_sets(table):
    tone = np.where(table["label"].isin(POSITIVE_LABELS), "good", "bad")
    return table.assign(tone=tone, topics=table["label"].map(TOPICS).fillna("none"))


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory, encoder):
    """`tone` is learned from the main table, and `topics` from an extra table alone."""
    directory = tmp_path_factory.mktemp("models") / "label-sets"
    train(
        add_label_sets(factories.build_corpus(400)).drop(columns="topics"),
        directory,
        label_set="emotion",
        label_sets=["Tone", "topics"],
        extra=[add_label_sets(factories.build_corpus(400, seed=1))[["text", "topics"]]],
        encoder=encoder,
        **SETTINGS,
    )
    return directory


def test_label_set_option_selects_labels_and_scores(model_directory):
    pipe = emoprobe.load(model_directory)
    assert list(pipe.label_sets) == ["emotion", "tone", "topics"]
    topics, tone, default = (pipe("so happy", label_set=name) for name in ("topics", "TONE", None))
    assert (topics["labels"], topics["tone"]) == (["bright", "loud"], "good")
    assert (tone["label"], list(tone["scores"])) == ("good", ["bad", "good"])
    assert list(default) == ["status", "label", "score", "tone", "scores"]
    assert default["label"] == "Joy" and pipe("").keys() == default.keys()
    assert emoprobe.load(model_directory, label_set="topics")("so happy") == topics
    assert pipeline("emotion-analysis", model_directory, label_set="topics")("so happy") == topics


def test_unknown_label_set_error_lists_the_valid_names(model_directory):
    with pytest.raises(emoprobe.UserError, match="one of emotion, tone, topics .* got 'mood'"):
        emoprobe.load(model_directory)("so happy", label_set="mood")


def test_each_label_set_has_its_own_calibration(model_directory):
    config = json.loads((model_directory / "config.json").read_text())
    tone, topics = config["label_sets"]
    assert (
        len({config["calibration_temperature"], tone["temperature"], topics["temperature"], 1}) == 4
    )
    assert tone["thresholds"] is None and list(topics["thresholds"]) == ["bright", "loud"]


def test_commands_accept_a_label_set(model_directory, command, tmp_path):
    table = add_label_sets(factories.build_corpus(40, seed=2))
    table[["text", "tone"]].rename(columns={"tone": "label"}).to_csv(
        tmp_path / "in.csv", index=False
    )
    options = ["--model", model_directory, "--label-set", "topics", "--scores"]
    command(
        "predict",
        tmp_path / "in.csv",
        "-o",
        tmp_path / "out.csv",
        *options,
        "--report",
        tmp_path / "page.html",
    )
    scored = pd.read_csv(tmp_path / "out.csv")
    assert list(scored)[2:-1] == ["status", "labels", "tone", "score_bright", "score_loud"]
    assert (scored["labels"].fillna("none") == table["topics"]).mean() > 0.9
    printed = command(
        "evaluate", model_directory, tmp_path / "in.csv", "--label-set", "tone", "--json"
    )
    assert json.loads(printed.out)["accuracy"] > 0.9
    emoprobe.export(model_directory, tmp_path / "exported")
    command("analyze", tmp_path / "exported", "--label-set", "tone", "-o", tmp_path / "analysis")
    assert "good" in (tmp_path / "analysis" / "confusion.csv").read_text()


def test_student_learns_a_label_set_from_teacher_text(model_directory, encoder, tmp_path):
    """The student reads one cue word of each label, and the teacher reads the other."""
    rows = [(f"{w} {a}", f"{w} {b}") for a, b in factories.CUES.values() for w in factories.FILLER]
    labelled = add_label_sets(factories.build_corpus(20))
    labelled["text"] = [f"so {factories.CUES[label][1]}" for label in labelled["label"]]
    train(
        labelled,
        tmp_path / "student",
        valid=labelled.assign(text="very " + labelled["text"]),
        label_sets=["tone"],
        extra=[ExtraTable(pd.DataFrame(rows, columns=["text", "teacher_text"]), 500)],
        label_columns=["label"],
        teacher=model_directory,
        encoder=encoder,
        **SETTINGS,
    )
    results = emoprobe.load(tmp_path / "student")(["i was happy", "i was mad"])
    assert [result["tone"] for result in results] == ["good", "bad"]


def test_coarse_labels_teach_the_default_label_set(encoder, tmp_path):
    exact = factories.build_corpus(200).query("not text.str.contains('outraged')", engine="python")
    coarse = pd.DataFrame(
        {"text": [f"{word} outraged" for word in factories.FILLER], "feeling": "fear or disgust"}
    )
    train(
        exact,
        tmp_path / "model",
        label_set="feeling",
        extra=[ExtraTable(coarse, 100)],
        encoder=encoder,
        **SETTINGS,
    )
    scores = emoprobe.load(tmp_path / "model")("so outraged")["scores"]
    assert scores["fear"] + scores["disgust"] > 0.8


def test_bias_absorbs_a_tables_label_frequency(encoder, tmp_path):
    """The extra table says yes to every text, and has nine times the main table's rows."""
    table = factories.build_corpus(100).assign(urgent=["yes", "no", "no", "no"] * 25)
    extra = factories.build_corpus(900, seed=1)[["text"]].assign(urgent="yes")
    settings = {"readouts": ["urgent"], "encoder": encoder, "frozen": True, "learning_rate": 5e-2}
    means = []
    for bias in ([], ["urgent"]):
        directory = tmp_path / f"model-{len(bias)}"
        train(
            table,
            directory,
            extra=[ExtraTable(extra, 900, bias)],
            **settings,
            **factories.FAST_SETTINGS | {"num_train_epochs": 8},
        )
        means.append(pd.DataFrame(emoprobe.load(directory)(table["text"]))["urgent"].mean())
    assert means[0] > 0.8 and means[1] < 0.5


def test_consistency_training_learns_the_labels(command, encoder, tmp_path):
    add_label_sets(factories.build_corpus(300)).drop(columns="topics").to_csv(
        tmp_path / "in.csv", index=False
    )
    options = ["--label-sets", "tone", "--consistency", "1", "--encoder", encoder]
    options += [
        "--learning-rate",
        "0.01",
        "--head-learning-rate",
        "0.005",
        "--num-train-epochs",
        "12",
    ]
    assert (
        "tone macro-F1"
        in command("train", tmp_path / "in.csv", "-o", tmp_path / "model", *options).out
    )
    assert (
        evaluate(tmp_path / "model", factories.build_corpus(50, seed=3)).metrics["accuracy"] > 0.8
    )


def test_training_from_a_model_with_the_same_labels_keeps_its_classifier(trained, tmp_path):
    settings = {"learning_rate": 1e-9, "head_learning_rate": 1e-9, "max_steps": 1}
    metrics = train(
        factories.build_corpus(200, seed=4),
        tmp_path / "model",
        encoder=trained,
        **factories.FAST_SETTINGS,
        **settings,
    )
    assert metrics["valid"]["accuracy"] > 0.8


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (None, [np.nan] * 3),
        ("A; b", [1, 1, 0]),
        ("None", [0, 0, 0]),
        ("a; c?", [1, 0, np.nan]),
        ("b OR c", [0, CANDIDATE, CANDIDATE]),
    ],
)
def test_label_cells_are_encoded(cell, expected):
    encoded = encode_label_cells(pd.Series([cell], dtype=object), LabelSet("x", list("abc"), True))
    np.testing.assert_array_equal(encoded, [expected])


@pytest.mark.parametrize(
    ("cell", "message"), [("a or z", "'z' is not one of a, b"), ("a; b", "one label per text")]
)
def test_invalid_label_cell_error_names_the_cause(cell, message):
    with pytest.raises(emoprobe.UserError, match=message):
        encode_label_cells(pd.Series([cell]), LabelSet("x", list("ab"), False))


def test_label_containing_or_is_not_coarse_unless_its_parts_are_labels():
    cells = pd.Series(["pay or benefits", "Hours", "hours", "hours", "none", "hours or none"])
    entry = declare_label_set("topic", cells)
    assert (entry["labels"], entry["multi_label"]) == (["hours", "none", "pay or benefits"], False)


@given(st.lists(st.floats(-8, 8), min_size=3, max_size=3))
def test_coarse_loss_is_the_negative_log_probability_of_the_candidates(values):
    logits, targets = (
        torch.tensor([values]).double(),
        torch.tensor([[CANDIDATE, CANDIDATE, np.nan]]).double(),
    )
    expected = -logits.softmax(1)[0, :2].sum().log()
    assert SINGLE_LABEL_LOSS.compute_error(logits, targets).item() == pytest.approx(
        expected.item(), abs=1e-6
    )
    expected = -(1 - (-logits).sigmoid()[0, :2].prod()).log() / 2
    assert MULTI_LABEL_LOSS.compute_error(logits, targets).item() == pytest.approx(
        expected.item(), abs=1e-6
    )
    assert MULTI_LABEL_LOSS.compute_error(logits, targets * np.nan) == 0


def test_teacher_scores_are_conditioned_on_coarse_labels():
    scores = np.array([[0.1, 0.3, 0.6], [0.1, 0.3, 0.6], [np.nan] * 3])
    targets = np.array([[CANDIDATE, CANDIDATE, 0], [1, 0, 0], [CANDIDATE, CANDIDATE, 0]])
    np.testing.assert_allclose(
        apply_coarse_labels(scores, targets, False), [[0.25, 0.75, 0], *scores[1:]]
    )
    np.testing.assert_allclose(
        apply_coarse_labels(scores, targets, True)[0], [0.1 / 0.37, 0.3 / 0.37, 0]
    )


@given(st.text(), st.integers())
def test_perturbation_is_seeded_and_a_typo_changes_one_word(text, seed):
    assert perturb_text(text, Random(seed)) == perturb_text(text, Random(seed))
    pairs = zip(text.split(), add_typo(text, Random(seed)).split(), strict=True)
    assert sum(before != after for before, after in pairs) <= 1


def test_swap_gender_keeps_capitals_and_other_words():
    assert swap_gender("He thanked his mother there", Random(0)) == "She thanked her father there"
