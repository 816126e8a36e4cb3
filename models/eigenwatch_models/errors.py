"""The one error that this package raises."""


class ModelError(ValueError):
    """Bad data, a bad option or a bad model file. The message names the cause and the remedy."""
