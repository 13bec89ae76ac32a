"""A scoring job: validate the input, score it in resumable chunks, and write the output once."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from emoprobe.data.formats import infer_output_format, list_source_files
from emoprobe.data.io import check_output, read_table, write_table
from emoprobe.data.table import ReadOptions, Row, append_cells
from emoprobe.errors import UserError
from emoprobe.hub.bundled import DEFAULT_MODEL
from emoprobe.hub.loading import ModelSource, load_predictor
from emoprobe.inference.predictor import CHUNK_SIZE
from emoprobe.scoring.chunk_store import ChunkStore, InputChangedError
from emoprobe.scoring.table_scorer import TableScorer, find_text_columns
from emoprobe.utils.distributed import (
    get_process_count,
    get_process_index,
    select_process_device,
    wait_for_processes,
)
from emoprobe.utils.files import (
    compute_file_digest,
    get_partial_directory,
    lock_output,
    require_new_file,
    reserve_directory,
    write_atomically,
)


@dataclass(frozen=True)
class Summary:
    """The outcome of `score_file`.

    Attributes:
        statuses_by_column: Count of texts, or of sentences, per status, by text column.
        renamed: The new name of each result column that collided with an input column.
        escaped_formulas: Number of cells that got a leading apostrophe.
    """

    statuses_by_column: dict[str, Counter[str]]
    renamed: dict[str, str]
    escaped_formulas: int

    @property
    def text_column(self) -> str:
        """Name of the first scored column."""
        return next(iter(self.statuses_by_column))

    @property
    def statuses(self) -> Counter[str]:
        """Count per status, over all text columns."""
        return sum(self.statuses_by_column.values(), Counter())


def score_file(
    source: str | Path,
    output: str | Path,
    model: ModelSource = DEFAULT_MODEL,
    *,
    options: ReadOptions | None = None,
    text_column: str | Sequence[str] | None = None,
    output_format: str | None = None,
    label_set: str | None = None,
    by: str | None = None,
    explain: bool | None = None,
    missing: Any = None,
    scores: bool = False,
    report: str | Path | None = None,
    any_language: bool | None = None,
    backend: str = "auto",
    escape_formulas: bool = True,
    overwrite: bool = False,
    source_name: str = "",
    **report_options: Any,
) -> Summary | None:
    """Copy a table and append the model's results as columns.

    Repeating an interrupted call resumes it. Under torchrun, the processes share the rows.
    Options that are None keep the values of a loaded `model`.

    Args:
        source: Input file, or a directory of documents.
        output: Output file.
        model: A bundled model's name, a directory, a Hub id, or a loaded model.
        options: Read options.
        text_column: Name of the text column, or a list of names. None uses `options`.
        output_format: None uses the extension of `output`.
        label_set: Name of the label set.
        by: `sentence` writes one row per sentence.
        explain: Add the column `evidence`.
        missing: A value, or several, to treat as non-answers beside the built-in ones.
        scores: Add a `score_<label>` column per label.
        report: Path of an HTML report to write.
        any_language: Skip the language check.
        backend: As in `emoprobe.load`, for a model that is not loaded yet.
        escape_formulas: In CSV and TSV, prefix formulas with an apostrophe.
        overwrite: Replace an existing output or report.
        source_name: Name of the input in messages. Defaults to `source`.
        **report_options: Passed to `build_report`, such as `group_by`.

    Returns:
        The summary, or None on processes other than the main one.

    Raises:
        UserError: If the input is malformed or changes, an output exists or is being written, or
            `report_options` are given without `report`.
    """
    source, output, options = Path(source), Path(output), options or ReadOptions()
    output_format = output_format or infer_output_format(output)
    report_options = {key: value for key, value in report_options.items() if value is not None}
    if report_options and not report:
        raise UserError(f"The report option {min(report_options)} needs --report.")
    names = [text_column] if isinstance(text_column, str) else text_column
    if names:
        options = replace(options, text_column=names[0])

    with _lock_outputs(source, [output, Path(report)] if report else [output], overwrite):
        digests = _compute_digests(source)
        table = read_table(source, options, source_name)
        text_columns = find_text_columns(table, names or options.text_column)
        if report:
            from emoprobe.reporting import validate_report_options

            validate_report_options(table.columns, overwrite=overwrite, **report_options)
        predictor = load_predictor(
            model,
            None if backend.startswith("onnx") else select_process_device(),
            backend=backend,
            text_count=table.row_count * len(text_columns),
            label_set=label_set,
            by=by,
            explain=explain,
            missing=missing,
            any_language=any_language,
        )
        scorer = TableScorer(table, text_columns, predictor, scores)
        row_count = scorer.count_output_rows() if output_format == "xlsx" else table.row_count
        check_output(replace(table, row_count=row_count), output_format, len(scorer.column_types))

        store = ChunkStore(get_partial_directory(output), scorer)
        _reserve_store(store, [digests, asdict(options)])
        with _reject_changed_input(store, source, digests):
            store.score_pending_chunks(get_process_index(), get_process_count())
        wait_for_processes()
        if get_process_index():
            return None
        with write_atomically(output) as temp_path, _reject_changed_input(store, source, digests):
            summary = _write_output(temp_path, output_format, store, escape_formulas)
        shutil.rmtree(store.directory)
        if report:
            _write_report(output, output_format, Path(report), scorer, report_options)
        return summary


@contextmanager
def _lock_outputs(source: Path, paths: list[Path], overwrite: bool) -> Iterator[None]:
    """Check the output paths. The main process locks them first, so that the check stays true."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise UserError("The report and the output need different names.")
    with ExitStack() as stack:
        for path in paths:
            if path.exists() and source.exists() and path.samefile(source):
                raise UserError(f"{path} is the input. Choose another name for the output.")
            require_new_file(path, overwrite=True)
            if not get_process_index():
                stack.enter_context(lock_output(path))
            require_new_file(path, overwrite)
        yield


