"""`emoprobe train`."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import Any

from emoprobe.constants import DEFAULT_LABEL_SET
from emoprobe.run_scripts.arguments import PUBLIC_HELP, read_corpus
from emoprobe.run_scripts.training_flags import (
    add_shape_options,
    add_split_options,
    add_training_options,
    collect_settings,
)


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The command's parser.
    """
    add_shape_options(add_training_options(parser, recipe="default"))
    add_split_options(parser)
    group = parser.add_argument_group("multi-task training and distillation")
    repeatable: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    group.add_argument(
        "--readouts", metavar="C", help="columns of numbers or yes and no", **repeatable
    )
    group.add_argument("--label-sets", metavar="C", help="further columns of labels", **repeatable)
    group.add_argument(
        "--default-label-set",
        metavar="NAME",
        default=DEFAULT_LABEL_SET,
        help="the name of TRAIN's own labels, and of their column in the extra tables",
    )
    group.add_argument(
        "--extra", metavar="FILE", help="tables with any of those columns", **repeatable
    )
    group.add_argument(
        "--extra-bias", metavar="C", help="outputs that get a bias per extra table", **repeatable
    )
    group.add_argument(
        "--consistency",
        metavar="WEIGHT",
        type=float,
        default=SUPPRESS,
        help="weight of invariance to typos, names and identity terms; try 1",
    )
    group.add_argument(
        "--teacher", metavar="MODEL", default=SUPPRESS, help="distil from this model"
    )
    group.add_argument("--extra-texts-per-epoch", metavar="N", type=int, default=SUPPRESS)
    parser.add_argument("--push", metavar="REPO", help="upload the finished model to the Hub")
    parser.add_argument("--public", action="store_true", help=PUBLIC_HELP)


def run(args: Namespace) -> None:
    """Run the command.

    Args:
        args: The parsed command line.
    """
    from emoprobe.evaluation.metrics import format_metrics
    from emoprobe.training import ExtraTable, train

    corpus = read_corpus(
        args,
        args.test,
        args.multi_label,
        readouts=args.readouts,
        extra=[ExtraTable(source, bias=args.extra_bias) for source in args.extra],
        label_sets=args.label_sets,
        label_set=args.default_label_set,
    )
    metrics = train(
        corpus,
        args.output,
        recipe=args.recipe,
        push_to=args.push,
        public=args.public,
        **collect_settings(args),
    )
    for split, values in metrics.items():
        print(f"{split}: {format_metrics(values)}")
    if metrics:
        print(f"Saved the model in {args.output}")
