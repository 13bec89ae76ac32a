"""Print a Markdown table of a model's quality on public corpora and on model-written check texts.

Choose models with `--split valid`, and run `--split test` once per finished model. The NHS rows use
nhs-phase2 (three classes) for test, and every tenth row of nhs-phase1 (two classes) for valid.
A figure that needs an output which the model lacks is printed as n/a.
"""

import argparse
import json
from collections.abc import Iterator
from math import isnan
from pathlib import Path
from typing import Any

import quality_behaviour
import quality_corpora
from quality_data import SPLITS, Corpora
from quality_scoring import Scorer

import emoprobe

ENGLISH_MEASUREMENTS = (
    quality_corpora.measure_nhs,
    quality_corpora.measure_empathetic,
    quality_corpora.measure_goemotions,
    quality_corpora.measure_ekman,
    quality_corpora.measure_sentiment,
    quality_corpora.measure_emobank,
    quality_behaviour.measure_check_texts,
    quality_behaviour.measure_inserted_sentences,
    quality_behaviour.measure_perturbations,
    quality_behaviour.measure_templates,
)
MULTILINGUAL_MEASUREMENTS = (
    quality_corpora.measure_languages,
    quality_corpora.measure_translations,
)


def generate_rows(pipe: Any, corpora: Corpora, multilingual: bool) -> Iterator[tuple[str, float]]:
    """Yield each row's title and value. The value is NaN if the model cannot give it."""
    scorer = Scorer(pipe)
    for measure_rows in ENGLISH_MEASUREMENTS + (MULTILINGUAL_MEASUREMENTS if multilingual else ()):
        for title, value in measure_rows(scorer, corpora):
            yield title, float(value)


def measure_quality(
    pipe: Any,
    data_directory: str | Path,
    split: str,
    limit: int | None = None,
    multilingual: bool = False,
) -> dict[str, float]:
    """Measure every figure that a model can give.

    Args:
        pipe: A pipeline from `emoprobe.load`.
        data_directory: Contains `corpora/`, `emobank/`, `empathetic-dialogues/` and `goemotions/`.
        split: `valid` or `test`.
        limit: Size of the seeded sample from each corpus and language. None scores every row.
        multilingual: Add the figures for languages other than English.

    Returns:
        The figures by row title. Shares and accuracies are between 0 and 1.

    Raises:
        ValueError: If `split` is unknown, `limit` is below 1, or `data_directory` lacks `corpora/`.
    """
    rows = generate_rows(pipe, Corpora(Path(data_directory), split, limit), multilingual)
    return {title: value for title, value in rows if not isnan(value)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL", help="a bundled model, a directory or a Hub id")
    parser.add_argument(
        "data_directory",
        metavar="DATA",
        type=Path,
        help="the directory with corpora/, emobank/, empathetic-dialogues/ and goemotions/",
    )
    parser.add_argument("--split", choices=SPLITS, default="test", help="default: test")
    parser.add_argument("--limit", type=int, metavar="N", help="sample N rows of each corpus")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures to FILE")
    parser.add_argument("--multilingual", action="store_true", help="add the other languages")
    options = parser.parse_args()
    try:
        corpora = Corpora(options.data_directory, options.split, options.limit)
    except ValueError as error:
        parser.error(str(error))
    if options.json:
        options.json.parent.mkdir(parents=True, exist_ok=True)

    pipe = emoprobe.load(options.model)
    print(f"| Figure ({options.split}) | {options.model} |\n|---|---|")
    figures = {}
    for title, value in generate_rows(pipe, corpora, options.multilingual):
        print(f"| {title} | {'n/a' if isnan(value) else f'{value:.3f}'} |", flush=True)
        if not isnan(value):
            figures[title] = value
    if options.json:
        options.json.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    main()
