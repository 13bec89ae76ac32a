"""The `Recipe` subclasses: one fitting procedure each."""
