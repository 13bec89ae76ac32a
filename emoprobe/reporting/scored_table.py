"""Loads a scored table into one frame of answers per question."""

import json
import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from emoprobe.data.table import HiddenRow, Table
from emoprobe.errors import UserError
from emoprobe.reporting.columns import (
    SAMPLE_ROW_COUNT,
    ResultColumns,
    find_result_columns,
    load_columns,
    try_parse_number,
)
from emoprobe.reporting.dates import parse_dates
from emoprobe.reporting.disclosure import mask_names
from emoprobe.reporting.options import ReportOptions
from emoprobe.reporting.roles import find_default_roles, index_roles, is_document_table
from emoprobe.reporting.tone import TONE_VALUES, combine_tones, derive_tones
from emoprobe.text.normalization import normalize_name

MAX_QUESTION_COUNT = 30
BLANK = "(blank)"
_TEXT_KEYS = (
    *("status", "label", "labels", "sentiment", "polarity", "evidence", "model"),
    *("sentence", "sentence_index"),
)


@dataclass(frozen=True)
class Question:
    """The rows of one question. An answer is a row, or the sentences of one input row.

    Attributes:
        name: The question, or the name of its text column.
        statuses: Answer count per status.
        answers: The scored answers, with the columns `row_id`, `text`, `evidence`, `tone`,
            `labels`, `score`, `valence`, `weight`, `person`, `key_text` (the sentence that gives
            its labels) and `readout:<name>`. Options add
            `date`, `rating`, `group:<name>` and `topic:<name>`.
        passages: The scored sentences, or else `answers`. `answer_index` indexes `answers`.
    """

    name: str
    statuses: Counter[str]
    answers: pd.DataFrame
    passages: pd.DataFrame


@dataclass(frozen=True)
class ScoredTable:
    """The content of a scored table.

    Attributes:
        questions: In order of first appearance.
        text_columns: Names of the scored columns.
        id_column: Name of the column that identifies a row. None if rows are numbered.
        models: The values of the `model` column.
        tone_source: The result key that gives the tone, if any.
        multi_label: Whether an answer can have any number of labels.
        by_sentence: Whether each row is a sentence.
        has_evidence: Whether the table was scored with `explain`.
        has_documents: Whether the rows are passages of documents, each counted as an answer.
        person_columns: Names of the columns that identify a person. Empty if each answer is one.
        rejected_person_columns: Names of the default person columns that hold categories.
        hidden_row_count: Number of hidden spreadsheet rows, which are excluded.
    """

    questions: list[Question]
    text_columns: list[str]
    id_column: str | None
    models: list[str]
    tone_source: str | None
    multi_label: bool
    by_sentence: bool
    has_evidence: bool
    has_documents: bool
    person_columns: list[str]
    rejected_person_columns: list[str]
    hidden_row_count: int


