"""Builds the report on a scored table, without running a model."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from emoprobe.data.table import ReadOptions
from emoprobe.errors import UserError
from emoprobe.reporting.columns import get_recorded_text_column, open_table
from emoprobe.reporting.correction import MIN_CODED_COUNT
from emoprobe.reporting.csv_tables import write_tables
from emoprobe.reporting.disclosure import MIN_PEOPLE, mask_identifiers
from emoprobe.reporting.findings import mark_findings
from emoprobe.reporting.groups import MIN_COMPARED_PEOPLE
from emoprobe.reporting.options import ReportOptions, TableSource, validate_report_options
from emoprobe.reporting.rendering import load_script, write_page
from emoprobe.reporting.scored_table import load_scored_table
from emoprobe.reporting.sections import TERM_SAMPLE_SIZE, build_sections
from emoprobe.utils.files import require_new_file


def build_report(
    scored: TableSource,
    path: str | Path,
    *,
    text_column: str | None = None,
    group_by: str | Sequence[str] = (),
    time_column: str | None = None,
    date_format: str | None = None,
    weight_column: str | None = None,
    question_column: str | None = None,
    respondent_column: str | None = None,
    rating_column: str | None = None,
    topic_columns: str | Sequence[str] = (),
    coded: TableSource | None = None,
    quotes: bool = True,
    tables: str | Path | None = None,
    title: str | None = None,
    overwrite: bool = True,
    read_options: ReadOptions | None = None,
    source_name: str = "",
) -> pd.DataFrame:
    """Write one offline HTML page about a scored table.

    Args:
        scored: The output of `score_dataframe`, or the path of the output of `predict`.
        path: Path of the page.
        text_column: Name of the scored column. None uses the one that `score_dataframe` recorded,
            or else the only candidate.
        group_by: Columns whose groups are each compared with the rest.
        time_column: Column of dates.
        date_format: Their `strptime` format. None detects it.
        weight_column: Column of survey weights.
        question_column: Column of questions, in a table with one row per answer.
        respondent_column: Column that identifies a person who has several rows. None uses a
            column called `respondent` or `participant`, with or without `id`, if it holds ids.
        rating_column: Column of ratings to check the texts against.
        topic_columns: Columns of topic names, or 0/1 columns of one topic each.
        coded: A random sample of the answers with a `code` column of tones, to correct the shares.
        quotes: False leaves out every quote, phrase and word of the answers.
        tables: Directory for the data of every figure as CSV.
        title: The page's heading.
        overwrite: Replace an existing page and tables.
        read_options: Read options, if `scored` is a path.
        source_name: Name of the data on the page. Defaults to the file name of `scored`.

    Returns:
        The differences that the page states, as in `findings.csv`.

    Raises:
        UserError: If the table has no results, an option does not fit it, or an output would
            replace an input.
    """
    if text_column is None:
        text_column = get_recorded_text_column(scored)
    options = ReportOptions(
        text_column=text_column,
        group_by=group_by,
        time_column=time_column,
        date_format=date_format,
        weight_column=weight_column,
        question_column=question_column,
        respondent_column=respondent_column,
        rating_column=rating_column,
        topic_columns=topic_columns,
        coded=coded,
        quotes=quotes,
        tables=tables,
        title=title,
    )
    path = Path(path)
    inputs = [Path(each) for each in (scored, coded) if isinstance(each, str | Path)]
    for output in (path, *options.table_paths.values()):
        if output.exists() and any(each.exists() and output.samefile(each) for each in inputs):
            raise UserError(f"{output} is an input. Choose another name for the output.")
    require_new_file(path, overwrite)
    read_options = replace(read_options or ReadOptions(), text_column=text_column)
    if read_options.hidden == "skip":  # `load_scored_table` skips hidden rows, and counts them
        read_options = replace(read_options, hidden=None)
    table = open_table(scored, read_options)
    validate_report_options(table.columns, overwrite, **vars(options))

    content = load_scored_table(table, options)
    sections = build_sections(content, options)
    findings = mark_findings(sections, time_column)
    source = Path(source_name or (scored if isinstance(scored, str | Path) else "")).name
    if content.has_documents:  # the file name can be a document's name
        source = mask_identifiers(source) if quotes else ""
    write_page(
        path,
        "corpus.html",
        source=source,
        scored=content,
        options=options,
        sections=sections,
        findings=findings,
        limits={
            "people": MIN_PEOPLE,
            "compared": MIN_COMPARED_PEOPLE,
            "coded": MIN_CODED_COUNT,
            "terms": TERM_SAMPLE_SIZE,
        },
        script=load_script("answers.js"),
        version=version("emoprobe"),
    )
    write_tables(options.table_paths, sections, findings)
    return findings
