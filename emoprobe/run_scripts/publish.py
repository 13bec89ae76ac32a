"""For maintainers: export the bundled models, and push each to NAMESPACE/NAME on the Hub."""

from argparse import ArgumentParser
from collections.abc import Sequence

from emoprobe.errors import UserError
from emoprobe.run_scripts.arguments import PUBLIC_HELP


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command.

    Args:
        arguments: The command line. None uses `sys.argv`.
    """
    parser = ArgumentParser(prog="python -m emoprobe.run_scripts.publish", description=__doc__)
    parser.add_argument("namespace", metavar="NAMESPACE", help="a Hub user or organization")
    parser.add_argument("--models", metavar="NAME", nargs="+", default=(), help="default: all")
    parser.add_argument("--public", action="store_true", help=PUBLIC_HELP)
    parser.add_argument("--dry-run", action="store_true", help="list the files, and send nothing")
    args = parser.parse_args(arguments)
    from emoprobe.hub.publish import publish_bundled_models

    try:
        for report in publish_bundled_models(
            args.namespace, args.models, args.public, args.dry_run
        ):
            print(report, flush=True)
    except UserError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
