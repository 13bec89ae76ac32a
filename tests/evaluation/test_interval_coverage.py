"""A short, seeded run of the hardest scenarios in `benchmarks/interval_coverage.py`."""

import runpy
from pathlib import Path

import pytest

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/interval_coverage.py"))
MIN_COVERAGE = 0.9

pytestmark = pytest.mark.parametrize("text_count", SIMULATION["TEXT_COUNTS"])


def test_accuracy_interval_covers_every_true_value(text_count):
    assert SIMULATION["compute_min_accuracy_coverage"](text_count) >= MIN_COVERAGE


@pytest.mark.parametrize(
    ("simulation", "scenario", "trial_count"),
    [
        ("simulate_multi_label", "rare labels", 20),
        ("simulate_accuracy_difference", "similar models", 20),
        ("simulate_graph", "32 labels", 3),
        ("simulate_pad", "5 norms", 10),
    ],
)
def test_interval_covers_true_value(simulation, scenario, trial_count, text_count):
    results = SIMULATION["measure_coverage"](
        SIMULATION[simulation], scenario, text_count, trial_count
    )
    assert results["coverage"].min() >= MIN_COVERAGE
