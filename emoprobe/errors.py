"""The exception for invalid input, as opposed to a bug."""


class UserError(ValueError):
    """An invalid file, option or argument. The message names it and gives the remedy."""
