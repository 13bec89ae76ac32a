"""`emoprobe sweep`."""

from argparse import ArgumentParser, Namespace

from emoprobe.constants import PAPER_HEADS, PAPER_SEEDS, PAPER_SHAPES
from emoprobe.run_scripts.arguments import read_corpus
from emoprobe.run_scripts.training_flags import (
    add_split_options,
    add_training_options,
    collect_settings,
    parse_shape,
)


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The command's parser.
    """
    add_training_options(parser, recipe="guo-choi")
    add_split_options(parser)
    grid = parser.add_argument_group("the grid, by default the paper's")
    grid.add_argument(
        "--shapes",
        nargs="+",
        type=parse_shape,
        default=PAPER_SHAPES,
        help="such as 128:64:32 32 none",
    )
    grid.add_argument("--heads", metavar="K", nargs="+", type=int, default=PAPER_HEADS)
    grid.add_argument("--seeds", metavar="N", nargs="+", type=int, default=PAPER_SEEDS)
    grid.add_argument("--keep-models", action="store_true", help="save each in DIRECTORY/models")


def run(args: Namespace) -> None:
    """Run the command.

    Args:
        args: The parsed command line.
    """
    from emoprobe.training.model_selection import summarize_runs, sweep

    runs = sweep(
        read_corpus(args, args.test, args.multi_label),
        args.output,
        shapes=args.shapes,
        heads=args.heads,
        seeds=args.seeds,
        recipe=args.recipe,
        keep_models=args.keep_models,
        **collect_settings(args),
    )
    if len(runs):
        print(summarize_runs(runs), end="")
