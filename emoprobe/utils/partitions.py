"""Partial means, which are stored in place of the vectors of individual texts."""

from collections.abc import Sequence

import numpy as np

MIN_TEXTS_PER_VECTOR = 5
MAX_PARTITIONS = 8  # per label, to bound the file size


def compute_partition_means(partitions: Sequence[np.ndarray]) -> np.ndarray:
    """Reduce each partition to one row, so that the rows' mean is that of all vectors.

    Args:
        partitions: Arrays of vectors, which may differ in length.

    Returns:
        One row per partition. It is the partition's mean if all have the same length.
    """
    vectors = np.concatenate(partitions)
    mean, scale = vectors.mean(axis=0), len(partitions) / len(vectors)
    return np.array([mean + (each - mean).sum(axis=0) * scale for each in partitions])