def load_scored_table(table: Table, options: ReportOptions) -> ScoredTable:
    """Load the columns that the report uses.

    Args:
        table: The output of `predict` or `score_dataframe`.
        options: Names the columns.

    Returns:
        The answers by question.

    Raises:
        UserError: If there are no results, too many questions, or an invalid weight or date.
    """
    sample = load_columns(table, range(len(table.columns)), SAMPLE_ROW_COUNT)
    default_indices = [index for _, index in find_default_roles(table)]
    reserved = [table.get_column_index(name) for name in options.column_names]
    blocks = find_result_columns(table, sample, options.text_column, reserved + default_indices)
    blocks = [_drop_unused_keys(block, sample, reserved) for block in blocks]
    keys = blocks[0].indices
    by_sentence = "sentence" in keys
    block_indices = [i for each in blocks for i in (each.text_index, *each.indices.values())]
    cells = load_columns(table, [*default_indices, *reserved, *block_indices])
    if table.hidden_row_count:
        cells = cells[[not isinstance(row, HiddenRow) for row in table.iter_rows()]]
    roles, rejected = index_roles(table, options, cells)
    inputs = pd.DataFrame({role: cells[index] for role, index in roles.items()}, index=cells.index)
    has_documents = is_document_table(inputs, cells[blocks[0].text_index], by_sentence)
    if has_documents and not options.quotes:
        names = _replace_document_names(inputs["document"])
        inputs = inputs.assign(
            **{role: names for role in roles if roles[role] == roles["document"]}
        )
    elif has_documents:
        inputs["document"] = mask_names(inputs["document"])
    person_roles = (
        ["document", "speaker"] if has_documents and "person" not in roles else ["person"]
    )

    questions: list[Question] = []
    models, tone_source = set[str](), None
    for block in blocks:
        text_name = table.columns[block.text_index]
        results = pd.DataFrame({key: cells[index] for key, index in block.indices.items()})
        rows = inputs.assign(text=cells[block.text_index], status=results["status"])
        rows = rows[rows["status"] != ""]
        rows["answer_index"] = _index_answers(rows, results) if by_sentence else rows.index
        rows = _parse_inputs(rows, options, has_documents)
        passages, tone_source = _parse_results(rows[rows["status"] == "ok"], results)
        models |= set(results.get("model", ())) - {""}
        if "question" not in rows:
            rows["question"] = passages["question"] = text_name
        for name, question_rows in rows.groupby("question", sort=False):
            if len(questions) == MAX_QUESTION_COUNT:
                raise UserError(
                    f"A report holds at most {MAX_QUESTION_COUNT} questions. For a column with "
                    "more values, use --group-by instead of --question-column."
                )
            title = f"{text_name}: {name}" if len(blocks) > 1 and name != text_name else name
            selected = passages[passages["question"] == name]
            combine = by_sentence and not has_documents
            questions.append(_build_question(title, question_rows, selected, combine))
    titles = mask_names(pd.Series([question.name for question in questions], dtype=object))
    return ScoredTable(
        [replace(question, name=title) for question, title in zip(questions, titles, strict=True)],
        [table.columns[block.text_index] for block in blocks],
        table.columns[roles["row_id"]] if "row_id" in roles else None,
        sorted(models),
        tone_source,
        "labels" in keys,
        by_sentence,
        "evidence" in keys,
        has_documents,
        [table.columns[roles[role]] for role in person_roles if role in roles],
        [table.columns[index] for index in rejected],
        table.hidden_row_count,
    )


def _replace_document_names(names: pd.Series) -> pd.Series:
    distinct = names.unique()
    width = len(str(len(distinct)))  # zero padding keeps the sort order
    return names.map({name: f"Document {n:0{width}}" for n, name in enumerate(distinct, 1)})


def _drop_unused_keys(
    block: ResultColumns, sample: pd.DataFrame, reserved: list[int]
) -> ResultColumns:
    """Keep the text keys, `score` and the readouts: numeric columns that precede `model`."""
    scored = sample[sample[block.indices["status"]] == "ok"]
    end = block.indices.get("model", len(sample.columns))
    indices = {
        key: index
        for key, index in block.indices.items()
        if key in (*_TEXT_KEYS, "score", "pleasure", "arousal", "dominance")
        or (
            index < end
            and index not in reserved
            and not re.match("score_|neutral$", key)
            and pd.to_numeric(scored[index], errors="coerce").notna().all()
        )
    }
    if not indices.keys() & {"label", "labels"}:
        raise UserError("The scored table has a status column, but no label or labels after it.")
    return ResultColumns(block.text_index, indices)


def _index_answers(rows: pd.DataFrame, results: pd.DataFrame) -> pd.Series:
    """Find the input row of each sentence by its content, so that sorted tables work too."""
    content = pd.util.hash_pandas_object(rows.drop(columns="status"), index=False)
    occurrence = content.groupby([content, results["sentence_index"].loc[rows.index]]).cumcount()
    return content.groupby([content, occurrence], sort=False).ngroup()


def _parse_inputs(rows: pd.DataFrame, options: ReportOptions, has_documents: bool) -> pd.DataFrame:
    numbers = "row " + (rows["answer_index"] + 1).astype(str).astype(object)
    if has_documents and "row_id" not in rows:
        rows["row_id"] = rows["document"]
    rows["row_id"] = (
        rows["row_id"].replace("", None).fillna(numbers) if "row_id" in rows else numbers
    )
    if has_documents and "person" not in rows:
        rows["person"] = rows["document"] + "\n" + rows.get("speaker", "")
    people = rows["person"].replace("", None).fillna(numbers) if "person" in rows else numbers
    rows["person"] = pd.factorize(people)[0]
    for column in rows.filter(regex="^(group:|question$)"):
        rows[column] = unify_spellings(rows[column])
    for column in rows.filter(regex="^group:"):
        rows[column] = mask_names(rows[column])

    is_scored = rows["status"] == "ok"
    if options.time_column:
        rows["date"] = parse_dates(
            rows["date"][is_scored], options.time_column, options.date_format
        )
    if options.weight_column:
        rows["weight"] = _parse_weights(rows[is_scored], options.weight_column)
        rows["status"] = rows["status"].mask(rows["weight"] == 0, "zero_weight")
    else:
        rows["weight"] = 1.0
    return rows


