"""Results on disk in numbered chunks, so that a job can resume and processes can share it."""

import json
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from tqdm.auto import tqdm

from emoprobe.data.table import Row
from emoprobe.inference.predictor import CHUNK_SIZE
from emoprobe.scoring.table_scorer import TableScorer
from emoprobe.utils.files import write_atomically


class InputChangedError(Exception):
    """The input is not the one whose results are stored."""


class ChunkStore:
    """Stores a job's result cells as one JSON file per `CHUNK_SIZE` input rows.

    Args:
        directory: Holds the chunk files.
        scorer: Has the input table, and scores its rows.
    """

    def __init__(self, directory: Path, scorer: TableScorer) -> None:
        self.directory, self.scorer, self.table = directory, scorer, scorer.table
        self.chunks = range(-(-self.table.row_count // CHUNK_SIZE))

    def score_pending_chunks(self, process_index: int, process_count: int) -> None:
        """Score and write this process's chunks that are not on disk yet.

        Args:
            process_index: Rank of this process.
            process_count: Number of processes.
        """
        assigned = self.chunks[process_index::process_count]
        pending = dict.fromkeys(chunk for chunk in assigned if not self._get_path(chunk).exists())
        # One call for all chunks, so that the predictor's cache spans them.
        results = self.scorer.score_rows(
            row
            for index, row in enumerate(self.table.iter_rows())
            if index // CHUNK_SIZE in pending
        )
        total, pending_count = (
            sum(map(self._count_rows, assigned)),
            sum(map(self._count_rows, pending)),
        )
        hide_progress = process_index > 0 or len(self.chunks) < 2
        with tqdm(
            total=total, initial=total - pending_count, unit="row", disable=hide_progress
        ) as progress:
            for chunk in pending:
                self._write_chunk(chunk, list(islice(results, self._count_rows(chunk))))
                progress.update(self._count_rows(chunk))

    def iter_scored_rows(self) -> Iterator[tuple[Row, Row]]:
        """Read the table again, and join it with the stored results.

        Yields:
            The input row and the result cells of each output row, in order.

        Raises:
            InputChangedError: If a row's texts are not those that were scored.
        """
        rows = self.table.iter_rows()
        for chunk in self.chunks:
            records = json.loads(self._get_path(chunk).read_bytes())
            if len(records) != self._count_rows(chunk):
                raise InputChangedError
            for checksum, output_rows in records:
                if (row := next(rows, None)) is None or self._compute_checksum(row) != checksum:
                    raise InputChangedError
                for cells in output_rows:
                    yield row, cells

    def _write_chunk(self, chunk: int, results: list[tuple[Row, list[Row]]]) -> None:
        # Not Arrow, which imports pandas to convert a list.
        records = [(self._compute_checksum(row), output_rows) for row, output_rows in results]
        with write_atomically(self._get_path(chunk)) as temp_path:
            temp_path.write_bytes(json.dumps(records).encode())

    def _compute_checksum(self, row: Row) -> int:
        return zlib.crc32(ascii(self.scorer.get_texts(row)).encode())

    def _count_rows(self, chunk: int) -> int:
        return min(CHUNK_SIZE, self.table.row_count - chunk * CHUNK_SIZE)

    def _get_path(self, chunk: int) -> Path:
        return self.directory / f"{chunk}.json"
