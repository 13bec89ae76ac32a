"""`emoprobe analyze`."""

import logging
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from emoprobe.constants import PAD_METHODS
from emoprobe.errors import UserError
from emoprobe.run_scripts.arguments import (
    CORPUS_HELP,
    add_label_set_option,
    add_table_options,
    read_corpus,
)
from emoprobe.utils.files import require_new_file

if TYPE_CHECKING:
    from emoprobe.analysis.artifacts import AnalysisArtifacts


logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The command's parser.
    """
    parser.add_argument("models", metavar="MODEL", nargs="+", help="several are runs of one recipe")
    parser.add_argument("-o", "--output", metavar="DIRECTORY", type=Path, required=True)
    add_label_set_option(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace a report in DIRECTORY")
    parser.add_argument(
        "--train", metavar="DATA", help=f"instead of the saved artifacts: {CORPUS_HELP}"
    )
    parser.add_argument("--valid", metavar="FILE", help="the validation texts that go with --train")
    parser.add_argument(
        "--basic-emotions",
        metavar="LABEL",
        nargs="+",
        help="the labels on the wheel's rim, in circle order; default: Plutchik's eight",
    )
    parser.add_argument(
        "--norms",
        metavar="FILE",
        help="a table of emotion, pleasure, arousal and dominance; or `paper` for all its 22 rows",
    )
    parser.add_argument(
        "--pad-method",
        choices=PAD_METHODS,
        default="gaussian-process",
        help="perceptron is the paper's",
    )
    add_table_options(parser, labels=True)


def run(args: Namespace) -> None:
    """Run the command.

    Args:
        args: The parsed command line.

    Raises:
        UserError: If the options conflict.
    """
    if args.valid and not args.train:
        raise UserError("--valid needs --train: the graph's regressions are fitted on it.")
    from emoprobe.analysis.norms import load_paper_norms, read_norms
    from emoprobe.analysis.suite import AnalysisSuite
    from emoprobe.analysis.taxonomy import BASIC_EMOTIONS
    from emoprobe.reporting.model_report import FILE_NAMES, write_model_report

    for name in FILE_NAMES:
        require_new_file(args.output / name, args.overwrite)
    norms = load_paper_norms() if args.norms == "paper" else args.norms and read_norms(args.norms)
    runs = [_get_artifacts(model, args) for model in args.models]
    basic = [
        name.strip() for name in ",".join(args.basic_emotions or BASIC_EMOTIONS).split(",") if name
    ]
    suite = AnalysisSuite(runs, basic, norms, args.pad_method)
    write_model_report(suite, args.output)
    if absent := runs[0].about["unvalidated_labels"]:
        logger.warning("Under five texts, and so no embedding, for: %s.", ", ".join(absent))
    for name, reason in suite.missing.items():
        logger.warning("Left out %s. %s", name, reason)
    print(f"Wrote {args.output / 'report.html'}")


def _get_artifacts(model: str, args: Namespace) -> "AnalysisArtifacts":
    """Load the saved artifacts, or compute them from the corpus that --train names."""
    from emoprobe.analysis.artifacts import AnalysisArtifacts, compute_artifacts, describe_model
    from emoprobe.hub.loading import get_analysis_directory

    if not args.train:
        return AnalysisArtifacts.load(get_analysis_directory(model, args.label_set))
    from emoprobe.data.corpus import Corpus
    from emoprobe.hub.pytorch_loading import load

    pipe = load(model, label_set=args.label_set)
    config, label_set = pipe.model.config, pipe.label_set
    loaded = read_corpus(args, None, label_set.multi_label)
    train, valid = (
        texts.align_labels(label_set.labels, label_set.multi_label)
        for texts in (loaded.train, loaded.valid)
    )
    corpus = Corpus(loaded.name, train, valid, None)
    embed = partial(pipe.predictor.predict_arrays, embeddings=True, progress="Encoding")
    return compute_artifacts(config, label_set, embed, corpus, describe_model(config, corpus))
