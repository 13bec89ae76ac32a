"""Scoring in a background thread gives the results of scoring in turn."""

import threading
from unittest.mock import patch

import pytest
from fake_backend import build_predictor
from hypothesis import given
from hypothesis import strategies as st

from emoprobe.inference import predictor as predictor_module
from emoprobe.inference.overlap import run_overlapped

TEXTS = ["lovely", "so furious", "rude", "a lovely day", "rude and furious", "", "N/A"]


@given(st.lists(st.sampled_from(TEXTS), max_size=30), st.integers(1, 4), st.integers(0, 5))
def test_results_are_independent_of_chunk_and_cache_sizes(texts, chunk_size, cache_size):
    predictor = build_predictor()
    expected = [next(predictor.predict([text])) for text in texts]
    with patch.multiple(predictor_module, CHUNK_SIZE=chunk_size, RESULT_CACHE_SIZE=cache_size):
        assert list(predictor.predict(texts)) == expected


def test_text_in_unfinished_chunk_is_not_scored_again():
    predictor = build_predictor()
    list(predictor.predict(["lovely"] * 3 * predictor_module.CHUNK_SIZE))
    assert predictor.backend.token_count == 1


def test_next_chunk_is_prepared_while_task_runs():
    second_started = threading.Event()

    def start_chunk(chunk, submit):
        if chunk:
            second_started.set()
        return submit(lambda: second_started.wait(timeout=5))

    assert list(run_overlapped([0, 1], start_chunk, in_background=True)) == [True, True]


def test_task_error_reaches_caller():
    with pytest.raises(ZeroDivisionError):
        list(run_overlapped([0], lambda chunk, submit: submit(lambda: 1 / chunk), True))


def test_tasks_run_inline_after_interpreter_shutdown_begins():
    with patch("concurrent.futures.thread._shutdown", True):
        outputs = run_overlapped([1, 2], lambda chunk, submit: submit(lambda: chunk * 2), True)
        assert list(outputs) == [2, 4]
