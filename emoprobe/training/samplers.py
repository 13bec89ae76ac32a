"""Batch sampling and collation for training."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from emoprobe.text.normalization import preprocess_texts
from emoprobe.training.perturbation import perturb_text

BATCHES_PER_POOL = 50
MICRO_BATCH_SIZE = 16


class LengthGroupedBatchSampler:
    """Yields random batches of similar length, determined by the seed and the epoch only.

    Trainer's length grouping uses the global random state, so a run that resumes mid-epoch would
    repeat some texts and skip others.

    Args:
        lengths: Token count of each row of all tables.
        batch_size: Rows per batch.
        seed: Seed of the shuffling.
        epoch: Returns the current epoch index.
        table_sizes: Row count of each table. Every epoch has all rows of the first.
        extra_row_counts: Rows per epoch of each further table, taken cyclically.
    """

    def __init__(
        self,
        lengths: Sequence[int],
        batch_size: int,
        seed: int,
        epoch: Callable[[], int],
        table_sizes: Sequence[int],
        extra_row_counts: Sequence[int] = (),
    ) -> None:
        self.lengths = np.asarray(lengths)
        self.batch_size = batch_size
        self.seed = seed
        self.epoch = epoch
        self.first, *extra = np.split(np.arange(len(lengths)), np.cumsum(table_sizes)[:-1])
        self.extra = [np.random.default_rng(seed).permutation(rows) for rows in extra]
        self.extra_row_counts = extra_row_counts

    def __len__(self) -> int:
        return -(-len(self._select_rows(0)) // self.batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        random = np.random.default_rng([self.seed, self.epoch()])
        batches = []
        shuffled = random.permutation(self._select_rows(self.epoch()))
        for pool in _split_rows(shuffled, self.batch_size * BATCHES_PER_POOL):
            batches += _split_rows(
                pool[np.argsort(self.lengths[pool], kind="stable")], self.batch_size
            )
        # Accelerate requires the incomplete batch to be last when it shards batches.
        order = [*random.permutation(len(batches) - 1), -1]
        return (batches[index].tolist() for index in order)

    def _select_rows(self, epoch: int) -> np.ndarray:
        extra_rows = [
            rows.take(np.arange(count) + epoch * count, mode="wrap")
            for rows, count in zip(self.extra, self.extra_row_counts, strict=True)
        ]
        return np.concatenate([self.first, *extra_rows])


@dataclass(frozen=True)
class PerturbingCollator:
    """Pads a batch. A training batch, which has `row`, is followed by its perturbed copies."""

    tokenizer: Any
    texts: list[str]
    clean_tweets: bool

    def __call__(self, examples: list[dict[str, Any]]) -> Any:
        """Collate `examples` into tensors."""
        if "row" not in examples[0]:
            return self.tokenizer.pad(examples, return_tensors="pt")
        rows = [example["row"] for example in examples]
        random = Random(str(rows))  # a resumed run then makes the same edits
        texts = [self.texts[row] for row in rows]
        texts += [perturb_text(text, random) for text in texts]
        batch = self.tokenizer(
            preprocess_texts(texts, self.clean_tweets), padding=True, truncation=True
        )
        return {
            name: torch.from_numpy(np.array(ids)) for name, ids in {**batch, "row": rows}.items()
        }


def split_batch_by_length(batch: dict[str, Tensor]) -> Iterator[tuple[float, dict[str, Tensor]]]:
    """Split a padded batch into micro-batches with less padding.

    Args:
        batch: Model inputs.

    Yields:
        Each micro-batch's share of the rows, and its inputs.
    """
    mask = batch["attention_mask"]
    for rows in mask.sum(dim=1).argsort(stable=True).split(MICRO_BATCH_SIZE):
        part = {name: values[rows] for name, values in batch.items()}
        for name in ("input_ids", "attention_mask"):
            part[name] = part[name][:, mask[rows].bool().any(dim=0)]
        yield len(rows) / len(mask), part


def _split_rows(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(rows, range(size, len(rows), size))
