"""`emoprobe report`."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from emoprobe.run_scripts.arguments import add_table_options, build_read_options

logger = logging.getLogger(__name__)

# The arguments of `add_argument` by flag. Each `dest` is a parameter of `build_report`.
_REPORT_ARGUMENTS: dict[str, dict[str, Any]] = {
    "--group-by": {"action": "append", "help": "compare each group with the rest; repeatable"},
    "--time-column": {"help": "compare each period with the previous one"},
    "--date-format": {"metavar": "FORMAT", "help": "such as %%d/%%m/%%Y; default: detected"},
    "--weight-column": {"help": "survey weights"},
    "--question-column": {"help": "the question, in a table with one row per answer"},
    "--respondent-column": {"help": "identifies a person who has several rows"},
    "--rating-column": {"help": "list the answers whose text contradicts this rating"},
    "--topic-column": {
        "dest": "topic_columns",
        "action": "append",
        "help": "topic names, or 0/1 for one topic; repeatable",
    },
    "--coded": {"metavar": "FILE", "help": "correct the shares with a coded random sample"},
    "--tables": {"metavar": "DIRECTORY", "help": "write the data of every figure as CSV"},
    "--title": {"metavar": "TEXT", "help": "the page's heading"},
}


def add_report_arguments(parser: ArgumentParser) -> None:
    """Declare the options that `report` and `predict --report` share.

    Args:
        parser: The command's parser.
    """
    group = parser.add_argument_group("the report")
    for flag, settings in _REPORT_ARGUMENTS.items():
        settings = {"metavar": "C", **settings}
        group.add_argument(flag, **settings)
    group.add_argument("--no-quotes", action="store_true", help="leave out all answer text")


def get_report_options(args: Namespace) -> dict[str, Any]:
    """Collect the options of `add_report_arguments`.

    Args:
        args: The parsed command line.

    Returns:
        Keyword arguments of `build_report`, for only the options that were given.
    """
    names = [
        settings.get("dest", flag.removeprefix("--").replace("-", "_"))
        for flag, settings in _REPORT_ARGUMENTS.items()
    ]
    options = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    return options | ({"quotes": False} if args.no_quotes else {})


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The command's parser.
    """
    parser.add_argument("scored", metavar="SCORED", help="the output of `emoprobe predict`")
    parser.add_argument("-o", "--output", metavar="PAGE", type=Path, required=True, help="HTML")
    parser.add_argument("--overwrite", action="store_true", help="replace the page and tables")
    add_report_arguments(parser)
    add_table_options(parser, labels=False)


def run(args: Namespace) -> None:
    """Run the command.

    Args:
        args: The parsed command line.
    """
    from emoprobe.reporting import build_report

    read_options = build_read_options(args)
    build_report(
        args.scored,
        args.output,
        text_column=read_options.text_column,
        read_options=read_options,
        overwrite=args.overwrite,
        **get_report_options(args),
    )
    logger.info("Wrote %s.", args.output)
