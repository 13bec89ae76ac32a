"""Training, evaluating and comparing models."""

from emoprobe.data.extra_tables import ExtraTable
from emoprobe.evaluation.evaluator import Evaluation, evaluate
from emoprobe.training.model_selection import cross_validate, sweep
from emoprobe.training.workflow import train

__all__ = ["Evaluation", "ExtraTable", "cross_validate", "evaluate", "sweep", "train"]
