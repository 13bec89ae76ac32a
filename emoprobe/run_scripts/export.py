"""`emoprobe export`."""

from argparse import ArgumentParser, Namespace

from emoprobe.run_scripts.arguments import MODEL_HELP


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The command's parser.
    """
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("directory", metavar="DIRECTORY")
    parser.add_argument("--onnx", action="store_true", help="add model.onnx, checked against torch")


def run(args: Namespace) -> None:
    """Run the command.

    Args:
        args: The parsed command line.
    """
    from emoprobe.hub.serialization import export

    export(args.model, args.directory, args.onnx)
    print(f"Saved the model in {args.directory}")
