"""Scoring of DataFrames, and resumable scoring of files of any size."""

from emoprobe.scoring.dataframe import score_dataframe
from emoprobe.scoring.job import Summary, score_file

__all__ = ["Summary", "score_dataframe", "score_file"]
