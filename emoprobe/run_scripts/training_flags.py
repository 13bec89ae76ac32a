"""Options of the commands that train."""

import ast
from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError, Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from emoprobe.constants import OTHER_LABELS, POOLINGS, RECIPE_NAMES, THRESHOLD_METHODS
from emoprobe.run_scripts.arguments import CORPUS_HELP, add_table_options


def add_training_options(parser: ArgumentParser, recipe: str) -> Any:
    """Add the data, model and `TrainingArguments` options.

    Args:
        parser: The command's parser.
        recipe: Default of `--recipe`.

    Returns:
        The group of model options, which a command can extend.
    """
    parser.add_argument("train", metavar="TRAIN", help=CORPUS_HELP)
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--single-label",
        dest="multi_label",
        action="store_const",
        const=False,
        help="commas and semicolons are part of the labels' names",
    )
    kind.add_argument(
        "--multi-label", action="store_const", const=True, help="a text may have no label"
    )
    add_table_options(parser, labels=True)

    model = parser.add_argument_group("the model", argument_default=SUPPRESS)
    model.add_argument("--recipe", choices=RECIPE_NAMES, default=recipe, help=f"default: {recipe}")
    model.add_argument("--encoder", metavar="ID", help="a Hub id, a directory or a bundled model")
    model.add_argument("--frozen", action="store_true", help="train the head alone")
    model.add_argument("--pooling", choices=POOLINGS)
    model.add_argument("--max-tokens", metavar="N", type=int)
    model.add_argument("--lora-rank", metavar="N", type=int, help="0 trains the whole encoder")
    model.add_argument("--head-learning-rate", metavar="RATE", type=float)
    model.add_argument(
        "--informal-text", action="store_true", help="ignore letter case, and read emoji as words"
    )
    model.add_argument("--clean-tweets", action="store_true", help="in training and in prediction")
    model.add_argument(
        "--thresholds",
        metavar="T",
        nargs="+",
        action=_Thresholds,
        help=f"{', '.join(THRESHOLD_METHODS)}, or values such as: 0.1 capacity=0.2",
    )
    for name in list_trainer_fields() - {"output_dir", "seed"}:
        flags = {f"--{name}", f"--{name.replace('_', '-')}"}
        parser.add_argument(*flags, action=_TrainerFlag, nargs="*", default=SUPPRESS, help=SUPPRESS)
    parser.epilog = "Any flag of transformers.TrainingArguments works too, such as --learning-rate."
    return model


def add_split_options(parser: ArgumentParser) -> None:
    """Add `--output`, `--valid` and `--test`.

    Args:
        parser: The command's parser.
    """
    parser.add_argument("-o", "--output", metavar="DIRECTORY", required=True)
    parser.add_argument("--valid", metavar="FILE", help="default: a tenth of TRAIN is held out")
    parser.add_argument("--test", metavar="FILE", help="scored once, at the end")


def add_shape_options(model: Any) -> None:
    """Add `--heads`, `--widths` and `--seed`.

    Args:
        model: The group that `add_training_options` returned.
    """
    model.add_argument("--heads", dest="num_heads", metavar="K", type=int, help="default: 8")
    model.add_argument("--widths", type=parse_shape, help="default: 64:32; none for no probing")
    model.add_argument("--seed", metavar="N", type=int, help="default: 42")


def list_trainer_fields() -> set[str]:
    """Read the fields of `TrainingArguments` from its source, because importing it loads torch.

    Returns:
        The names of its constructor's parameters.
    """
    package: Any = find_spec("transformers")
    source = Path(package.origin).with_name("training_args.py").read_bytes()
    return {
        ast.unparse(statement.target)
        for node in ast.parse(source).body
        if isinstance(node, ast.ClassDef) and node.name == "TrainingArguments"
        for statement in node.body
        if isinstance(statement, ast.AnnAssign) and "init=False" not in ast.unparse(statement)
    }


class _Thresholds(Action):
    def __call__(self, parser: Any, namespace: Namespace, values: Any, flag: Any = None) -> None:
        if len(values) == 1 and values[0] in THRESHOLD_METHODS:
            namespace.thresholds = values[0]
            return
        pairs = [value.rpartition("=") for value in values]
        try:
            namespace.thresholds = {
                name or OTHER_LABELS: float(number) for name, _, number in pairs
            }
        except ValueError:
            parser.error(f"{flag} takes {self.help}")


class _TrainerFlag(Action):
    """Parses one flag with `HfArgumentParser`, without setting the defaults of the others."""

    def __call__(self, parser: Any, namespace: Namespace, values: Any, flag: Any = None) -> None:
        from transformers import HfArgumentParser, TrainingArguments

        trainer_parser = HfArgumentParser(TrainingArguments, prog=parser.prog, usage=SUPPRESS)  # type: ignore[arg-type]
        parsed = trainer_parser.parse_args([f"--{self.dest}", *values])
        setattr(namespace, self.dest, getattr(parsed, self.dest))


def collect_settings(args: Namespace) -> dict[str, Any]:
    """Collect the recipe and Trainer options that were given.

    Args:
        args: The parsed command line.

    Returns:
        Keyword arguments for `train`.
    """
    from emoprobe.training.base import RECIPE_SETTINGS

    known = RECIPE_SETTINGS | list_trainer_fields()
    return {name: value for name, value in vars(args).items() if name in known}


def parse_shape(text: str) -> tuple[int, ...]:
    """Parse layer widths.

    Args:
        text: Widths such as `64:32`, or `none`.

    Returns:
        The widths.

    Raises:
        ArgumentTypeError: If a width is not a positive integer.
    """
    widths = [] if text.lower() == "none" else text.split(":")
    if not all(width.isdecimal() and int(width) > 0 for width in widths):
        raise ArgumentTypeError(f"{text!r} is not a shape. Write widths such as 64:32, or none.")
    return tuple(map(int, widths))
