"""Simulates the report's false findings, its power, and the coverage of each of its intervals.

No model runs: the tones are drawn from known probabilities.
Usage: python benchmarks/report_statistics.py [false-findings] [power] [coverage]
"""

import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from emoprobe.reporting import build_report
from emoprobe.reporting.correction import correct_tone_shares
from emoprobe.reporting.estimation import Cells, compare_shares, estimate_means, estimate_shares
from emoprobe.reporting.tone import TONES
from emoprobe.reporting.trends import compute_trend

SIZES = (50, 200, 2000)
DESIGNS = ("simple", "weighted", "clustered")


def build_scored_table(negative_rates, rng, **columns):
    """One scored row per element of `negative_rates`."""
    is_negative = rng.random(len(negative_rates)) < negative_rates
    results = {
        "status": "ok",
        "label": np.where(is_negative, "annoyed", "grateful"),
        "sentiment": np.where(is_negative, "negative", "positive"),
    }
    return pd.DataFrame(columns | {"text": "an answer"} | results)


def sample_dates(count, rng):
    return pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(365, size=count), "D")


def find_differences(scored, **options):
    with TemporaryDirectory() as directory:
        return build_report(scored, Path(directory, "page.html"), quotes=False, **options)


def measure_false_findings(trial_count):
    """The share of reports with any finding, after the group and date columns are shuffled."""
    rng, size = np.random.default_rng(0), 1500
    sites, questions = rng.zipf(1.5, size).clip(max=12), rng.integers(2, size=size)
    columns = {"site": sites, "age": rng.integers(3, size=size), "date": sample_dates(size, rng)}
    rates = 0.1 + 0.4 * questions + 0.02 * sites
    scored = build_scored_table(rates, rng, question=questions, **columns)
    options = {"group_by": ["site", "age"], "time_column": "date", "question_column": "question"}
    shuffled = (
        scored.assign(**{name: rng.permutation(values) for name, values in columns.items()})
        for _ in range(trial_count)
    )
    return np.mean([len(find_differences(each, **options)) > 0 for each in shuffled])


def measure_power(trial_count, low_rate, with_dates):
    """The share of reports that state a 10-point difference between two groups of 500."""
    rng, sites, found = np.random.default_rng(0), np.repeat([0, 1], 500), []
    for _ in range(trial_count):
        rates = low_rate + 0.1 * sites
        scored = build_scored_table(rates, rng, site=sites, date=sample_dates(1000, rng))
        findings = find_differences(
            scored, group_by="site", time_column="date" if with_dates else None
        )
        found.append((findings["kind"] == "group").any())
    return np.mean(found)


def sample_answers(count, rate, design, rng):
    """Answers whose weighted rate of `is_negative` is `rate`, in expectation."""
    people, weights, rates = np.arange(count), np.ones(count), np.full(count, rate)
    draws = rng.random(count)
    if design == "weighted":  # the fifth with weight 4 has half of the weight, and a higher rate
        is_heavy = rng.random(count) < 0.2
        weights, rates = np.where(is_heavy, 4.0, 1.0), rate * np.where(is_heavy, 1.4, 0.6)
    if design == "clustered":  # five answers a person, most of which share one draw
        people = people // 5
        draws = np.where(rng.random(count) < 0.7, draws[people * 5], draws)
    return pd.DataFrame({"person": people, "weight": weights, "is_negative": draws < rates})


def compute_coverage(table, expected, prefix=""):
    return np.mean((table[f"{prefix}low"] <= expected) & (expected <= table[f"{prefix}high"]))


def measure_share_coverage(trial_count, size, design):
    """The lowest coverage over several rates, of shares, of their differences, and of means."""
    rng, trials, rows = np.random.default_rng(0), np.repeat(range(trial_count), size), []
    for rate in (0.02, 0.1, 0.3, 0.5):
        first, second = (
            sample_answers(len(trials), each, design, rng) for each in (rate, rate + 0.1)
        )
        shares = [
            estimate_shares(Cells(each, trials).compute_sums(each["is_negative"]))
            for each in (first, second)
        ]
        # Like `pleasure`: two modes, one of which can be rare.
        values = np.where(first["is_negative"], -0.3, 0.25) + rng.normal(0, 0.1, len(trials))
        ranges = np.ptp(values.reshape(trial_count, size), axis=1)
        means = estimate_means(Cells(first, trials).compute_sums(values), ranges)
        rows.append(
            {
                "share": compute_coverage(shares[0], rate),
                "difference": compute_coverage(compare_shares(*shares), -0.1, "difference_"),
                "mean": compute_coverage(means, 0.25 - 0.55 * rate),
            }
        )
    return pd.DataFrame(rows).min().to_dict()


def measure_change_coverage(trial_count, size, design):
    """Coverage of a 10-point change between two periods, while the mix of two groups reverses."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(trial_count):
        parts = [
            sample_answers(size * tenths // 10, rate, design, rng).assign(
                date=pd.Timestamp(year, 1, 1), **{"group:site": site}
            )
            for year, site, tenths, rate in (
                (2024, "a", 3, 0.1),
                (2024, "b", 2, 0.4),
                (2025, "a", 2, 0.2),
                (2025, "b", 3, 0.5),
            )
        ]
        answers = pd.concat(parts, keys=range(4)).reset_index(names=["part", "row"])
        answers["person"] += size * answers["part"]
        answers["tone"] = np.where(answers["is_negative"], "negative", "positive")
        rows.append(compute_trend(answers).periods.iloc[1])
    printed = pd.DataFrame(rows).dropna(subset="difference")  # too few people get no interval
    return compute_coverage(printed, 0.1, "difference_")


def measure_corrected_coverage(trial_count, size, design):
    """The lowest coverage of the tones, with `size` coded answers of 4,000 and a biased model."""
    rng, tables = np.random.default_rng(0), []
    for _ in range(trial_count):
        answers = sample_answers(4000, 0.3, design, rng)
        others = rng.choice(TONES[1:], 4000, p=[0.05, 0.15, 0.8])
        codes = pd.Series(np.where(answers["is_negative"], "negative", others))
        errors = rng.choice(TONES, 4000, p=[0.6, 0.1, 0.2, 0.1])
        answers["tone"] = codes.mask(rng.random(4000) < 0.25, errors)
        tables.append(correct_tone_shares(answers, codes.sample(size, random_state=rng)))
    expected = dict(zip(TONES, [0.3, 0.035, 0.105, 0.56], strict=True))
    by_tone = pd.concat(tables).groupby("tone")
    return min(compute_coverage(table, expected[tone]) for tone, table in by_tone)


def print_false_findings():
    print(f"Reports with a false finding, of 100: {measure_false_findings(100):.0%}")


def print_power():
    # The hardest case: shares around 50%, and periods that take part of the error rate.
    print(f"45% against 55% is found in {measure_power(150, 0.45, True):.0%} of 150 reports")


def print_coverage():
    print("Lowest coverage of the 95% intervals:")
    for design, size in product(DESIGNS, SIZES):
        coverage = measure_share_coverage(400, size, design)
        coverage["change"] = measure_change_coverage(100, size, design)
        coverage["corrected"] = measure_corrected_coverage(100, size, design)
        print(
            design, size, *(f"{name} {value:.0%}" for name, value in coverage.items()), flush=True
        )


if __name__ == "__main__":
    parts = {
        "false-findings": print_false_findings,
        "power": print_power,
        "coverage": print_coverage,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
