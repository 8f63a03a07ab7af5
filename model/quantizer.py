"""One float network as a Program, at any price per LUT."""

import math
from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from .arrays import Floats
from .dataset import Dataset
from .formats import Formats, choose
from .network import Network
from .polish import polish
from .problem import Goal
from .program import Program
from .sample import Sample
from .study import Study
from .tabulate import tabulate
from .tune import T

NEIGHBOURS = 8


class Lesson:
    """The rows that tables are fitted to: `learning` rows, and more between them if they are few.

    Only the first `len(targets)` rows of `x` are real.
    """

    def __init__(self, data: Dataset, goal: Goal, learning: Floats) -> None:
        random = np.random.default_rng(0)
        rows = random.permutation(learning)[:8192]
        self.goal, self.x = goal, data.x[rows]
        self.targets, self.weights = goal.targets[rows], goal.weights[rows]
        columns = np.c_[self.x, data.y[rows]]
        self.whole = (columns == np.round(columns)).all(axis=0)
        if len(rows) < T.aug:
            unit = (self.x - self.x.min(axis=0)) / np.maximum(np.ptp(self.x, axis=0), 1e-300)
            near = KDTree(unit).query(unit, min(NEIGHBOURS, len(rows)))[1]
            start = np.resize(np.arange(len(rows)), T.aug - len(rows))
            partner = near[start, random.integers(1, near.shape[1], len(start))]
            # Each value is one that its column really takes, so a coarse column stays coarse.
            crossed = random.random((len(start), self.x.shape[1])) < T.jit
            self.x = np.r_[self.x, np.where(crossed, self.x[partner], self.x[start])]
            self.weights = np.r_[self.weights, self.weights[start]]


class Quantizer:
    def __init__(self, network: Network, lesson: Lesson, *, binary: bool, lut_inputs: int) -> None:
        self.lesson, self.binary, self.lut_inputs = lesson, binary, lut_inputs
        self.sample = Sample(network, lesson.x, lesson.weights, lesson.goal)
        self.study = Study(self.sample, binary)

    def formats(self, price: float) -> Formats:
        return choose(self.study, price, self.lut_inputs)

    def highest_price(self, acceptable: Callable[[Formats], bool], guess: float) -> float:
        """The highest price whose formats are acceptable, or else a very low one."""
        return self._bracket(acceptable, guess)[0]

    def widest(self, luts: float, guess: float) -> Formats:
        """The most accurate formats within `luts`, or else the smallest that read an input."""
        low, high = self._bracket(lambda formats: formats.luts > luts, guess)
        formats = self.formats(high)
        return formats if formats.addresses else self.formats(low)

    def _bracket(self, holds: Callable[[Formats], bool], guess: float) -> tuple[float, float]:
        """Two close prices between which `holds` turns false."""
        low, high = guess * T.minprice, guess * 1e3
        while high > 1.01 * low:
            middle = math.sqrt(low * high)
            low, high = (middle, high) if holds(self.formats(middle)) else (low, middle)
        return low, high

    def program(self, formats: Formats, trust: float = 0.0) -> Program:
        """The Program that follows the network, or by the share `trust` the real targets."""
        lesson, sample = self.lesson, self.sample
        program = tabulate(sample, formats, binary=self.binary, whole=lesson.whole)
        if trust is None:
            return program
        targets = sample.teaching().copy()
        real = len(lesson.targets)
        targets[:real] += trust * (lesson.targets - targets[:real])
        codes = program.encode(lesson.x, sample.network.inputs)
        return polish(program, codes, lesson.goal, targets, sample.weights, T.sweeps)
