"""Validation and normalization of input texts."""
