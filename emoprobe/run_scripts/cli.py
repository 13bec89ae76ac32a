"""The `emoprobe` command."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from emoprobe import __version__
from emoprobe.errors import UserError
from emoprobe.utils.import_hooks import call_after_import

COMMANDS = {
    "predict": "Score a table of texts, or one text.",
    "report": "Build a report from a scored table, without a model.",
    "train": "Train a model on labelled texts.",
    "evaluate": "Measure a model on labelled texts.",
    "analyze": "Draw a model's emotion graph, wheel and PAD space.",
    "sweep": "Train a grid of probe shapes and seeds.",
    "cross-validate": "Estimate how well a recipe does on a small set.",
    "export": "Save any model as an ordinary directory.",
    "push": "Upload a saved model to the Hub.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Parse the command line and run one command.

    Args:
        argv: Arguments without the program name. None uses `sys.argv`.

    Returns:
        The exit status: 0, 2 for invalid input, or 130 after an interrupt.
    """
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser("emoprobe", description="Fine-grained emotion in text.")
    parser.add_argument("--version", action="version", version=f"emoprobe {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in argv[:1]:
            module = import_module(f"emoprobe.run_scripts.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)

    _configure_logging()
    call_after_import("transformers", _configure_transformers)
    try:
        arguments.run(arguments)
    except BrokenPipeError:  # the consumer, such as `head`, closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, OSError) as error:
        print(f"emoprobe: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nemoprobe: interrupted. Repeat the command to resume.", file=sys.stderr)
        return 130
    return 0


def _configure_logging() -> None:
    logger = logging.getLogger("emoprobe")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)


def _configure_transformers() -> None:
    from transformers.utils import logging as transformers_logging

    gc.freeze()  # garbage collection over the libraries' objects adds a second to a short run
    transformers_logging.set_tqdm_hook(
        lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True})
    )
