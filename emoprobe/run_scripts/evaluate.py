"""`emoprobe evaluate`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emoprobe.constants import SPLIT_NAMES
from emoprobe.run_scripts.arguments import (
    CORPUS_HELP,
    MODEL_HELP,
    add_table_options,
    build_read_options,
)
from emoprobe.utils.files import require_new_file

if TYPE_CHECKING:
    from emoprobe.evaluation.evaluator import Evaluation


FILE_NAMES = (
    "metrics.json",
    "per-label.csv",
    "disagreements.csv",
    "confusion.svg",
    "confusion.png",
)
PRINTED_DISAGREEMENT_COUNT = 10


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The command's parser.
    """
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("data", metavar="DATA", help=CORPUS_HELP)
    parser.add_argument(
        "--label-set",
        metavar="NAME",
        help="one of the model's label sets, such as sentiment, or a CSV file with the columns "
        "label and code that maps its labels to your codes",
    )
    parser.add_argument("--split", choices=SPLIT_NAMES, default="test", help="if DATA has several")
    parser.add_argument("--against", metavar="OTHER", help="run a paired test against it")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIRECTORY",
        type=Path,
        help="save the tables and the confusion plot",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace those files")
    add_table_options(parser, labels=True)


def run(args: Namespace) -> None:
    """Run the command.

    Args:
        args: The parsed command line.
    """
    from emoprobe.analysis.plots.canvas import render_figure
    from emoprobe.data.io import write_frame
    from emoprobe.evaluation.evaluator import evaluate

    for name in FILE_NAMES if args.output else ():
        require_new_file(args.output / name, args.overwrite)
    data_arguments = (
        args.data,
        args.split,
        args.label_column,
        build_read_options(args),
        args.label_set,
    )
    result = evaluate(args.model, *data_arguments)
    comparison = result.compare(evaluate(args.against, *data_arguments)) if args.against else None
    print_evaluation(result, args.json, comparison, list_disagreements=True)
    if args.output:
        args.output.mkdir(parents=True, exist_ok=True)
        (args.output / "metrics.json").write_text(json.dumps(result.metrics, indent=2) + "\n")
        write_frame(args.output / "per-label.csv", result.per_label)
        write_frame(args.output / "disagreements.csv", result.disagreements)
        if result.confusion:
            render_figure(result.confusion.plot(), args.output / "confusion")


def print_evaluation(
    result: "Evaluation",
    as_json: bool,
    comparison: dict[str, Any] | None = None,
    list_disagreements: bool = False,
) -> None:
    """Print an evaluation to standard output.

    Args:
        result: The evaluation.
        as_json: Print one JSON object instead of a table.
        comparison: Output of `Evaluation.compare`.
        list_disagreements: Include all of them in JSON, or else the most confident.
    """
    from emoprobe.evaluation.metrics import format_metrics

    if as_json:
        extra: dict[str, Any] = {"comparison": comparison} if comparison else {}
        if list_disagreements:
            extra["disagreements"] = result.disagreements.to_dict("records")
        print(
            json.dumps(result.metrics | {"per_label": result.per_label.to_dict("records")} | extra)
        )
        return
    if list_disagreements:
        _print_disagreements(result)
    print(result.per_label.to_string(index=False, float_format="{:.3f}".format))
    print(f"\n{format_metrics(result.metrics)}, Cohen's kappa {result.metrics['kappa']:.3f}")
    if comparison:
        template = (
            "Lead over the other model in {metric}: {difference:+.3f} (95% interval "
            "{difference_low:+.3f} to {difference_high:+.3f}, p = {p_value:.3f})."
        )
        verdict = "" if comparison["separable"] else " These texts cannot separate the two models."
        print(template.format(**comparison) + verdict)


def _print_disagreements(result: "Evaluation") -> None:
    table = result.disagreements
    if len(table):
        print(f"{len(table):,} disagreements, the most confident first (-o saves them all):")
        for row in table.head(PRINTED_DISAGREEMENT_COUNT).itertuples():
            expected, predicted = row.expected or "none", row.predicted or "none"
            print(f"  expected {expected}, predicted {predicted}: {row.text[:80]!r}")
        print()
