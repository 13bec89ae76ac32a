"""File formats: their names here, and their readers and writers in the submodules."""

import re
from pathlib import Path

from emoprobe.errors import UserError

OUTPUT_FORMATS = ("csv", "tsv", "xlsx", "jsonl", "json", "parquet")
TRANSCRIPT_FORMATS = ("vtt", "srt")
DOCUMENT_FORMATS = ("txt", "docx", *TRANSCRIPT_FORMATS)
FORMATS = (*OUTPUT_FORMATS, "xls", "ods", "sav", "dta", *DOCUMENT_FORMATS)
_OTHER_EXTENSIONS = {
    "tab": "tsv",
    "xlsm": "xlsx",
    "ndjson": "jsonl",
    "pq": "parquet",
    "zsav": "sav",
    "": "txt",
}
_SIGNATURES = {
    "ods": rb"PK\x03\x04.*opendocument\.spreadsheet",
    "xlsx": rb"PK\x03\x04",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1",
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>",
    "vtt": rb"WEBVTT",
    "srt": rb"\d+\s+[\d:,]+ --> ",
    "jsonl": rb'\{\s*"',
    "json": rb'\[\s*\{\s*"',
}


def get_extension_format(path: Path) -> str:
    """Map a file extension to a format name.

    Args:
        path: Path of the file.

    Returns:
        One of `FORMATS`, or the lower-case extension if it is unknown.
    """
    extension = path.suffix.lower().removeprefix(".")
    return _OTHER_EXTENSIONS.get(extension, extension)


def infer_format(path: Path, option: str) -> str:
    """Infer an input format from a file extension.

    Args:
        path: Path of the file.
        option: The flag that overrides the format, for the error message.

    Returns:
        One of `FORMATS`.

    Raises:
        UserError: If the extension is unknown.
    """
    if (file_format := get_extension_format(path)) not in FORMATS:
        raise UserError(
            f"{path} has an unknown extension. Use one of {', '.join(FORMATS)}, "
            f"or name the format with {option}."
        )
    return file_format


def infer_output_format(path: Path) -> str:
    """Infer an output format from a file extension.

    Args:
        path: Path of the file.

    Returns:
        One of `OUTPUT_FORMATS`.

    Raises:
        UserError: If the extension is not that of a writable format.
    """
    if (file_format := get_extension_format(path)) not in OUTPUT_FORMATS:
        raise UserError(
            f"{path} needs a table's extension: one of {', '.join(OUTPUT_FORMATS)}. "
            "Or name the format with --output-format."
        )
    return file_format


def infer_stream_format(path: Path) -> str:
    """Infer the format of buffered standard input from its first bytes.

    Args:
        path: Path of the buffer file.

    Returns:
        One of `FORMATS`.
    """
    with path.open("rb") as file:
        prefix = file.read(128).removeprefix(b"\xef\xbb\xbf").lstrip()
    return next((name for name, s in _SIGNATURES.items() if re.match(s, prefix, re.DOTALL)), "txt")


def list_visible_files(directory: Path) -> list[Path]:
    """List a directory recursively, without dot files and Word's lock files.

    Args:
        directory: Path of the directory.

    Returns:
        The files in natural order, so that `2.txt` precedes `10.txt`.
    """
    paths = (
        path
        for path in sorted(directory.rglob("*"))
        if path.is_file()
        and not any(part.startswith((".", "~$")) for part in path.relative_to(directory).parts)
    )
    return sorted(paths, key=lambda p: re.sub(r"\d+", lambda m: m[0].zfill(20), str(p).casefold()))


def list_source_files(path: Path) -> list[Path]:
    """List the files that `read_table` reads.

    Args:
        path: A file, or a directory of documents.

    Returns:
        `[path]` for a file, or else the directory's documents in row order.
    """
    if not path.is_dir():
        return [path]
    return [p for p in list_visible_files(path) if p.suffix[1:].lower() in DOCUMENT_FORMATS]
