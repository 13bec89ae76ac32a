"""Simulate how often each 95% interval of evaluation and analysis contains the true value."""

import argparse
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binom

from emoprobe.analysis import emotion_graph, pad_space
from emoprobe.analysis.norms import DIMENSIONS
from emoprobe.evaluation.metrics import (
    compute_f1,
    compute_macro_f1,
    compute_micro_f1,
    compute_multi_label_metrics,
    compute_outcomes,
)
from emoprobe.utils.statistics import compare_paired, compute_wilson_interval

TEXT_COUNTS = (50, 200, 2000)
POPULATION_SIZE = 50_000


@dataclass(frozen=True)
class MultiLabelScenario:
    label_count: int
    min_prevalence: float
    recall: float

    def sample_outcomes(self, rng):
        """Return gold labels and two models' predictions, with errors correlated within a text."""
        prevalence = np.geomspace(0.3, self.min_prevalence, self.label_count)
        gold = rng.random((POPULATION_SIZE, self.label_count)) < prevalence
        error_rate = (1 - self.recall) * np.where(gold, 1, prevalence / (1 - prevalence))
        error_rate = error_rate * rng.uniform(0, 2, (POPULATION_SIZE, 1))
        first = gold ^ (rng.random(gold.shape) < error_rate)
        independent = gold ^ (rng.random(gold.shape) < 1.3 * error_rate)
        return gold, first, np.where(rng.random(gold.shape) < 0.5, first, independent)


MULTI_LABEL_SCENARIOS = {
    "rare labels": MultiLabelScenario(10, 0.005, 0.55),
    "common labels": MultiLabelScenario(5, 0.1, 0.7),
    "few errors": MultiLabelScenario(2, 0.02, 0.97),
}
GRAPH_SCENARIOS = {"32 labels": (32, 0.05), "5 labels": (5, 0.05), "no true edge": (5, 0.0)}
PAD_SCENARIOS = {"21 norms": 21, "5 norms": 5}


def build_record(metrics, name, truth):
    return metrics[f"{name}_low"], truth, metrics[f"{name}_high"]


def simulate_multi_label(scenario, text_count, trial_count, rng):
    gold, *models = scenario.sample_outcomes(rng)
    first, second = (compute_outcomes(gold, each) for each in models)
    truths = {
        "macro_f1": compute_macro_f1(first.sum(axis=1)),
        "micro_f1": compute_micro_f1(first.sum(axis=1)),
        "samples_f1": compute_f1(first.sum(axis=2), zero_division=1).mean(),
        "samples_f1_strict": compute_f1(first.sum(axis=2)).mean(),
    }
    # A baseline that never predicts the rarer labels does not share the first model's bias.
    is_frequent = np.arange(scenario.label_count) < scenario.label_count / 2
    baselines = {
        "difference, similar model": second,
        "difference, no rare labels": compute_outcomes(gold, models[0] & is_frequent),
    }
    differences = {
        name: truths["macro_f1"] - compute_macro_f1(outcomes.sum(axis=1))
        for name, outcomes in baselines.items()
    }
    records = defaultdict(list)
    for rows in rng.integers(POPULATION_SIZE, size=(trial_count, text_count)):
        metrics = compute_multi_label_metrics(gold[rows], models[0][rows])
        for name, truth in truths.items():
            records[name].append(build_record(metrics, name, truth))
        for name, outcomes in baselines.items():
            comparison = compare_paired(compute_macro_f1, first[:, rows], outcomes[:, rows])
            records[name].append(build_record(comparison, "difference", differences[name]))
    return records


def simulate_accuracy_difference(discordant_shares, text_count, trial_count, rng):
    """`discordant_shares`: of the texts that only the first, or only the second, gets right."""
    records, labels = defaultdict(list), np.eye(4)
    shares = [*discordant_shares, 0.1, 0.9 - sum(discordant_shares)]
    for cases in rng.choice(4, (trial_count, text_count), p=shares):
        gold = rng.integers(4, size=text_count)
        first, second = (
            compute_outcomes(labels[gold], labels[(gold + np.isin(cases, wrong)) % 4])
            for wrong in ((1, 2), (0, 2))
        )
        comparison = compare_paired(compute_micro_f1, first, second, pooled=True)
        records["difference"].append(build_record(comparison, "difference", shares[0] - shares[1]))
    return records


