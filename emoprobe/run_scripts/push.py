"""`emoprobe push`."""

from argparse import ArgumentParser, Namespace

from emoprobe.run_scripts.arguments import PUBLIC_HELP


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The command's parser.
    """
    parser.add_argument("directory", metavar="DIRECTORY")
    parser.add_argument("repo", metavar="REPO", help="such as you/my-model")
    parser.add_argument("--public", action="store_true", help=PUBLIC_HELP)


def run(args: Namespace) -> None:
    """Run the command.

    Args:
        args: The parsed command line.
    """
    from emoprobe.hub.push import push

    print(f"Pushed to {push(args.directory, args.repo, args.public)}")
