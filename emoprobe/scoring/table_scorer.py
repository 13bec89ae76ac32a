"""The result columns of a table, and their cells. Files and DataFrames share this code."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from pathlib import Path

from emoprobe.data.cells import convert_to_text
from emoprobe.data.io import deduplicate_column_names
from emoprobe.data.table import Row, Table, get_cell_value
from emoprobe.inference.predictor import Predictor

DECIMALS = 6
SENTENCE_COLUMNS: dict[str, type] = {"sentence_index": int, "sentence": str}


def find_text_columns(table: Table, names: str | Sequence[str] | None) -> list[int]:
    """Look up the text columns, or detect the only one.

    Args:
        table: Input table.
        names: One name, several, or None.

    Returns:
        Distinct column indices, in the order given.
    """
    names = [names] if isinstance(names, str) else names
    if not names:
        return [table.find_text_column()]
    return list(dict.fromkeys(map(table.get_column_index, names)))


class TableScorer:
    """Maps each row of a table to the result cells of one output row, or of one per sentence.

    Args:
        table: Input table.
        text_columns: Indices of the columns to score.
        predictor: Scores the texts. Its option `by` selects the rows of the output.
        include_scores: Add a `score_<label>` column per label.

    Attributes:
        column_types: The type of each result column, by a name that the table does not have.
        renamed: The new name of each result column that collided with an input column.
        status_offsets: Index of each text column's status among the result cells, by its name.
    """

    def __init__(
        self, table: Table, text_columns: list[int], predictor: Predictor, include_scores: bool
    ) -> None:
        self.table, self.text_columns, self.include_scores = table, text_columns, include_scores
        self.by_sentence = predictor.by == "sentence"
        self.predictor = predictor.replace_options(by="text", embeddings=False, top_k=None)
        self.model_name = _get_model_name(predictor.backend.name_or_path)

        leading_keys = list(SENTENCE_COLUMNS.items()) if self.by_sentence else []
        keys = [*leading_keys, *self.predictor.schema.get_column_types(include_scores).items()]
        self._key_count = len(keys)
        columns: list[tuple[str, type]] = []
        self.status_offsets: dict[str, int] = {}
        for name in (table.columns[index] for index in text_columns):
            self.status_offsets[name] = len(columns) + len(leading_keys)
            prefix = f"{name}_" if len(text_columns) > 1 else ""
            columns += [(prefix + key, kind) for key, kind in keys]
        names, types = zip(*columns, ("model", str), strict=True)
        unique_names = deduplicate_column_names(table.columns, names)
        self.column_types: dict[str, type] = dict(zip(unique_names, types, strict=True))
        self.renamed = {
            old: new for old, new in zip(names, unique_names, strict=True) if old != new
        }

    def get_texts(self, row: Row) -> list[str]:
        """Extract the texts of a row.

        Args:
            row: Input row.

        Returns:
            One text per text column.
        """
        return [convert_to_text(get_cell_value(row[index])) for index in self.text_columns]

    def count_output_rows(self) -> int:
        """Count the rows of the output without running the model.

        Returns:
            The row count.
        """
        if not self.by_sentence:
            return self.table.row_count
        return sum(max(map(len, self._split_row(row))) for row in self.table.iter_rows())

    def score_rows(self, rows: Iterable[Row]) -> Iterator[tuple[Row, list[Row]]]:
        """Score a stream of rows.

        Args:
            rows: Rows of the table.

        Yields:
            Each row, and the result cells of its output rows. With several text columns, output
            row i has sentence i of each text, and blank cells for a text with fewer sentences.
        """
        schema = self.predictor.schema
        queued, pending = tee((row, self._split_row(row)) for row in rows)
        results = self.predictor.predict(
            unit for _, columns in queued for units in columns for unit in units
        )
        for row, columns in pending:
            output_rows: list[Row] = [[] for _ in range(max(map(len, columns)))]
            for units in columns:
                for index, cells in enumerate(output_rows):
                    if index >= len(units):
                        cells += [None] * self._key_count
                        continue
                    if self.by_sentence:
                        cells += [index, units[index] or None]
                    cells += [
                        round(cell, DECIMALS) if isinstance(cell, float) else cell
                        for cell in schema.build_cells(next(results), self.include_scores)
                    ]
            yield row, [[*cells, self.model_name] for cells in output_rows]

    def _split_row(self, row: Row) -> list[list[str]]:
        return [self._split_text(text) for text in self.get_texts(row)]

    def _split_text(self, text: str) -> list[str]:
        """A text that is not scored stays whole, so that its row and its status are kept."""
        spans = self.predictor.find_sentences(text) if self.by_sentence else []
        return [text[start:end] for start, end in spans] or [text]


def _get_model_name(name_or_path: str) -> str | None:
    """Keep a Hub id, but only the last part of a path, which can name its user."""
    if not name_or_path:
        return None
    path = Path(name_or_path)
    return path.resolve().name if path.is_absolute() or path.exists() else name_or_path
