"""Growth by GMDH's principle: add candidates, select on validation, stop when that stalls.

The grown networks then shrink while the price of a LUT rises. How weights are fitted, and which
candidates suit that, is left to an `Optimiser`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import count
from typing import ClassVar

import numpy as np

from .folds import Checkpoint, Folds

# This is added to a loss, or noise-free data would justify any amount of logic. It is the loss of
# an error of 0.3% of the targets' standard deviation.
LOSS_FLOOR = 4.5e-6
# Networks with this many times the loss of their rivals are given up.
BEHIND = 1.2
SMALLEST_LUTS = 6


class Optimiser(ABC):
    """Fits the networks of one search. No method changes the networks that it is given."""

    # A round stalls if it gains less than this share of the loss, and so many in a row end growth.
    least_gain: ClassVar[float]
    patience: ClassVar[int]
    # Growth takes this many LUTs to be as bad as the whole loss.
    luts_per_loss: ClassVar[float]
    price_factor: ClassVar[float]

    @abstractmethod
    def start(self, folds: Folds) -> list[Checkpoint]:
        """Networks without hidden neurons, on the rows of `folds`. The first is fit to grow."""

    @abstractmethod
    def extend(self, parent: Checkpoint, number: int, stalls: int) -> list[Checkpoint]:
        """What round `number` makes of `parent` with more neurons: nothing after the last round."""

    @abstractmethod
    def cheapen(self, parent: Checkpoint, path: list[Checkpoint], price: float) -> Checkpoint:
        """The networks after `parent` and those on the `path` from it, refined at `price`."""

    def score(self, checkpoint: Checkpoint) -> float:
        return np.log(checkpoint.exact.loss + LOSS_FLOOR) + checkpoint.luts / self.luts_per_loss


def grow(
    optimiser: Optimiser,
    parent: Checkpoint,
    rival_loss: float,
    record: Callable[[Checkpoint], None],
) -> list[Checkpoint]:
    """Every network that was tried on the way from `parent`."""
    tried: list[Checkpoint] = []
    best, stalls = optimiser.score(parent), 0
    for number in count():
        if not (attempts := optimiser.extend(parent, number, stalls)):
            break
        tried += attempts
        former, parent = parent, min(attempts, key=optimiser.score)
        record(parent)
        stalls = stalls + 1 if optimiser.score(parent) > best - optimiser.least_gain else 0
        best = min(best, optimiser.score(parent))
        behind = parent.exact.loss > max(BEHIND * rival_loss, former.exact.loss / 2)
        # Interactions can take two rounds to show, so the first is never the last.
        if number and (stalls >= optimiser.patience or behind):
            break
    return tried


def shrink(
    optimiser: Optimiser, grown: Checkpoint, rivals: list[Checkpoint]
) -> Iterator[Checkpoint]:
    """Ever smaller networks, until almost nothing is left or `rivals` of their size are ahead."""
    path: list[Checkpoint] = []
    latest, price = grown, grown.price
    while not path or (latest.luts > SMALLEST_LUTS and keeps_up(latest, rivals)):
        price *= optimiser.price_factor
        former, latest = latest, optimiser.cheapen(grown, path, price)
        if len(path) > 1 and latest.luts > 0.93 * former.luts:
            price *= optimiser.price_factor
        path.append(latest)
        yield latest


def keeps_up(checkpoint: Checkpoint, rivals: list[Checkpoint]) -> bool:
    """Whether it is not far behind the best of the `rivals` that are no larger."""
    smaller = [rival.exact.loss for rival in rivals if rival.luts <= checkpoint.luts]
    return checkpoint.exact.loss < BEHIND * min(smaller, default=np.inf)