def _compute_digests(source: Path) -> dict[str, str]:
    paths = filter(Path.is_file, list_source_files(source))
    return {path.relative_to(source).as_posix(): compute_file_digest(path) for path in paths}


def _reserve_store(store: ChunkStore, input_description: Any) -> None:
    """Tie the directory to everything that determines its chunks, on the main process first."""
    scorer, predictor = store.scorer, store.scorer.predictor
    job = [
        *(input_description, scorer.text_columns, list(scorer.column_types), CHUNK_SIZE),
        *(predictor.backend.compute_fingerprint(), predictor.schema.label_set.name),
        *(predictor.any_language, predictor.missing),
    ]
    if not get_process_index():
        store.directory.mkdir(0o700, exist_ok=True)  # its chunks can quote a private input
        reserve_directory(store.directory, job)
    wait_for_processes()
    reserve_directory(store.directory, job)


@contextmanager
def _reject_changed_input(
    store: ChunkStore, source: Path, digests: dict[str, str]
) -> Iterator[None]:
    """Raise a `UserError` if the input has changed when the block ends or fails."""
    try:
        try:
            yield
        except Exception as error:  # a half-saved input can fail in any parser
            if _compute_digests(source) != digests:
                raise InputChangedError from error
            raise
        if _compute_digests(source) != digests:
            raise InputChangedError
    except InputChangedError:
        shutil.rmtree(store.directory, ignore_errors=True)  # other processes also delete it
        raise UserError(
            f"{store.table.name} changed while it was being scored, so no output was written. "
            "Repeat the command."
        ) from None


def _write_output(
    path: Path, output_format: str, store: ChunkStore, escape_formulas: bool
) -> Summary:
    scorer = store.scorer
    statuses: dict[str, Counter[str]] = {name: Counter() for name in scorer.status_offsets}

    def iter_output_rows() -> Iterator[Row]:
        for row, cells in store.iter_scored_rows():
            for name, offset in scorer.status_offsets.items():
                if cells[offset]:
                    statuses[name][cells[offset]] += 1
            yield append_cells(row, cells)

    escaped_count = write_table(
        path, output_format, scorer.table, scorer.column_types, iter_output_rows(), escape_formulas
    )
    return Summary(statuses, scorer.renamed, escaped_count)


def _write_report(
    output: Path, output_format: str, page: Path, scorer: TableScorer, options: dict[str, Any]
) -> None:
    from emoprobe.reporting import build_report

    names = list(scorer.status_offsets)
    try:
        build_report(
            output,
            page,
            text_column=names[0] if len(names) == 1 else None,
            source_name=Path(scorer.table.name).name,
            read_options=ReadOptions(format=output_format),
            **options,
        )
    except UserError as error:
        raise UserError(
            f"{error} The scored table is complete: `emoprobe report` builds the page from it."
        ) from error
