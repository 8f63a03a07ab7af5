"""The exceptions that end a check which does not pass."""


class CheckFailed(Exception):
    """The message becomes the check's detail. `waveform` is VCD text that shows the fault."""

    def __init__(self, message: str, waveform: bytes | None = None) -> None:
        super().__init__(message)
        self.waveform = waveform


class Undecided(Exception):
    """The check could not come to a verdict. The message says why."""
