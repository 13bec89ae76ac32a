"""Writes the data of every figure as CSV."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from emoprobe.data.io import write_frame
from emoprobe.reporting.quotes import Quote
from emoprobe.reporting.sections import Section
from emoprobe.reporting.themes import Theme
from emoprobe.utils.files import write_atomically


def write_tables(
    paths: Mapping[str, Path], sections: Sequence[Section], findings: pd.DataFrame
) -> None:
    """Write the tables that have rows, and remove those of an earlier report that now have none.

    Args:
        paths: `ReportOptions.table_paths`.
        sections: The figures.
        findings: Output of `mark_findings`. It is written even without rows.
    """
    parts = defaultdict(list)
    for section in sections:
        for name, frame in _iter_tables(section):
            if not frame.empty:
                parts[name].append(_insert_column(frame, "question", section.name))
    tables = {name: pd.concat(frames) for name, frames in parts.items()} | {"findings": findings}
    for name, path in paths.items():
        if name not in tables:
            path.unlink(missing_ok=True)
            continue
        table = tables[name]
        if "p_value" in table:  # as text, because rounding to decimals would give 0
            table = table.assign(p_value=table["p_value"].map("{:.3g}".format, "ignore"))
        with write_atomically(path) as temp_path:
            write_frame(temp_path, table)


def _iter_tables(section: Section) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "statuses", pd.DataFrame(section.statuses.items(), columns=["status", "count"])
    for name in ("tone", "labels", "judgements", "means", "arcs"):
        yield name, getattr(section, name)
    for grouping in section.groupings:
        yield "groups", _insert_column(grouping.tone, "column", grouping.column)
        yield "group-labels", _insert_column(grouping.labels, "column", grouping.column)
        yield "group-means", _insert_column(grouping.means, "column", grouping.column)
    if section.trend:
        yield "periods", _insert_column(section.trend.periods, "unit", section.trend.unit)
        yield "periods", _insert_column(section.trend.halves, "unit", "half")
    yield "themes", _convert_themes(section.themes)
    yield "topics", _convert_themes(section.topics)
    for kind, phrases in (("tone", section.tone_phrases), ("label", section.label_phrases)):
        for name, frame in phrases.items():
            yield "phrases", _insert_column(_insert_column(frame, "marks", name), "kind", kind)
    yield "read-first", _convert_quotes(section.most_negative, "most negative")
    yield "read-first", _convert_quotes(section.contradictions, "contradicts rating")


def _insert_column(frame: pd.DataFrame, name: str, value: str) -> pd.DataFrame:
    return frame.assign(**{name: value})[[name, *frame.columns]]


def _convert_themes(themes: Sequence[Theme]) -> pd.DataFrame:
    return pd.DataFrame(
        map(vars, themes), columns=["name", "total", "negative", "mixed", "positive"]
    )


def _convert_quotes(quotes: Sequence[Quote], reason: str) -> pd.DataFrame:
    return pd.DataFrame(
        {"reason": reason, "id": each.row_id, "tone": each.tone, "rating": each.rating}
        | {"groups": "; ".join(each.groups.values()), "text": "".join(each.parts)}
        for each in quotes
    )
