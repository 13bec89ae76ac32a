"""Metrics, and evaluation of a model on labelled texts."""
