"""How often the report's corrected intervals cover the shares that people coded in nhs-phase2.

Usage:
    emoprobe predict $EMOPROBE_DATA/corpora/nhs-phase2.parquet --text-column text -o scored.parquet
    python benchmarks/report_correction.py scored.parquet
"""

import argparse

import pandas as pd

from emoprobe.reporting.columns import open_table
from emoprobe.reporting.correction import correct_tone_shares, match_codes
from emoprobe.reporting.options import ReportOptions
from emoprobe.reporting.scored_table import load_scored_table
from emoprobe.reporting.shares import compute_tone_shares

# The corpus's scale runs from very positive to very negative. Its 3 is neutral or mixed.
CODES = {1: "positive", 2: "positive", 3: "neutral", 4: "negative", 5: "negative"}


def measure_coverage(frame, trial_count, coded_count):
    frame = frame.reset_index(drop=True).reset_index(names="id")
    options = ReportOptions(text_column="text")
    scored = load_scored_table(open_table(frame), options)
    answers = scored.questions[0].answers
    coded = frame.loc[answers.index, ["id"]].assign(code=frame["sentiment"].map(CODES))
    expected = coded["code"].value_counts(normalize=True)
    samples = (coded.sample(coded_count, random_state=seed) for seed in range(trial_count))
    trials = pd.concat(
        correct_tone_shares(answers, match_codes(sample, scored, options)[0]) for sample in samples
    )
    true_shares = trials["tone"].map(expected).fillna(0)
    trials["coverage"] = (trials["low"] - 1e-9 <= true_shares) & (true_shares <= trials["high"])
    trials["width"] = trials["high"] - trials["low"]
    summary = trials.groupby("tone")[["share", "width", "coverage"]].mean()
    uncorrected = compute_tone_shares(answers).set_index("tone")["share"]
    return summary.assign(coded=expected, uncorrected=uncorrected).fillna(0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("scored", help="a Parquet file")
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--coded-count", type=int, default=200)
    args = parser.parse_args()
    summary = measure_coverage(pd.read_parquet(args.scored), args.trials, args.coded_count)
    print(summary.to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main()
