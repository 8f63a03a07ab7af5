"""What a curve may be at each code."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wavelut.model.arrays import Floats, Ints, Mask

# Stands for no limit among whole numbers, and leaves room to add to it.
UNLIMITED = 1 << 60


@dataclass(frozen=True, eq=False)
class Band:
    """For each of `2 ** bits` codes, the least and the greatest value that is allowed.

    Codes past the ends of the data have infinite limits. With a `direction` of 1 the values may
    never fall from one code to the next, and with -1 they may never rise.
    """

    low: Floats
    high: Floats
    direction: int = 0

    @property
    def bits(self) -> int:
        return len(self.low).bit_length() - 1

    @cached_property
    def limited(self) -> Mask:
        return np.isfinite(self.low)

    @cached_property
    def middle(self) -> Floats:
        """The middle of the band. Past the data it stays at the last value."""
        codes = np.flatnonzero(self.limited)
        return np.interp(np.arange(len(self.low)), codes, (self.low[codes] + self.high[codes]) / 2)

    def negated(self) -> "Band":
        return Band(-self.high, -self.low, -self.direction)

    def tightened(self) -> "Band":
        """The band without the values that its direction rules out."""
        if self.direction < 0:
            return self.negated().tightened().negated()
        if not self.direction:
            return self
        low, high = np.maximum.accumulate(self.low), np.minimum.accumulate(self.high[::-1])[::-1]
        limited = self.limited
        return replace(
            self, low=np.where(limited, low, -np.inf), high=np.where(limited, high, np.inf)
        )

    def within_word(self) -> "Band | None":
        """The band without values just below 0 or past a power of two, which take one more bit."""
        top = 2.0 ** np.frexp(max(self.low.max(), -self.high.min()))[1]
        bottom = 0.0 if self.high.min() > 0 else -top
        low, high = self.low[self.limited], self.high[self.limited]
        if low.min() >= bottom and high.max() < top:
            return None
        low, high = np.maximum(self.low, bottom), np.minimum(self.high, np.nextafter(top, 0))
        limited = self.limited
        return replace(
            self, low=np.where(limited, low, -np.inf), high=np.where(limited, high, np.inf)
        )

    def in_steps(self, step: float) -> tuple[Ints, Ints]:
        """The least and the greatest multiple of `step` at each code."""
        low, high = np.clip([self.low / step, self.high / step], -UNLIMITED, UNLIMITED)
        return np.ceil(low).astype(np.int64), np.floor(high).astype(np.int64)

    def holds(self, values: Floats) -> bool:
        inside = np.all((self.low <= values) & (values <= self.high))
        return bool(inside and np.all(self.direction * np.diff(values) >= 0))
