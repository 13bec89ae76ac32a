"""Text files with encoding detection."""

from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from emoprobe.errors import UserError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
BLOCK_BYTES = 1 << 18


class TextFile:
    """A text file that can be streamed repeatedly.

    Args:
        path: Path of the file.
        name: Name of the file in messages.
        encoding: None detects one of `ENCODINGS`.
    """

    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path = path
        self.name = name
        self.encoding = encoding or self._detect_encoding()
        is_guess = self.encoding == "cp1252" and not encoding
        self.warning = (
            "not UTF-8, so read as cp1252. If accents look wrong, pass --encoding" * is_guess
        )

    def _detect_encoding(self) -> str:
        matches = charset_normalizer.from_bytes(
            self._read_first_non_ascii_block(),
            cp_isolation=ENCODINGS,
            threshold=float("inf"),  # emoji and stray symbols are not signs of a wrong encoding
            preemptive_behaviour=False,
        )
        return min([match.encoding for match in matches], key=ENCODINGS.index, default=ENCODINGS[0])

    def _read_first_non_ascii_block(self) -> bytes:
        with self.path.open("rb") as file:
            while (block := file.read(BLOCK_BYTES)) and block.isascii():
                pass
            # End on a whole character. UTF-16, which has zero bytes, already does.
            return block if b"\0" in block else block + file.readline()

    def iter_lines(self) -> Iterator[str]:
        """Stream the file without its byte order mark.

        Yields:
            Each line, with its original line ending.

        Raises:
            UserError: If the file cannot be decoded.
        """
        try:
            with self.path.open(encoding=self.encoding, newline="") as file:
                if first := file.readline().removeprefix("\ufeff"):
                    yield first
                yield from file
        except (UnicodeError, LookupError) as error:
            raise UserError(
                f"{self.name} cannot be read as {self.encoding} text ({error}). "
                "Save it as UTF-8, or name its encoding with --encoding."
            ) from error
