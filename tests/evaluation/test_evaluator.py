import json
import tracemalloc
from dataclasses import replace

import factories
import numpy as np
import pytest

from emoprobe import UserError
from emoprobe.training import evaluate
from emoprobe.training.folds import create_folds


def test_comparison_detects_only_large_difference(pipe, nbsvm):
    good = evaluate(pipe, factories.build_corpus(100, seed=2))

    def add_errors(count):
        return replace(
            good,
            predictions=np.vstack(
                [np.roll(good.predictions[:count], 1, 1), good.predictions[count:]]
            ),
        )

    close, far = good.compare(add_errors(2)), good.compare(add_errors(30))
    assert (close["separable"], far["separable"]) == (False, True)
    assert far["difference_low"] < 0.3 < far["difference_high"]
    with pytest.raises(UserError, match="same texts and labels"):
        good.compare(evaluate(nbsvm, factories.build_corpus(100, max_labels=2)))


def test_model_is_not_separable_from_itself(command, nbsvm, tmp_path):
    factories.build_corpus(50, max_labels=2).to_csv(tmp_path / "data.csv")
    printed = command("evaluate", nbsvm, tmp_path / "data.csv", "--against", nbsvm)
    assert "cannot separate" in printed.out


def test_cross_validation_predicts_every_text_out_of_fold(command, tmp_path):
    def measure_accuracy(data):
        data.to_csv(tmp_path / "data.csv")
        printed = command("cross-validate", tmp_path / "data.csv", "--recipe=nbsvm", "--json")
        assert json.loads(printed.out)["n"] == len(data)
        return json.loads(printed.out)["accuracy"]

    data = factories.build_corpus(300).query("label in ['Joy', 'fear', 'hope']")
    assert measure_accuracy(data) > 0.9
    # Duplicated, uninformative texts: only leakage across folds could predict them.
    unrelated = data.assign(text=[f"word{i} word{i + 1}" for i in range(len(data))])
    assert measure_accuracy(unrelated.iloc[[*range(len(data))] * 2]) < 0.5


def test_fold_memory_is_independent_of_longest_text():
    texts = [*map(str, range(4000)), "long " * 1000]
    tracemalloc.start()
    create_folds(texts, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
