"""`emoprobe cross-validate`."""

from argparse import ArgumentParser, Namespace

from emoprobe.run_scripts.arguments import build_read_options
from emoprobe.run_scripts.evaluate import print_evaluation
from emoprobe.run_scripts.training_flags import (
    add_shape_options,
    add_training_options,
    collect_settings,
)


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The command's parser.
    """
    add_shape_options(add_training_options(parser, recipe="default"))
    parser.add_argument("--folds", metavar="N", type=int, default=5, help="default: 5")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: Namespace) -> None:
    """Run the command.

    Args:
        args: The parsed command line.
    """
    from emoprobe.data.corpus import read_training_texts
    from emoprobe.data.sources import open_split
    from emoprobe.training import cross_validate

    table = open_split(args.train, build_read_options(args), "train")
    texts = read_training_texts(table, args.text_column, args.label_column, args.multi_label)
    result = cross_validate(texts, args.folds, args.recipe, **collect_settings(args))
    print_evaluation(result, args.json)
