import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from emoprobe import UserError
from emoprobe.training.thresholds import check_thresholds, fit_thresholds


def fit_threshold(method, scores, gold=None, rate=0.2):
    gold = np.zeros(len(scores)) if gold is None else gold
    return fit_thresholds(method, ["a"], scores[:, None], gold[:, None], np.array([rate]))["a"]


@pytest.mark.parametrize(("rate", "passed"), [(0.2, 20), (0.0, 0), (1.0, 100)])
def test_rate_threshold_matches_training_frequency(rate, passed):
    scores = np.random.default_rng(0).random(100) / 10
    assert (scores > fit_threshold("rate", scores, rate=rate)).sum() == passed


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1, max_size=20))
def test_f1_threshold_is_optimal(rows):
    scores, gold = np.array([s / 10 for s, _ in rows]), np.array([g for _, g in rows])
    assume(gold.sum() > 1)
    best = max(f1_score(gold, scores > cut) for cut in [0, *scores])
    assert f1_score(gold, scores > fit_threshold("f1", scores, gold)) == pytest.approx(best)


def test_single_positive_falls_back_to_rate_threshold():
    scores, gold = np.linspace(0.01, 0.1, 200), np.arange(200) == 3
    assert (scores > fit_threshold("f1", scores, gold, rate=0.005)).sum() == 1


def test_expected_f1_threshold_is_half_of_best_f1():
    random = np.random.default_rng(0)
    scores = random.beta(0.5, 4, 50_000)
    cut = fit_threshold("expected-f1", scores)
    assert cut == pytest.approx(
        f1_score(random.random(50_000) < scores, scores > cut) / 2, abs=0.01
    )


def test_expected_f1_limits_rate_of_unpredictable_label():
    scores = np.random.default_rng(0).uniform(0.019, 0.021, 1000)
    assert (scores > fit_threshold("expected-f1", scores, rate=0.02)).sum() == 60


@pytest.mark.parametrize("choice", ["best", {"b": 0.1}, {"*": 2}, {"*": 0.1, "c": 0.1}])
def test_invalid_thresholds_raise(choice):
    with pytest.raises(UserError):
        check_thresholds(choice, ["a", "b"])
