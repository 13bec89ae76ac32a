"""Inference back ends: token ids in, named arrays out."""