def unify_spellings(cells: pd.Series) -> pd.Series:
    """Give values that differ only in case or spacing their most frequent spelling.

    Args:
        cells: Strings.

    Returns:
        The names, with `BLANK` for "".
    """
    values = cells.value_counts().index
    spellings = {normalize_name(value): value for value in reversed(values)}
    return cells.map({value: spellings[normalize_name(value)] or BLANK for value in values})


def _parse_weights(rows: pd.DataFrame, column: str) -> pd.Series:
    weights = rows["weight"].map(try_parse_number).astype(float)
    is_invalid = ~(np.isfinite(weights) & (weights >= 0))
    if is_invalid.any():
        row = rows[is_invalid].iloc[0]
        raise UserError(
            f"The weights in {column!r} must be numbers of at least 0, got {row['weight']!r} for "
            f"{row['row_id']}."
        )
    return weights / (weights.max() or 1)


def _parse_results(rows: pd.DataFrame, results: pd.DataFrame) -> tuple[pd.DataFrame, str | None]:
    results = results.loc[rows.index]
    numeric_keys = [key for key in results if key not in _TEXT_KEYS]
    tones, tone_source = derive_tones(results)
    for key in numeric_keys:
        results[key] = results[key].map(try_parse_number).astype(float)
    cells = results["labels" if "labels" in results else "label"]
    labels = {cell: _split_labels(cell) if "labels" in results else (cell,) for cell in set(cells)}
    scores = results.get("score", 1.0)
    passages = rows.assign(
        answer_text=rows["text"],
        text=results.get("sentence", rows["text"]),
        key_text=results.get("sentence", rows["text"]),
        sentence_index=pd.to_numeric(results.get("sentence_index", 0), errors="coerce"),
        evidence=results.get("evidence", ""),
        tone=tones.astype(object),
        labels=cells.map(labels.__getitem__),
        score=scores,
        valence=results.get("pleasure", tones.map(TONE_VALUES).astype(float) * scores),
        **{f"readout:{key}": results[key] for key in numeric_keys if key != "score"},
        **({"polarity": results["polarity"]} if "polarity" in results else {}),
    )
    return passages, tone_source


def _split_labels(cell: str) -> tuple[str, ...]:
    if re.fullmatch(r'\[(".*")?\]', cell):
        return tuple(json.loads(cell))
    return tuple(filter(None, map(str.strip, cell.split(";"))))


def _build_question(
    name: str, rows: pd.DataFrame, passages: pd.DataFrame, combine_sentences: bool
) -> Question:
    if not combine_sentences:
        answers = passages.assign(answer_index=passages.index)
        return Question(name, Counter(rows["status"]), answers, answers)
    answers = _combine_sentences(passages)
    unscored = rows[~rows["answer_index"].isin(answers.index)].drop_duplicates("answer_index")
    return Question(name, Counter(ok=len(answers)) + Counter(unscored["status"]), answers, passages)


def _combine_sentences(sentences: pd.DataFrame) -> pd.DataFrame:
    """Represent an answer by its most confident emotional sentence, and its mean readouts."""
    is_neutral = sentences["labels"].isin([(), ("neutral",)])
    ranked = sentences.assign(rank=is_neutral - sentences["score"]).sort_values(
        "rank", kind="stable"
    )
    answers = ranked.drop_duplicates("answer_index").set_index("answer_index").sort_index()
    grouped = sentences.groupby("answer_index")
    readouts = list(sentences.filter(regex="^readout:"))
    answers[readouts] = grouped[readouts].mean()
    if sentences["tone"].any():
        answers["tone"] = combine_tones(sentences["tone"], sentences["answer_index"])
    # A quote is ranked by its most negative sentence, so that sentence gives its highlights.
    negative = sentences[sentences["tone"] == "negative"].sort_values("valence", kind="stable")
    negative = negative.drop_duplicates("answer_index")
    answers.loc[negative["answer_index"], "evidence"] = negative["evidence"].to_numpy()
    return answers.assign(text=answers["answer_text"], valence=grouped["valence"].min())
