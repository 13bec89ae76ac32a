import factories
import pandas as pd
import pytest

from emoprobe import UserError
from emoprobe.training import model_selection, sweep


def test_sweep_resumes_and_writes_summary(encoder, tmp_path, monkeypatch):
    started, run = [], model_selection.run_training

    def record_run(corpus, recipe, *directories):
        started.append((recipe.widths, recipe.num_heads, recipe.arguments["seed"]))
        if len(started) == 3:
            raise KeyboardInterrupt
        return run(corpus, recipe, *directories)

    monkeypatch.setattr(model_selection, "run_training", record_run)
    settings = factories.FAST_SETTINGS | {"encoder": encoder, "frozen": True}
    settings |= {"shapes": [(4,), ()], "heads": [1, 2], "seeds": [1, 2]}
    with pytest.raises(KeyboardInterrupt):
        sweep(factories.build_corpus(100), tmp_path, **settings)
    runs = sweep(factories.build_corpus(100), tmp_path, **settings)
    assert (len(runs), len(set(started)), len(started)) == (6, 6, 7)
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 6
    assert (tmp_path / "summary.md").read_text() == model_selection.summarize_runs(runs)
    assert not (tmp_path / "unfinished").exists()
    with pytest.raises(UserError, match="other data or settings"):
        sweep(factories.build_corpus(100), tmp_path, learning_rate=1.0, **settings)


def test_summary_has_mean_and_sd():
    runs = {"widths": ["8", "8", "none"], "heads": [2, 2, 0], "valid_accuracy": [0.5, 0.6, 0.4]}
    assert model_selection.summarize_runs(pd.DataFrame(runs)).splitlines()[2:] == [
        "| k | 8 | none |",
        "| --- | --- | --- |",
        "| 0 |  | 40.0 (1) |",
        "| 2 | 55.0 ± 7.1 (2) |  |",
    ]
