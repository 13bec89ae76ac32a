"""Scoring of a table in memory."""

from typing import TYPE_CHECKING, Any

import numpy as np

from emoprobe.data.table import ReadOptions
from emoprobe.errors import UserError
from emoprobe.hub.bundled import DEFAULT_MODEL
from emoprobe.hub.loading import ModelSource, load_predictor
from emoprobe.scoring.table_scorer import TableScorer, find_text_columns

if TYPE_CHECKING:
    import pandas as pd

_DTYPES = {float: "float64", int: "Int64"}


def score_dataframe(
    frame: "pd.DataFrame",
    text_column: Any = None,
    model: ModelSource = DEFAULT_MODEL,
    *,
    label_set: str | None = None,
    by: str | None = None,
    explain: bool | None = None,
    missing: Any = None,
    scores: bool = False,
    any_language: bool | None = None,
    backend: str = "auto",
) -> "pd.DataFrame":
    """Copy a DataFrame and append the columns that `emoprobe predict` writes.

    Options that are None keep the values of a loaded `model`.

    Args:
        frame: Input table. It is not modified.
        text_column: Name of the text column, or a list of names. None detects it.
        model: A bundled model's name, a directory, a Hub id, or a loaded model.
        label_set: Name of the label set.
        by: `sentence` gives one row per sentence, each with the index of its input row.
        explain: Add the column `evidence`.
        missing: A value, or several, to treat as non-answers beside the built-in ones.
        scores: Add a `score_<label>` column per label.
        any_language: Skip the language check.
        backend: As in `emoprobe.load`, for a model that is not loaded yet.

    Returns:
        The input's index, columns and types, followed by the result columns. With one text
        column, `attrs["emoprobe_text_column"]` has its name, for `build_report`.

    Raises:
        UserError: If `frame` is not a DataFrame, or the text column is unknown or ambiguous.
    """
    import pandas as pd  # slow to import, and scoring a file does not need it

    from emoprobe.data.sources import open_splits

    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"frame must be a pandas DataFrame, got {type(frame).__name__}.")
    table = open_splits(frame, ReadOptions(), "input")["input"]
    names = text_column if pd.api.types.is_list_like(text_column) else [text_column]
    text_columns = find_text_columns(table, [str(name) for name in names if name is not None])
    predictor = load_predictor(
        model,
        backend=backend,
        text_count=table.row_count * len(text_columns),
        label_set=label_set,
        by=by,
        explain=explain,
        missing=missing,
        any_language=any_language,
    )
    scorer = TableScorer(table, text_columns, predictor, scores)
    groups = [output_rows for _, output_rows in scorer.score_rows(table.iter_rows())]
    scored = frame.iloc[np.repeat(np.arange(len(frame)), list(map(len, groups)) or 0)]
    results = pd.DataFrame(
        [cells for group in groups for cells in group],
        index=scored.index,
        columns=list(scorer.column_types),
    )
    dtypes = {name: _DTYPES[kind] for name, kind in scorer.column_types.items() if kind in _DTYPES}
    output = pd.concat([scored, results.astype(dtypes)], axis=1)
    if len(text_columns) == 1:
        output.attrs["emoprobe_text_column"] = table.columns[text_columns[0]]
    return output
