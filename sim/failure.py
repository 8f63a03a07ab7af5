"""The way out of a check that has found a fault."""


class CheckFailed(Exception):
    """The message becomes the check's detail. `cycle` is where a waveform shows the fault."""

    def __init__(self, message: str, cycle: int | None = None) -> None:
        super().__init__(message)
        self.cycle = cycle
