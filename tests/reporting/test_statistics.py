"""Estimators against references, and small seeded runs of the committed simulations."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from emoprobe.reporting.estimation import Cells, estimate_means, estimate_shares, select_significant
from emoprobe.utils.statistics import compute_wilson_interval


def load_benchmark(name):
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / name)))


simulation = load_benchmark("report_statistics.py")


def build_cells(people):
    return Cells(pd.DataFrame({"person": people, "weight": 1.0}))


@given(st.lists(st.booleans(), min_size=1, max_size=40))
def test_unweighted_share_has_wilson_interval(flags):
    row = estimate_shares(build_cells(range(len(flags))).compute_sums(flags)).iloc[0]
    assert [row.low, row.high] == pytest.approx(compute_wilson_interval(sum(flags), len(flags)))


def test_repeated_rows_of_one_person_do_not_narrow_interval():
    people = np.repeat(range(100), 10)
    row = estimate_shares(build_cells(people).compute_sums(people < 30)).iloc[0]
    assert 95 < row.effective_size <= 100


def test_mean_interval_without_range_is_t_interval():
    values = np.random.default_rng(0).normal(size=400)
    row = estimate_means(build_cells(range(400)).compute_sums(values), 0).iloc[0]
    assert [row.low, row.high] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_holm_steps_down_and_stops_at_first_failure():
    assert list(select_significant(np.array([0.04, 0.01, 0.02]), np.ones(3))) == [True] * 3
    assert list(select_significant(np.array([0.04, 0.01, 0.03]), np.ones(3))) == [0, 1, 0]


def test_shuffled_columns_rarely_give_finding():
    assert simulation.measure_false_findings(10) <= 0.1


def test_planted_difference_is_found():
    assert simulation.measure_power(15, 0.2, with_dates=False) >= 0.8


@pytest.mark.parametrize("design", simulation.DESIGNS)
def test_intervals_cover(design):
    assert min(simulation.measure_share_coverage(400, 50, design).values()) >= 0.9
    assert simulation.measure_change_coverage(20, 200, design) >= 0.85
    assert simulation.measure_corrected_coverage(30, 2000, design) >= 0.85


def test_correction_covers_human_codes_despite_biased_model(corpora):
    benchmark = load_benchmark("report_correction.py")
    frame = pd.read_parquet(corpora / "corpora/nhs-phase2.parquet")
    is_error = np.random.default_rng(0).random(len(frame)) < 0.25
    tones = frame["sentiment"].map(benchmark.CODES).mask(is_error, "negative")
    scored = frame.assign(status="ok", emoprobe_label="any", emoprobe_sentiment=tones)
    summary = benchmark.measure_coverage(scored, 30, 200)
    assert summary["coverage"].min() >= 0.9
    assert summary.loc["negative", "uncorrected"] > summary.loc["negative", "coded"] + 0.1