def simulate_graph(scenario, text_count, trial_count, rng):
    """The second layer moves a share of label 0's texts to label 1, and redraws a fifth of all."""
    label_count, moved_share = scenario
    accuracy, records = 0.6, defaultdict(list)
    # Unmoved, a text of label 0 is predicted as any one other label at this rate.
    confusion_rate = (1 - accuracy) / label_count
    true_weights = np.zeros((label_count, label_count))
    true_weights[0] = -100 * moved_share * confusion_rate
    true_weights[0, 1] += 100 * moved_share
    true_weights = true_weights - true_weights.T
    for gold in rng.integers(label_count, size=(trial_count, text_count)):
        guesses = rng.integers(label_count, size=(2, text_count))
        first, redrawn = np.where(rng.random(guesses.shape) < accuracy, gold, guesses)
        second = np.where(rng.random(text_count) < 0.2, redrawn, first)
        second[(gold == 0) & (rng.random(text_count) < moved_share)] = 1
        for edge in emotion_graph(gold, [[first, second]]).table.itertuples():
            truth = true_weights[edge.source, edge.target]
            records["edge weight"].append((edge.ci_low, truth, edge.ci_high))
    return records


def simulate_pad(norm_count, text_count, trial_count, rng):
    """Each of 32 embeddings is a linear image of its PAD values, with label and sampling noise."""
    records, emotions = defaultdict(list), [f"emotion{index}" for index in range(32)]
    for _ in range(trial_count):
        values = pd.DataFrame(rng.uniform(-0.9, 0.9, (32, 3)), emotions, DIMENSIONS)
        noise = rng.normal(0, np.sqrt(1 + 9 * 32 / text_count), (32, 24))
        table = pad_space(values @ rng.normal(size=(3, 24)) + noise, values[:norm_count]).table
        for name in DIMENSIONS:
            rows = zip(table[f"{name}_low"], values[name], table[f"{name}_high"], strict=True)
            records["PAD"] += list(rows)[norm_count:]
    return records


SIMULATIONS = {
    simulate_multi_label: MULTI_LABEL_SCENARIOS,
    simulate_accuracy_difference: {"distinct models": (0.15, 0.1), "similar models": (0.02, 0.002)},
    simulate_graph: GRAPH_SCENARIOS,
    simulate_pad: PAD_SCENARIOS,
}


def compute_min_accuracy_coverage(text_count):
    """Return the exact coverage at the least favourable of 999 true accuracies."""
    counts, truths = np.arange(text_count + 1), np.linspace(0.001, 0.999, 999)[:, None]
    low, high = compute_wilson_interval(counts, text_count)
    is_covered = (low <= truths) & (truths <= high)
    return (binom.pmf(counts, text_count, truths) * is_covered).sum(axis=1).min()


def measure_coverage(simulate, scenario_name, text_count, trial_count):
    """Return the coverage, the mean width and the number of intervals, per interval name."""
    scenario, rng = SIMULATIONS[simulate][scenario_name], np.random.default_rng(0)
    rows = {}
    for name, records in simulate(scenario, text_count, trial_count, rng).items():
        low, truth, high = np.array(records).T
        coverage = np.mean((low <= truth) & (truth <= high))
        rows[name] = {"coverage": coverage, "width": np.mean(high - low), "count": len(records)}
    return pd.DataFrame.from_dict(rows, orient="index")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    trials = parser.parse_args().trials
    for count in TEXT_COUNTS:
        print(f"accuracy, {count} texts: at least {compute_min_accuracy_coverage(count):.3f}")
    for simulation, scenarios in SIMULATIONS.items():
        results = {
            (name, count): measure_coverage(simulation, name, count, trials)
            for name in scenarios
            for count in TEXT_COUNTS
        }
        table = pd.concat(results).unstack(1).round(3)
        print(f"\n{simulation.__name__}\n{table.to_string()}", flush=True)
