"""Pleasure, arousal and dominance (PAD) for every emotion, from the norms of some of them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import stdtrit

from emoprobe.analysis.embeddings import EmbeddingRuns, Embeddings
from emoprobe.analysis.norms import DIMENSIONS, load_default_norms, validate_norms
from emoprobe.analysis.pad_models import PAD_MODELS, predict_gaussian_process
from emoprobe.analysis.plots.pad import plot_pad, plot_pad_3d
from emoprobe.analysis.taxonomy import match_labels
from emoprobe.errors import UserError
from emoprobe.utils.statistics import QUANTILES

MIN_NORMS = 5


@dataclass(frozen=True)
class PadSpace:
    """PAD values of every emotion.

    Attributes:
        table: One row per emotion. The interval of a norm has zero width.
        held_out_mse: Leave-one-out error per dimension.
        mean_predictor_mse: The same for the baseline that predicts the mean of the other norms.
        method: Name of the regression method.
    """

    table: pd.DataFrame
    held_out_mse: pd.Series
    mean_predictor_mse: pd.Series
    method: str

    def get_errors(self) -> pd.DataFrame:
        """Tabulate both errors.

        Returns:
            One row per dimension.
        """
        both = {"held_out_mse": self.held_out_mse, "mean_predictor_mse": self.mean_predictor_mse}
        return pd.DataFrame(both).rename_axis("dimension").reset_index()

    def plot(self, ax: Axes | None = None, shares: pd.Series | None = None) -> Axes:
        """Draw pleasure against arousal.

        Args:
            ax: Axes to draw on. None creates a figure.
            shares: Each label's share of a corpus, which sets the marker sizes.

        Returns:
            The axes.
        """
        return plot_pad(self.table, ax, shares)

    def plot_3d(self, ax: Axes | None = None) -> Axes:
        """Draw all three dimensions.

        Args:
            ax: Axes to draw on. None creates a figure.

        Returns:
            The axes.
        """
        return plot_pad_3d(self.table, ax)


def pad_space(
    embeddings: Embeddings,
    norms: pd.DataFrame | None = None,
    method: str = "gaussian-process",
    readouts: pd.DataFrame | None = None,
) -> PadSpace:
    """Predict the PAD values of the emotions that have no norm.

    Args:
        embeddings: Vectors indexed by emotion, or one such table per run.
        norms: Known values indexed by emotion. None uses the default norms.
        method: `gaussian-process`, or the paper's `perceptron`.
        readouts: Predicted pleasure, arousal and dominance of texts, indexed by emotion. They
            improve the Gaussian process.

    Returns:
        The values, with intervals and leave-one-out errors.

    Raises:
        UserError: If `method` is unknown, `readouts` is incomplete, or too few labels have a norm.
    """
    if method not in PAD_MODELS:
        raise UserError(f"method must be one of {', '.join(PAD_MODELS)}, got {method!r}.")
    runs, predict = EmbeddingRuns(embeddings), PAD_MODELS[method]
    if readouts is not None and predict is predict_gaussian_process:
        means = readouts.rename(index=str).reindex(columns=DIMENSIONS).groupby(level=0).mean()
        if (means := means.reindex(runs.emotions)).isna().any(axis=None):
            raise UserError(f"The readouts need {', '.join(DIMENSIONS)} for every emotion.")
        predict = partial(predict_gaussian_process, readouts=means.to_numpy())
    norms = load_default_norms() if norms is None else validate_norms(norms)
    norm_of = match_labels(runs.emotions, list(norms.index))
    if len(norm_of) < MIN_NORMS:
        raise UserError(
            f"PAD needs known values for at least {MIN_NORMS} labels, and has them for "
            f"{', '.join(norm_of) or 'none'}. Give your own with --norms."
        )
    vectors, values = runs.concatenate(), norms.loc[list(norm_of.values())].to_numpy()
    known = np.array([runs.emotions.index(label) for label in norm_of])

    # Labels that share a norm (joy, happy) are held out together, to prevent leakage.
    source = np.array(list(norm_of.values()))
    held_out, mean_baseline = np.empty_like(values), np.empty_like(values)
    for name in np.unique(source):
        is_held_out = source == name
        held_out[is_held_out] = predict(vectors, known[~is_held_out], values[~is_held_out])[
            known[is_held_out]
        ]
        mean_baseline[is_held_out] = values[~is_held_out].mean(axis=0)
    mse, mean_mse = (
        ((estimate - values) ** 2).mean(axis=0) for estimate in (held_out, mean_baseline)
    )

    estimates = predict(vectors, known, values)
    margins = np.tile(stdtrit(len(known), QUANTILES[1]) * np.sqrt(mse), (len(vectors), 1))
    estimates[known], margins[known] = values, 0
    table = pd.DataFrame(estimates, columns=DIMENSIONS)
    table.insert(0, "emotion", runs.emotions)
    table["source"] = ["norm" if label in norm_of else "predicted" for label in runs.emotions]
    for dimension, margin in zip(DIMENSIONS, margins.T, strict=True):
        table[f"{dimension}_low"] = (table[dimension] - margin).clip(lower=-1)
        table[f"{dimension}_high"] = (table[dimension] + margin).clip(upper=1)
    return PadSpace(table, pd.Series(mse, DIMENSIONS), pd.Series(mean_mse, DIMENSIONS), method)
