"""The one error that users are shown as a message instead of a traceback."""


class WavelutError(Exception):
    """Bad input or usage. The message names the cause and, where there is one, the remedy."""


class InvalidInput(WavelutError, ValueError):
    """The same where scikit-learn expects a ValueError."""
