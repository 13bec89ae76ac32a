"""Helpers with no knowledge of models or tables."""
