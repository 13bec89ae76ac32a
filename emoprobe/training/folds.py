"""Cross-validation folds."""

import numpy as np
from sklearn.model_selection import GroupKFold

from emoprobe.errors import UserError
from emoprobe.text.normalization import compute_duplicate_key


def create_folds(texts: list[str], count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Split texts into folds. Duplicates, such as retweets, stay in one fold.

    Args:
        texts: Input texts.
        count: Number of folds.

    Returns:
        The training and test indices of each fold.

    Raises:
        UserError: If `count` is below 2 or above the number of distinct texts.
    """
    # Integer group ids, because a NumPy string array pads every text to the longest.
    unique_keys, groups = np.unique(
        np.array(list(map(compute_duplicate_key, texts)), object), return_inverse=True
    )
    if not 2 <= count <= len(unique_keys):
        raise UserError(f"folds must be from 2 to {len(unique_keys)}, got {count}.")
    return list(GroupKFold(count, shuffle=True, random_state=0).split(groups, groups=groups))
