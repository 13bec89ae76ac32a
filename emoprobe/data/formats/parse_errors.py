"""Conversion of a parsing library's exceptions to `UserError`."""

from collections.abc import Iterator
from contextlib import contextmanager

from emoprobe.errors import UserError


@contextmanager
def convert_parse_errors(name: str, description: str) -> Iterator[None]:
    """Report a failure to parse a binary file as invalid input.

    The libraries raise arbitrary exception types on a corrupt file, from zlib's to `KeyError`.

    Args:
        name: Name of the file in messages.
        description: The expected kind of file, such as `an xlsx workbook`.

    Raises:
        UserError: If the block raises any exception other than one of the environment.
    """
    try:
        yield
    except (UserError, ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise UserError(
            f"{name} is not {description}, or is damaged or encrypted ({error}). "
            "If it has another format, name that with --format."
        ) from error
