"""The wheel, the hierarchy and PAD, on embeddings with a known ground truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group

from emoprobe import UserError
from emoprobe.analysis import emotion_hierarchy, emotion_wheel, pad_space
from emoprobe.analysis.norms import DIMENSIONS, load_default_norms, load_paper_norms, read_norms

NOUNS = ["Joy", "TRUST", "fear", "surprise", "sadness", "disgust", "anger", "anticipation"]


def build_wheel_embeddings(**others):
    return pd.DataFrame([*np.eye(8), *others.values()], index=[*NOUNS, *others])


@given(st.integers(0, 7), st.integers(1, 3), st.integers(1, 9))
def test_wheel_recovers_known_mix(first, step, tenths):
    second, weight = (first + step) % 8, tenths / 10
    mix = weight * np.eye(8)[first] + (1 - weight) * np.eye(8)[second]
    (row,) = emotion_wheel(build_wheel_embeddings(mix=3 * mix)).table.itertuples()
    assert (row.first, row.second, row.weight) == (NOUNS[first], NOUNS[second], weight)
    assert row.cosine == pytest.approx(1) and np.isnan(row.stability)


def test_wheel_is_invariant_to_rotation_of_runs():
    run = build_wheel_embeddings(Hope=np.array([0, 0.3, 0, 0, 0, 0, 0, 0.7]))
    runs = [run @ ortho_group.rvs(8, random_state=seed) for seed in range(3)]
    (row,) = emotion_wheel([runs[0], runs[1][::-1], runs[2]]).annotate_dyads().itertuples()
    assert (row.first, row.second, row.weight, row.stability) == ("anticipation", "TRUST", 0.7, 1)
    assert (row.plutchik_dyad, row.plutchik_pair) == ("hope", "anticipating + trusting")


def test_wheel_reports_low_stability_for_ambiguous_pair():
    texts = [[1, 0.5, 0, 0, 0, 0, 0, 0], [1, 0, 0.5, 0, 0, 0, 0, 0]] * 6
    others = pd.DataFrame([*texts, *texts[:2]], index=["torn"] * 12 + ["rare"] * 2)
    torn, rare = emotion_wheel(pd.concat([*[build_wheel_embeddings()] * 3, others])).table[
        "stability"
    ]
    assert 0.3 < torn < 0.8 and np.isnan(rare)


def test_wheel_reports_missing_basic_emotions_and_accepts_custom_ones():
    embeddings = build_wheel_embeddings().drop(["TRUST", "anticipation"])
    with pytest.raises(UserError, match="none for trusting, anticipating"):
        emotion_wheel(embeddings)
    assert len(emotion_wheel(embeddings, ["joy", "sad", "anger"]).table) == 3


def test_hierarchy_supports_only_true_clusters():
    random = np.random.default_rng(0)
    centres = np.repeat([[5, 0, 0]] * 3 + [[0, 5, 0]] * 2, 20, axis=0)
    rows = pd.DataFrame(centres + random.normal(size=(100, 3)), index=np.repeat(list("abcde"), 20))
    support = emotion_hierarchy(rows).table.set_index("emotions")["support"]
    assert support["a; b; c"] == support["d; e"] == 1
    assert support.min() < 0.9


def test_pad_beats_baseline_only_on_informative_embeddings():
    norms = load_default_norms()
    informative = pad_space(norms.assign(constant=1.0).rename(index={"lonely": "forlorn"}))
    predicted = informative.table.set_index("emotion").loc["forlorn", DIMENSIONS]
    assert list(predicted) == pytest.approx(list(norms.loc["lonely"]), abs=0.4)
    assert (informative.held_out_mse < informative.mean_predictor_mse / 3).all()

    noise = pad_space(pd.DataFrame(np.random.default_rng(0).normal(size=(21, 50)), norms.index))
    assert (noise.held_out_mse > 0.75 * noise.mean_predictor_mse).all()


def test_pad_reports_missing_norms_and_accepts_custom_ones(tmp_path):
    embeddings = pd.DataFrame(np.eye(6), index=[*"abcde", "Joy"])
    with pytest.raises(UserError, match="has them for Joy"):
        pad_space(embeddings)
    rows = "".join(f"{name};0,{i};-0,5;0\n" for i, name in enumerate("ABCDE"))
    (path := tmp_path / "norms.csv").write_text("Emotion;Pleasure;Arousal;Dominance\n" + rows)
    table = pad_space(embeddings, read_norms(path)).table
    assert list(table["source"]) == ["norm"] * 5 + ["predicted"]
    assert list(table["pleasure"][:5]) == [0, 0.1, 0.2, 0.3, 0.4]

    path.write_text("emotion,pleasure,arousal,dominance\na,7,0,0\n")
    with pytest.raises(UserError, match="from -1 to 1"):
        read_norms(path)


def test_pad_uses_informative_readouts_and_tolerates_noise():
    norms, random = load_paper_norms(), np.random.default_rng(0)
    embeddings = pd.DataFrame(random.normal(size=(22, 16)), norms.index)
    noise = pd.DataFrame(random.normal(size=norms.shape), norms.index, norms.columns)
    alone, helped, misled = (
        pad_space(embeddings, norms, readouts=readouts).held_out_mse.mean()
        for readouts in (None, 0.2 * norms + 0.02 * noise, noise)
    )
    assert helped < 0.02 < alone and misled < 1.2 * alone
    with pytest.raises(UserError, match="for every emotion"):
        pad_space(embeddings, norms, readouts=noise[1:])
