"""Analyses of a model's embeddings and predictions. Each result has `.table` and `.plot()`."""

from emoprobe.analysis.confusion import confusion_matrix
from emoprobe.analysis.graph import emotion_graph
from emoprobe.analysis.hierarchy import emotion_hierarchy
from emoprobe.analysis.pad import pad_space
from emoprobe.analysis.wheel import emotion_wheel

__all__ = ["confusion_matrix", "emotion_graph", "emotion_hierarchy", "emotion_wheel", "pad_space"]
