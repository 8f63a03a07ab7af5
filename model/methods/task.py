"""What every method starts from."""

from collections.abc import Callable

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset
from wavelut.model.split import split
from wavelut.model.train.problem import Goal
from wavelut.model.training import Round

from .options import MethodOptions


def input_ranges(x: Floats) -> tuple[Floats, Ints]:
    """Each column's least and greatest value, and the columns in which they differ."""
    ranges = np.column_stack([x.min(axis=0), x.max(axis=0)])
    return ranges, np.flatnonzero(ranges[:, 0] < ranges[:, 1])


class Task:
    """The rows and their split. `latest` is `data.latest` in the units of the goal's targets."""

    def __init__(
        self,
        data: Dataset,
        options: MethodOptions,
        seed: int,
        class_weights: Floats | None,
        say: Callable[[str], None],
    ) -> None:
        self.data, self.class_weights, self.say = data, class_weights, say
        self.random = np.random.default_rng(seed)
        self.goal = Goal.of(data, class_weights)
        self.ranges, self.usable = input_ranges(data.x)
        self.learning, self.checking = split(data, options, self.random)
        self.rounds: list[Round] = []
        self.latest = None
        if data.latest is not None and not data.classes:
            self.latest = (data.latest - self.goal.centre) / self.goal.spread
