"""Conversion of cell values."""

import json
import re
from typing import Any

from emoprobe.data.table import ABSENT

FLAGS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n", ""), False),
}
# Spreadsheets evaluate these as formulas. A single sign, such as "-", remains text.
_FORMULA = re.compile(r"\s*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"\s*[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?%?\s*")


def convert_to_text(cell: Any) -> str:
    """Convert a cell to an encodable string.

    Args:
        cell: A cell value of any type.

    Returns:
        "" for a missing value, JSON for a list or dict, otherwise `str(cell)`.
    """
    if type(cell) is str and cell.isascii():
        return cell
    if cell is None or cell is ABSENT or cell != cell:
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    text = serialize_json(cell) if isinstance(cell, list | dict) else str(cell)
    # JSON can contain a lone surrogate, which no encoding can write.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def convert_whole_float(cell: Any) -> Any:
    """Restore the integers of a format that stores every number as a float.

    Args:
        cell: A cell value of any type.

    Returns:
        An int for a float that represents one exactly, otherwise `cell`.
    """
    return (
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
    )


def parse_number(cell: Any) -> float:
    """Parse a number with a decimal point or comma, and a hyphen or a minus sign.

    Args:
        cell: A cell value of any type.

    Returns:
        The value.

    Raises:
        ValueError: If the cell is not a number.
    """
    return float(convert_to_text(cell).replace(",", ".").replace("−", "-"))


def serialize_json(value: Any) -> str:
    """Serialize a value without escaping non-ASCII characters.

    Args:
        value: Any value. Unknown types are converted with `str`.

    Returns:
        JSON text.
    """
    return json.dumps(value, ensure_ascii=False, default=str)


def is_formula(text: str) -> bool:
    """Test whether a spreadsheet would evaluate a cell.

    Args:
        text: Input text.

    Returns:
        True if it starts with `=`, `+`, `-` or `@` and is not a number.
    """
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)
