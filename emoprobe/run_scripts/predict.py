"""`emoprobe predict`."""

import json
import logging
import shutil
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from emoprobe.constants import BACKEND_NAMES
from emoprobe.data.formats import OUTPUT_FORMATS, infer_stream_format
from emoprobe.errors import UserError
from emoprobe.hub.bundled import DEFAULT_MODEL, list_bundled_models
from emoprobe.run_scripts.arguments import (
    MODEL_HELP,
    add_label_set_option,
    add_table_options,
    build_read_options,
)
from emoprobe.run_scripts.report import add_report_arguments, get_report_options
from emoprobe.utils.distributed import require_single_process

if TYPE_CHECKING:
    from emoprobe.scoring import Summary


logger = logging.getLogger(__name__)

STANDARD_STREAM = "-"
MULTILINGUAL_MODEL = "emotion-multilingual"


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The command's parser.
    """
    texts = parser.add_mutually_exclusive_group(required=True)
    texts.add_argument(
        "input",
        metavar="INPUT",
        nargs="?",
        help="a table, a transcript, a directory of documents, or - for standard input",
    )
    texts.add_argument("--text", help="score this one text, and print the result as JSON")
    parser.add_argument("-o", "--output", default=STANDARD_STREAM, help="default: standard output")
    parser.add_argument("--model", default=DEFAULT_MODEL, help=f"{MODEL_HELP}; default: emotion")
    parser.add_argument(
        "--backend",
        choices=BACKEND_NAMES,
        default="auto",
        help="default: ONNX Runtime on a CPU, and torch on a GPU",
    )
    add_label_set_option(parser)
    parser.add_argument(
        "--scores", action="store_true", help="add a score_<label> column per label"
    )
    parser.add_argument(
        "--by", choices=("text", "sentence"), help="sentence writes one row per sentence"
    )
    parser.add_argument(
        "--explain", action="store_true", help="add the words that drove each answer"
    )
    parser.add_argument(
        "--missing",
        metavar="VALUE",
        action="append",
        help="a value that means no answer, beside N/A and the like; repeatable",
    )
    parser.add_argument("--report", metavar="PAGE", help="also write an HTML report")
    parser.add_argument("--any-language", action="store_true", help="skip the language check")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing output")
    parser.add_argument(
        "--output-format",
        choices=OUTPUT_FORMATS,
        help="default: from the extension, or csv",
    )
    parser.add_argument(
        "--keep-formulas",
        action="store_true",
        help="in CSV and TSV, add no apostrophe to a text that a spreadsheet would run",
    )
    add_table_options(parser, labels=False, repeat_text_column=True)
    add_report_arguments(parser)


def run(args: Namespace) -> None:
    """Run the command.

    Args:
        args: The parsed command line.

    Raises:
        UserError: If the options conflict.
    """
    if args.text is not None:
        has_output = args.output != STANDARD_STREAM or args.output_format
        if has_output or args.report or get_report_options(args):
            raise UserError(
                "--text prints its result as JSON. -o, --output-format and the report's options "
                "need an input table."
            )
        from emoprobe.hub.loading import load_predictor

        predictor = load_predictor(args.model, **_get_predictor_options(args))
        print(json.dumps(next(predictor.predict([args.text]))))
        return
    if STANDARD_STREAM in (args.input, args.output):
        require_single_process("Standard input or output")
    with TemporaryDirectory() as temp_path:
        if summary := _score_table(args, Path(temp_path)):
            _print_summary(summary, "sentences" if args.by == "sentence" else "rows")


def _get_predictor_options(args: Namespace) -> dict[str, Any]:
    names = ("label_set", "by", "explain", "missing", "any_language", "backend")
    return {name: getattr(args, name) for name in names}


def _score_table(args: Namespace, temp_path: Path) -> "Summary | None":
    """Score the input. Streams are buffered in `temp_path`, because a table is read repeatedly."""
    from emoprobe.scoring import score_file

    source, output, options = args.input, args.output, build_read_options(args)
    piped_in, piped_out = source == STANDARD_STREAM, output == STANDARD_STREAM
    if piped_in:
        source = temp_path / "input"
        with source.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        options = replace(options, format=options.format or infer_stream_format(source))
    if piped_out:
        output = temp_path / "output.csv"
    try:
        return score_file(
            source,
            output,
            args.model,
            options=options,
            text_column=args.text_column,
            output_format=args.output_format,
            scores=args.scores,
            report=args.report,
            escape_formulas=not args.keep_formulas,
            overwrite=args.overwrite,
            source_name="standard input" if piped_in else "",
            **_get_predictor_options(args),
            **get_report_options(args),
        )
    finally:
        if piped_out and output.exists():  # it is complete, even if the report then failed
            with output.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.flush()


def _print_summary(summary: "Summary", unit: str) -> None:
    from emoprobe.text.validation import NOT_ENGLISH

    for column, statuses in summary.statuses_by_column.items():
        counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        total = f"{statuses.total():,}"
        logger.info("%s %s of %r: %s.", total, unit, column, counts or "none to score")
    if summary.statuses[NOT_ENGLISH]:
        is_bundled = MULTILINGUAL_MODEL in list_bundled_models()
        logger.info(
            "This model reads English only. %s--any-language scores the %s rows with it anyway.",
            f"--model {MULTILINGUAL_MODEL} reads other languages, and " if is_bundled else "",
            NOT_ENGLISH,
        )
    for key, name in summary.renamed.items():
        logger.info("The input has a column called %s, so the result column is %s.", key, name)
    if summary.escaped_formulas:
        logger.info(
            "%d cells got a leading apostrophe, so that a spreadsheet does not run them as "
            "formulas. --keep-formulas turns that off.",
            summary.escaped_formulas,
        )
