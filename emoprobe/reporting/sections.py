"""Computes everything that the report shows about one question."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from emoprobe.reporting.arcs import compute_arcs
from emoprobe.reporting.correction import MIN_CODED_COUNT, correct_tone_shares, match_codes
from emoprobe.reporting.differencing import ShownSets
from emoprobe.reporting.disclosure import MIN_PEOPLE, pool_small_groups
from emoprobe.reporting.estimation import compute_effective_size
from emoprobe.reporting.groups import compare_groups
from emoprobe.reporting.options import ReportOptions
from emoprobe.reporting.quotes import Quote, build_quotes, select_quotable
from emoprobe.reporting.ratings import classify_ratings, find_contradictions
from emoprobe.reporting.scored_table import Question, ScoredTable
from emoprobe.reporting.shares import (
    compute_judgement_shares,
    compute_label_shares,
    compute_readout_means,
    compute_tone_shares,
    list_labels,
    match_labels,
)
from emoprobe.reporting.terms import count_terms, find_marking_phrases
from emoprobe.reporting.themes import Theme, find_themes, summarize_topics
from emoprobe.reporting.tone import TONES
from emoprobe.reporting.trends import Trend, compute_trend

READ_FIRST_COUNT = 5
CONTRADICTION_COUNT = 4
COMMON_LABEL_COUNT = 8
PHRASE_COUNT = 8
# These two are divided among the questions, which bounds the time and the size of the page.
TERM_SAMPLE_SIZE = 30_000
LISTED_ANSWER_COUNT = 1000


def _create_frame_field() -> pd.DataFrame:
    return field(default_factory=pd.DataFrame)


@dataclass
class Grouping:
    """The figures of one `group_by` column. A frame is empty where it does not apply.

    Attributes:
        column: Column name.
        groups: The names to show, by descending size. Empty if there are not two.
        small_group_count: Number of groups that were pooled.
        tone: Output of `compare_groups`.
        labels: Output of `compute_label_shares`.
        means: Output of `compute_readout_means`.
    """

    column: str
    groups: list[str]
    small_group_count: int
    tone: pd.DataFrame
    labels: pd.DataFrame
    means: pd.DataFrame

    def select_groups(self, limit: int) -> list[str]:
        """Select the groups for the page: those with a clear difference, then the largest.

        Args:
            limit: Maximum number of groups.

        Returns:
            Their names, sorted.
        """
        clear = (
            [] if self.tone.empty else self.tone.query("is_clear").sort_values("p_value")["group"]
        )
        return sorted(list(dict.fromkeys([*clear, *self.groups]))[:limit])


@dataclass
class Section:
    """The figures and quotes of one question. Each is empty where it does not apply."""

    name: str
    statuses: Counter[str]
    is_suppressed: bool = False
    merged_columns: list[str] = field(default_factory=list)
    effective_size: float = 0
    tone: pd.DataFrame = _create_frame_field()
    coded_count: int = 0
    coded_agreement: float = np.nan
    labels: pd.DataFrame = _create_frame_field()
    judgements: pd.DataFrame = _create_frame_field()
    means: pd.DataFrame = _create_frame_field()
    groupings: list[Grouping] = field(default_factory=list)
    trend: Trend | None = None
    arcs: pd.DataFrame = _create_frame_field()
    topics: list[Theme] = field(default_factory=list)
    themes: list[Theme] = field(default_factory=list)
    tone_phrases: dict[str, pd.DataFrame] = field(default_factory=dict)
    label_phrases: dict[str, pd.DataFrame] = field(default_factory=dict)
    label_quotes: dict[str, list[Quote]] = field(default_factory=dict)
    most_negative: list[Quote] = field(default_factory=list)
    rating_tones: dict[str, str] = field(default_factory=dict)
    distinct_rating_count: int = 0
    contradiction_count: int = 0
    contradictions: list[Quote] = field(default_factory=list)
    listed_answers: list[Quote] = field(default_factory=list)
    withheld_count: int = 0

    @property
    def is_corrected(self) -> bool:
        """Whether `tone` is corrected by a coded sample."""
        return self.coded_count >= MIN_CODED_COUNT


def build_sections(scored: ScoredTable, options: ReportOptions) -> list[Section]:
    """Compute one section per question.

    Args:
        scored: The answers.
        options: Selects the content.

    Returns:
        The sections. Their tests are not yet corrected for multiplicity.
    """
    questions = scored.questions
    codes = [] if options.coded is None else match_codes(options.coded, scored, options)
    sections = []
    for index, question in enumerate(questions):
        section = Section(question.name, question.statuses)
        sections.append(section)
        people = question.answers["person"]
        # A report on documents describes each of them by design.
        section.is_suppressed = 0 < people.nunique() < MIN_PEOPLE and not scored.has_documents
        if people.empty or section.is_suppressed:
            continue
        shown = ShownSets(people)
        if scored.tone_source and options.time_column:
            section.trend = compute_trend(question.answers)
        if section.trend:
            shown.add_partition(section.trend.period_indices)
        question = _apply_disclosure_control(section, question, options, shown)
        _add_figures(section, question, scored, options)
        if scored.tone_source:
            section.topics = summarize_topics(question.passages, options.quotes, shown)
        if codes:
            _add_correction(section, question.answers, codes[index])
        if options.quotes:
            sample_size = TERM_SAMPLE_SIZE // len(questions)
            _add_terms(section, question, sample_size, None if scored.has_documents else shown)
            _add_quotes(section, question.answers, LISTED_ANSWER_COUNT // len(questions))
    return sections


def _apply_disclosure_control(
    section: Section, question: Question, options: ReportOptions, shown: ShownSets
) -> Question:
    """Add the columns `shown:<group column>` and `is_withheld`, and set `merged_columns`."""
    added = pd.DataFrame({"is_withheld": False}, question.answers.index)
    for column in options.group_by:
        pooled, is_withheld = pool_small_groups(question.answers, f"group:{column}")
        added[f"shown:{column}"] = names = shown.add_partition(pooled)
        added["is_withheld"] |= is_withheld
        if names.nunique() < pooled.nunique():
            section.merged_columns.append(column)
    passages = question.passages.join(added, on="answer_index")
    return Question(question.name, question.statuses, question.answers.join(added), passages)


def _add_figures(
    section: Section, question: Question, scored: ScoredTable, options: ReportOptions
) -> None:
    answers, has_tone = question.answers, scored.tone_source is not None
    section.effective_size = compute_effective_size(answers)
    section.judgements = compute_judgement_shares(answers, question.passages)
    section.means = compute_readout_means(answers)
    # Labels that are tones or dimensions have their own figure, and must not get a second share.
    has_labels = section.judgements.empty and not (
        has_tone and set(list_labels(answers)) <= set(TONES)
    )
    if has_labels:
        section.labels = compute_label_shares(answers)
    for column in options.group_by:
        groups, empty = answers[f"shown:{column}"], pd.DataFrame()
        sizes = answers["person"].groupby(answers[f"group:{column}"]).nunique()
        grouping = Grouping(column, [], int((sizes < MIN_PEOPLE).sum()), empty, empty, empty)
        section.groupings.append(grouping)
        if groups.nunique() > 1:
            grouping.groups = list(groups.value_counts().index)
            grouping.tone = compare_groups(answers, groups) if has_tone else empty
            grouping.labels = compute_label_shares(answers, groups) if has_labels else empty
            grouping.means = compute_readout_means(answers, groups)
    if has_tone:
        section.tone = compute_tone_shares(answers)
        if scored.has_documents:
            section.arcs = compute_arcs(question.passages)


def _add_correction(section: Section, answers: pd.DataFrame, codes: pd.Series) -> None:
    section.coded_count = len(codes)
    if section.is_corrected:
        section.coded_agreement = (answers["tone"].loc[codes.index] == codes).mean()
        uncorrected = section.tone[["total", "effective_size", "share"]]
        section.tone = correct_tone_shares(answers, codes).join(
            uncorrected.rename(columns={"share": "uncorrected_share"})
        )


def _add_terms(
    section: Section, question: Question, sample_size: int, shown: ShownSets | None
) -> None:
    counts = count_terms(question.passages, sample_size)
    if not section.tone.empty:
        for tone in ("negative", "positive"):
            is_target = (counts.passages["tone"] == tone).to_numpy()
            section.tone_phrases[tone] = find_marking_phrases(counts, is_target, PHRASE_COUNT)
        if not any(column.startswith("topic:") for column in question.passages):
            section.themes = find_themes(question.passages, counts, shown)
    labels = list(section.labels.get("label", ()))[:COMMON_LABEL_COUNT]
    for label, is_target in match_labels(counts.passages, labels).items():
        section.label_phrases[label] = find_marking_phrases(counts, is_target, PHRASE_COUNT // 2)
        typical = counts.passages[is_target].sort_values("score", ascending=False, kind="stable")
        section.label_quotes[label] = build_quotes(select_quotable(typical, 1))


def _add_quotes(section: Section, answers: pd.DataFrame, listed_count: int) -> None:
    is_mixed = (answers["tone"] == "mixed") & (answers["valence"] < 0)
    negative = answers[(answers["tone"] == "negative") | is_mixed].sort_values(
        "valence", kind="stable"
    )
    section.most_negative = build_quotes(select_quotable(negative, READ_FIRST_COUNT))
    if "rating" in answers and not section.tone.empty:
        section.distinct_rating_count = len(set(answers["rating"]) - {""})
        section.rating_tones = classify_ratings(answers)
        found = find_contradictions(answers, section.rating_tones)
        section.contradiction_count = len(found)
        section.contradictions = build_quotes(select_quotable(found, CONTRADICTION_COUNT))
    section.withheld_count = int(answers["is_withheld"].sum())
    listed = answers.sample(min(listed_count, len(answers)), random_state=0)
    section.listed_answers = build_quotes(listed.sort_index())
