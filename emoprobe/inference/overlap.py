"""Overlapping the model's work on one chunk with the text processing of its neighbours."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Chunk = TypeVar("Chunk")
Output = TypeVar("Output")
Submit = Callable[[Callable[[], Any]], Callable[[], Any]]
"""Schedules a task, and returns a function that waits for its result."""


def run_overlapped(
    chunks: Iterable[Chunk],
    start_chunk: Callable[[Chunk, Submit], Callable[[], Output]],
    in_background: bool,
) -> Iterator[Output]:
    """Process chunks in order, and start each one before the previous one is finished.

    Args:
        chunks: The input.
        start_chunk: Submits a chunk's tasks, and returns the function that finishes it.
        in_background: Run the tasks in one other thread. With False, each chunk is finished before
            the next one is read.

    Yields:
        The output of each chunk.
    """
    if not in_background:
        yield from (start_chunk(chunk, lambda task: task)() for chunk in chunks)
        return
    executor, finish_previous = ThreadPoolExecutor(1, "emoprobe"), None

    def submit_task(task: Callable[[], Any]) -> Callable[[], Any]:
        try:
            return executor.submit(task).result
        except RuntimeError:  # executors refuse tasks once the main thread has ended
            return task

    try:
        for chunk in chunks:
            finish_chunk = start_chunk(chunk, submit_task)
            if finish_previous:
                yield finish_previous()
            finish_previous = finish_chunk
        if finish_previous:
            yield finish_previous()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)  # an interrupt waits for one task only
