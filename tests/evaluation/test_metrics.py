import evaluate
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from scipy.stats import binomtest
from sklearn.metrics import f1_score, top_k_accuracy_score

from emoprobe.evaluation.metrics import (
    compute_calibration_error,
    compute_multi_label_metrics,
    compute_single_label_metrics,
)
from emoprobe.training.calibration import fit_temperature
from emoprobe.training.evaluate_metric import EmotionMetric


@given(st.integers(0, 1000))
def test_single_label_metrics_match_reference_libraries(seed):
    random = np.random.default_rng(seed)
    gold, scores = random.integers(5, size=80), random.dirichlet(np.ones(5), 80)
    metrics = compute_single_label_metrics(gold, scores)
    interval = binomtest((scores.argmax(1) == gold).sum(), 80).proportion_ci(method="wilson")
    assert (metrics["accuracy_low"], metrics["accuracy_high"]) == pytest.approx(tuple(interval))
    assert metrics["top3_accuracy"] == top_k_accuracy_score(gold, scores, k=3, labels=range(5))
    assert metrics["micro_f1"] == pytest.approx(metrics["accuracy"])


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_multi_label_metrics_match_scikit_learn(seed):
    gold, given = np.random.default_rng(seed).random((2, 12, 4)) < 0.2
    metrics = compute_multi_label_metrics(gold, given)
    for average, when_empty in (("macro", 0), ("micro", 0), ("samples", 1)):
        expected = f1_score(gold, given, average=average, zero_division=when_empty)
        assert metrics[f"{average}_f1"] == pytest.approx(expected)
    strict = f1_score(gold, given, average="samples", zero_division=0)
    assert metrics["samples_f1_strict"] == pytest.approx(strict)
    assert metrics["micro_f1_low"] <= metrics["micro_f1"] <= metrics["micro_f1_high"]


def test_calibration_error_weights_bins_by_size():
    confidence, is_correct = np.array([0.9, 0.9, 0.9, 0.3]), np.array([True, True, False, True])
    assert compute_calibration_error(confidence, is_correct) == pytest.approx((0.7 + 0.7) / 4)


def test_emotion_metric_works_offline(no_network):
    metric = EmotionMetric(keep_in_memory=True)
    assert isinstance(metric, evaluate.Metric)
    metric.add_batch(predictions=[[0.9, 0.1]], references=[0])
    assert metric.compute(predictions=[[0.6, 0.4]], references=[1])["accuracy"] == 0.5
    several = EmotionMetric("multilabel", keep_in_memory=True)
    assert several.compute(predictions=[[1, 0]], references=[[1, 1]])["macro_f1"] == 0.5


def test_temperature_recovers_logit_scale():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (4000, 4))
    one = random.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    several = (random.random(logits.shape) < expit(logits)).astype(float)
    for targets in (one, several):
        assert fit_temperature(3 * logits, targets) == pytest.approx(3, rel=0.06)


def test_temperature_is_bounded_on_small_perfect_split():
    logits = np.eye(2)[[0, 1] * 5]
    assert softmax(logits[0] / fit_temperature(logits, logits.argmax(axis=1))).max() < 0.95


def test_perfect_sample_of_rare_labels_has_uncertain_macro_f1():
    perfect = compute_multi_label_metrics(np.eye(100)[:, :20], np.eye(100)[:, :20])
    assert perfect["macro_f1_low"] < perfect["macro_f1"] == perfect["macro_f1_high"] == 1
