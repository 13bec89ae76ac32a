"""Options that several commands share."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from emoprobe.data.formats import FORMATS
from emoprobe.hub.bundled import list_bundled_models

if TYPE_CHECKING:
    from emoprobe.data.corpus import Corpus
    from emoprobe.data.table import ReadOptions


CORPUS_HELP = (
    "a table, a directory with train, valid and test tables, a Hub dataset id, "
    "or empathetic-dialogues"
)
MODEL_HELP = f"{', '.join(list_bundled_models())}, a directory or a Hub id"
PUBLIC_HELP = "make a new repository public, or allow pushing to one that is"


def add_table_options(
    parser: ArgumentParser, labels: bool, repeat_text_column: bool = False
) -> None:
    """Add the options for reading a table.

    Args:
        parser: The command's parser.
        labels: Also add `--label-column`.
        repeat_text_column: Collect `--text-column` into a list.
    """
    group = parser.add_argument_group("reading tables")
    group.add_argument(
        "--text-column",
        metavar="C",
        action="append" if repeat_text_column else "store",
        help="a column's name or question text, if it is not obvious"
        + ("; repeat it for several columns" if repeat_text_column else ""),
    )
    if labels:
        group.add_argument(
            "--label-column",
            metavar="C",
            nargs="+",
            action="extend",
            default=[],
            help="one column of names or joined names, or several 0/1 columns",
        )
    group.add_argument(
        "--no-header", action="store_true", help="the first row is data; columns are 1, 2, 3, …"
    )
    group.add_argument(
        "--header-row", metavar="N", type=int, help="the header's line or row number, from 1"
    )
    group.add_argument("--format", choices=FORMATS, help="default: from the file's extension")
    group.add_argument("--encoding", help="default: UTF-8, UTF-16 or cp1252, whichever fits")
    group.add_argument("--sheet", help="the sheet of a workbook that has several")
    group.add_argument(
        "--hidden",
        choices=("skip", "include"),
        help="leave out a sheet's hidden rows and columns, or read them as visible ones",
    )


def build_read_options(args: Namespace) -> "ReadOptions":
    """Collect the options of `add_table_options`.

    Args:
        args: The parsed command line.

    Returns:
        The read options.
    """
    from emoprobe.data.table import ReadOptions

    return ReadOptions(
        text_column=args.text_column[0] if isinstance(args.text_column, list) else args.text_column,
        header=not args.no_header,
        format=args.format,
        encoding=args.encoding,
        sheet=args.sheet,
        header_row=args.header_row,
        hidden=args.hidden,
    )


def read_corpus(
    args: Namespace, test: str | None, multi_label: bool | None, **outputs: Any
) -> "Corpus":
    """Load the corpus that `args.train` and `args.valid` name.

    Args:
        args: The parsed command line.
        test: Source of the test split.
        multi_label: None infers it from the labels.
        **outputs: Passed to `load_corpus`.

    Returns:
        The corpus.
    """
    from emoprobe.data.corpus import load_corpus

    options = build_read_options(args)
    return load_corpus(
        args.train, args.valid, test, options, args.label_column, multi_label, **outputs
    )


def add_label_set_option(parser: ArgumentParser) -> None:
    """Add `--label-set`.

    Args:
        parser: The command's parser.
    """
    parser.add_argument(
        "--label-set",
        metavar="NAME",
        help="one of the model's label sets, such as goemotions, ekman or sentiment",
    )
