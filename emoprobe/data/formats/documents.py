"""Documents and transcripts, read as a table with a row per document or per speaker turn."""

from collections.abc import Sequence
from pathlib import Path

from emoprobe.data.formats import (
    DOCUMENT_FORMATS,
    TRANSCRIPT_FORMATS,
    get_extension_format,
    list_source_files,
    list_visible_files,
)
from emoprobe.data.formats.parse_errors import convert_parse_errors
from emoprobe.data.formats.text_file import TextFile
from emoprobe.data.formats.transcripts import parse_turns
from emoprobe.data.table import ReadOptions, Row, Table
from emoprobe.errors import UserError

TRANSCRIPT_COLUMNS = ["document", "speaker", "start_seconds", "end_seconds", "text"]
# Text boxes are stored twice. Deleted, moved-away and hidden runs are not part of the text.
_PARAGRAPHS = ".//w:p[not(ancestor::w:txbxContent)]"
_RUNS = (
    ".//w:r[not(ancestor::w:txbxContent or ancestor::w:del or ancestor::w:moveFrom"
    " or w:rPr/w:vanish[not(@w:val='0' or @w:val='false')])]"
)


def read_directory(directory: Path, name: str, options: ReadOptions) -> Table:
    """Read the documents and transcripts of a directory and its subdirectories.

    Args:
        directory: Path of the directory.
        name: Name of the directory in messages.
        options: Read options.

    Returns:
        The table. `document` is each file's path relative to `directory`.

    Raises:
        UserError: If the directory has no document.
    """
    paths = list_source_files(directory)
    extensions = ", ".join(f".{each}" for each in DOCUMENT_FORMATS)
    if not paths:
        raise UserError(f"The directory {name} has no documents ({extensions}).")
    documents = [(p, p.relative_to(directory).as_posix(), get_extension_format(p)) for p in paths]
    table = read_documents(documents, name, options)
    if skipped := sorted(set(list_visible_files(directory)) - set(paths)):
        return table.add_warning(
            f"skipped {len(skipped):,} files, such as {skipped[0].name}. It reads only {extensions}"
        )
    return table


def read_documents(
    documents: Sequence[tuple[Path, str, str]], name: str, options: ReadOptions
) -> Table:
    """Read documents and transcripts into one table.

    Args:
        documents: The path, the `document` value and the format of each file.
        name: Name of the source in messages.
        options: Read options.

    Returns:
        The table, with `TRANSCRIPT_COLUMNS` if any file is a transcript.
    """
    rows: list[Row] = []
    warnings = set()
    for path, document, file_format in documents:
        if file_format == "docx":
            rows.append([document, None, None, None, _read_docx_text(path, document)])
            continue
        file = TextFile(path, document, options.encoding)
        warnings.add(file.warning)
        text = "\n".join(line.rstrip("\r\n") for line in file.iter_lines()).strip()
        if file_format in TRANSCRIPT_FORMATS:
            rows += [[document, *turn] for turn in parse_turns(text, document, file_format)]
        else:
            rows.append([document, None, None, None, text])
    table = Table(name, TRANSCRIPT_COLUMNS, len(rows), lambda: enumerate(rows, 1), "row")
    has_turns = any(file_format in TRANSCRIPT_FORMATS for _, _, file_format in documents)
    table = table if has_turns else table.select_columns([0, len(TRANSCRIPT_COLUMNS) - 1])
    return table.add_warning(max(warnings, default=""))


def _read_docx_text(path: Path, name: str) -> str:
    import docx  # slow to import

    with convert_parse_errors(name, "a docx document"), path.open("rb") as file:
        body = docx.Document(file).element.body
    # `Document.paragraphs` would omit tables, content controls and tracked insertions.
    paragraphs = ("".join(run.text for run in p.xpath(_RUNS)) for p in body.xpath(_PARAGRAPHS))
    return "\n\n".join(filter(str.strip, paragraphs))
