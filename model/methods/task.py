"""The inputs that all published methods share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.split import split
from wavelut.model.train.problem import Goal, column_ranges
from wavelut.model.training import Round

from .labels import LabelOrder
from .options import MethodOptions


@dataclass(eq=False)
class Task:
    """The rows and their split. `latest` is `data.latest` in the units of the goal's targets.

    Once the rows are split, `data` has its `labels` in the order that the learning rows give.
    """

    data: Dataset
    options: MethodOptions
    seed: int
    class_weights: Floats | None
    say: Callable[[str], None]

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(self.seed)
        self.goal = Goal.of(self.data, self.class_weights)
        self.ranges, self.usable = column_ranges(self.data.x)
        self.learning, self.checking = split(self.data, self.options, self.random)
        self.labels = LabelOrder(self.data, self.learning)
        self.data = self.labels.data
        self.rounds: list[Round] = []
        self.latest = None
        if self.data.latest is not None and not self.data.classes:
            self.latest = self.goal.standardized(self.data.latest)
