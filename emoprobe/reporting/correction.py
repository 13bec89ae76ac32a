"""Prediction-powered inference: corrects the tone shares with a coded random sample."""

import logging

import pandas as pd

from emoprobe.data.table import Table
from emoprobe.errors import UserError
from emoprobe.reporting.columns import load_columns, open_table
from emoprobe.reporting.estimation import Cells, compute_kish_sizes
from emoprobe.reporting.options import ReportOptions, TableSource
from emoprobe.reporting.scored_table import ScoredTable
from emoprobe.reporting.tone import TONES
from emoprobe.text.normalization import normalize_name
from emoprobe.utils.statistics import compute_wilson_interval

logger = logging.getLogger(__name__)

MIN_CODED_COUNT = 20
CODE_COLUMN_NAMES = ("code", "label", "sentiment", "tone")  # in order of precedence


def match_codes(
    source: TableSource, scored: ScoredTable, options: ReportOptions
) -> list[pd.Series]:
    """Match the rows of a coded sample to answers, by whichever of id, question and text it has.

    Args:
        source: The coded sample.
        scored: The scored table.
        options: Names the question column.

    Returns:
        For each question, the codes indexed like its `answers`.

    Raises:
        UserError: If the table has no tone, or a code or a coded row matches nothing.
    """
    if scored.tone_source is None:
        raise UserError("--coded corrects the shares of tone, but the scored table has no tone.")
    table = open_table(source)
    cells = load_columns(table, range(len(table.columns)))
    code_index = _find_code_column(table, cells)
    key_indices = _find_key_columns(table, scored, options, code_index)
    coded = pd.DataFrame({key: cells[index] for key, index in key_indices.items()})
    coded = coded.assign(code=cells[code_index].str.lower())[cells[code_index] != ""]

    frames = [question.answers for question in scored.questions]
    answers = pd.concat([frame[list(key_indices)] for frame in frames], keys=range(len(frames)))
    # Of several answers with equal keys, a coded row stands for a random one.
    answers = answers.sample(frac=1, random_state=0).reset_index(names=["position", "index"])
    keys = [*key_indices, "occurrence"]
    for frame in (answers, coded):
        for key in key_indices:
            frame[key] = [normalize_name(cell).lstrip("'") for cell in frame[key]]
        frame["occurrence"] = frame.groupby(list(key_indices)).cumcount()
    matched = answers.merge(coded, on=keys)
    # Coded non-answers match nothing, but most rows must.
    if 2 * len(matched) <= len(coded):
        names = ", ".join(repr(table.columns[index]) for index in key_indices.values())
        raise UserError(
            f"Only {len(matched)} of the {len(coded)} coded rows in {table.name} match a scored "
            f"answer by {names}. The sample must be drawn from the scored answers."
        )
    if unmatched_count := len(coded) - len(matched):
        logger.warning("%s: %d coded rows match no scored answer.", table.name, unmatched_count)
    codes = matched.set_index("index")
    return [codes["code"][codes["position"] == position] for position in range(len(frames))]


def _find_code_column(table: Table, cells: pd.DataFrame) -> int:
    # In a sample of the scored table, the columns from `status` to `model` are the model's.
    statuses, models = table.find_columns({"status"}), table.find_columns({"model"})
    results = range(statuses[-1], max(models, default=len(cells.columns))) if statuses else ()
    named = [index for name in CODE_COLUMN_NAMES for index in table.find_columns({name})]
    candidates = [
        index
        for index in dict.fromkeys([*named, *cells])
        if (index not in results or index in table.find_columns({"code"}))
        and not table.columns[index].startswith("emoprobe_")
    ]
    for index in candidates:
        codes = cells[index][cells[index] != ""]
        is_tone = codes.str.lower().isin(TONES)
        if is_tone.any() and is_tone.all():
            return index
        if is_tone.any() or index in table.find_columns({"code"}):
            found = repr(codes[~is_tone].iloc[0]) if len(codes) else "only blank cells"
            raise UserError(
                f"{table.name}: the codes in {table.columns[index]!r} must be "
                f"{', '.join(TONES)} or blank, got {found}."
            )
    raise UserError(
        f"{table.name} needs a column called code, with the values {', '.join(TONES)}. "
        + table.format_columns()
    )


def _find_key_columns(
    table: Table, scored: ScoredTable, options: ReportOptions, code_index: int
) -> dict[str, int]:
    names: dict[str, list[str | None]] = {
        "row_id": [scored.id_column],
        "question": [options.question_column],
        "text": [*scored.text_columns, "text"],
    }
    indices = {}
    for key, candidates in names.items():
        found = table.find_columns({normalize_name(name) for name in candidates if name})
        if len(found) > 1:
            raise UserError(
                f"{table.name} must have one coded answer per row, in one text column. "
                + table.format_columns()
            )
        if found:
            indices[key] = found[0]
    has_unique_ids = "row_id" in indices and ("question" in indices or len(scored.questions) == 1)
    if "text" not in indices and not has_unique_ids:
        indices["text"] = table.find_text_column()
    return {key: index for key, index in indices.items() if index != code_index}


def correct_tone_shares(answers: pd.DataFrame, codes: pd.Series) -> pd.DataFrame:
    """Estimate the share of each tone that coding every answer would give.

    The coded sample is post-stratified by predicted tone, which is the most efficient
    prediction-powered estimator for a categorical prediction. Its shares sum to 1.

    Args:
        answers: `Question.answers`.
        codes: The coded tones of a random sample, indexed like `answers`.

    Returns:
        The columns `tone`, `share`, `low` and `high`.
    """
    sample = answers.loc[codes.index]
    weights = answers["weight"] / answers["weight"].sum()
    stratum_shares = weights.groupby(answers["tone"]).sum()
    stratum_factors = stratum_shares / sample.groupby("tone")["weight"].sum()
    sample_weights = sample["weight"] * sample["tone"].map(stratum_factors)
    cells, rows = Cells(sample, sample["tone"]), []
    for tone in TONES:
        sums = cells.compute_sums(codes == tone).reindex(stratum_shares.index)
        sizes = compute_kish_sizes(sums).fillna(0)
        # A predicted tone without coded answers keeps its prediction, with the maximum variance.
        rates = (sums["total"] / sums["weight"]).fillna(sizes.index.to_series().eq(tone) * 1.0)
        smoothed = (rates * sizes + 0.5) / (sizes + 1)
        share, centre = stratum_shares @ rates, stratum_shares @ smoothed
        variance = stratum_shares**2 @ (smoothed * (1 - smoothed) / sizes.clip(lower=1))
        deviations = weights * (answers["tone"].map(rates) - share)
        variance += (deviations**2).sum()
        # One person's answers and errors are correlated, which only the sum by person reflects.
        residuals = sample_weights * ((codes == tone) - sample["tone"].map(rates))
        influences = deviations.add(residuals, fill_value=0).groupby(answers["person"]).sum()
        variance = max(variance, (influences**2).sum())
        size = centre * (1 - centre) / variance
        rows.append([tone, share, *compute_wilson_interval(min(share, 1) * size, size)])
    return pd.DataFrame(rows, columns=["tone", "share", "low", "high"])
