"""Self-contained HTML reports on a model and on a scored table."""

from emoprobe.reporting.corpus_report import build_report
from emoprobe.reporting.options import validate_report_options

__all__ = ["build_report", "validate_report_options"]
