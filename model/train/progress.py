"""What training says on its way, and what an interrupt leaves of it."""

import time
from collections.abc import Callable

from wavelut.model.training import Training

# After this many seconds, messages also say how long the rest may take.
LONG = 10.0


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C during training. `training` has the front of the networks that were finished."""

    def __init__(self, training: Training) -> None:
        super().__init__()
        self.training = training


class Progress:
    def __init__(self, show: Callable[[str], None] | None) -> None:
        self.show = show or (lambda message: None)
        self.start = self.latest = time.monotonic()

    @property
    def is_long(self) -> bool:
        return time.monotonic() - self.start >= LONG

    def __call__(self, message: str, work_left: float = 0.0) -> None:
        """`work_left` is the most that may follow, in multiples of the time since the last call."""
        former, self.latest = self.latest, time.monotonic()
        if work_left and self.is_long:
            message += f" (up to about {_duration(work_left * (self.latest - former))} left)"
        self.show(message)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5 * round(seconds / 5), 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
