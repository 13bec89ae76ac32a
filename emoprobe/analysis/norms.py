"""Reference pleasure, arousal and dominance values of emotion words."""

from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

from emoprobe.data.cells import convert_to_text, parse_number
from emoprobe.data.io import read_table
from emoprobe.errors import UserError

DIMENSIONS = ["pleasure", "arousal", "dominance"]


def load_paper_norms() -> pd.DataFrame:
    """Load the 22 rows of Russell & Mehrabian (1977) that Guo & Choi train on.

    Returns:
        Norms indexed by emotion.
    """
    with files("emoprobe.analysis").joinpath("pad_norms.csv").open() as file:
        return pd.read_csv(file, index_col="emotion")[DIMENSIONS]


def load_default_norms() -> pd.DataFrame:
    """Load the paper's norms without "devastated", whose row is that of "overwhelmed".

    Returns:
        Norms indexed by emotion.
    """
    return load_paper_norms().drop("devastated")


def read_norms(path: str | Path) -> pd.DataFrame:
    """Read a table with the columns `emotion`, `pleasure`, `arousal` and `dominance`.

    Args:
        path: Path of the file.

    Returns:
        Validated norms indexed by emotion.

    Raises:
        UserError: If a value is not a number.
    """
    table = read_table(path)
    emotion, *dimensions = map(table.get_column_index, ["emotion", *DIMENSIONS])
    names, values = [], []
    for number, row in table.iter_numbered_rows():
        names.append(convert_to_text(row[emotion]))
        try:
            values.append([parse_number(row[i]) for i in dimensions])
        except ValueError as error:
            raise UserError(
                f"{table.format_location(number)}: each dimension needs a number."
            ) from error
    return validate_norms(pd.DataFrame(values, index=names, columns=DIMENSIONS))


def validate_norms(norms: pd.DataFrame) -> pd.DataFrame:
    """Check the columns, the range and the uniqueness of norms.

    Args:
        norms: A table with `emotion` as its index or as a column.

    Returns:
        The three dimensions as floats, indexed by emotion.

    Raises:
        UserError: If a column is missing, a value is outside [-1, 1], or an emotion is repeated.
    """
    norms = norms.set_index("emotion") if "emotion" in norms else norms
    if not set(DIMENSIONS) <= set(norms):
        raise UserError(f"Norms need the columns {', '.join(DIMENSIONS)}, indexed by emotion.")
    norms = norms[DIMENSIONS].astype(float)
    if len(outside := norms.index[~(np.abs(norms) <= 1).all(axis=1)]):
        raise UserError(f"The norms of {outside[0]!r} must be numbers from -1 to 1.")
    if len(repeated := norms.index[norms.index.duplicated()]):
        raise UserError(f"The norms list {repeated[0]!r} more than once.")
    return norms
