"""Kappa, disagreements, and maps from a model's labels to a user's codes."""

import json

import numpy as np
import pandas as pd
import pytest
from fake_backend import build_predictor
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from emoprobe.evaluation import evaluator
from emoprobe.evaluation.agreement import compute_kappa

CODED = {
    "text": ["They were lovely", "They were rude", "I am furious", "I came on Monday"],
    "code": ["Praise", "complaint", "praise", "other"],
}


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=20))
def test_kappa_matches_scikit_learn(pairs):
    gold, predicted = np.array([(0, 0), (1, 1), *pairs]).T
    kappa = compute_kappa(np.eye(4)[gold], np.eye(4)[predicted], multi_label=False)
    assert kappa == pytest.approx(cohen_kappa_score(gold, predicted), abs=1e-9)


@pytest.fixture
def run_evaluate(command, monkeypatch, tmp_path):
    def run(map_rows, *options, status=0):
        (tmp_path / "map.csv").write_text(f"label,code\n{map_rows}\n")
        arguments = [tmp_path / "coded.csv", "--label-set", tmp_path / "map.csv", *options]
        return command("evaluate", "fake", *arguments, status=status)

    monkeypatch.setattr(evaluator, "load_predictor", lambda model, **__: build_predictor())
    pd.DataFrame(CODED).to_csv(tmp_path / "coded.csv", index=False)
    return run


def test_map_gives_agreement_and_disagreements(run_evaluate, tmp_path):
    rows = "JOY,praise\nanger,complaint\nneutral,other"
    metrics = json.loads(run_evaluate(rows, "--json", "-o", tmp_path / "out").out)
    assert (metrics["accuracy"], metrics["kappa"]) == pytest.approx((0.75, 7 / 11))
    assert [(row["label"], row["recall"]) for row in metrics["per_label"]] == [
        ("praise", 0.5),
        ("complaint", 1),
        ("other", 1),
    ]
    assert list(pd.read_csv(tmp_path / "out/disagreements.csv")["text"]) == ["I am furious"]
    assert "expected praise, predicted complaint: 'I am furious'" in run_evaluate(rows).out


def test_unmapped_label_counts_as_disagreement(run_evaluate):
    printed = run_evaluate("joy,praise\nanger,complaint", "--json")
    assert json.loads(printed.out)["accuracy"] == 0.5 and "no code for neutral" in printed.err


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("jolly,praise", "'jolly' is not in"),
        ("joy,praise\njoy,other", "second code"),
        ("joy,good", "No code in"),
    ],
)
def test_invalid_map_raises(run_evaluate, rows, message):
    assert message in run_evaluate(rows, status=2).err
