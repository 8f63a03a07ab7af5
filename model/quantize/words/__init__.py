"""The number formats and flags on a core's ports."""
