"""What a tables core must compute, and the vectors to try it on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from wavelut.hw.interface import Interface
from wavelut.model.arrays import Ints
from wavelut.model.errors import WavelutError
from wavelut.model.port import Port
from wavelut.model.program import Input, Program
from wavelut.model.run.engine import evaluate

from . import coverage
from .cycles import REAL, CycleLayout, Script
from .exposure import search_codes
from .extremes import extreme_codes
from .paced import paced, rounds
from .vectors import Sampler, boundary_codes, corner_codes, every_code, sweep_codes

MAX_VECTORS = 10_000_000
# Random vectors unless the user names a number, and the cycles that an exhaustive check may take.
DEFAULT_VECTORS, FAST_VECTORS = 500, 100_000
_EXHAUSTIVE_CYCLES, _FAST_EXHAUSTIVE_CYCLES = 1 << 12, 1 << 20
_COMBINATION = "combination"
_HISTORY_CYCLES, _FOLDED_ROWS = 4000, 250
# The most cycles of a script, and the most codes, which bounds memory for many ports.
_SCRIPT_CYCLES, _SCRIPT_CODES = 30_000, 3_000_000
# From so many vectors on, the compiled engine is worth the time that it takes to load.
_COMPILED_FROM = 1_000_000


class Reference:
    """A Program with its vectors, which follow from `seed`. Threads may share one.

    `x` (rows, columns) are real rows and `predictions` the float network's results for them.
    `bounds` has, for each result, the largest `distance` from those that is allowed.
    `vectors` random samples are added to the directed ones. A sample takes `fold` cycles.
    """

    def __init__(
        self,
        program: Program,
        columns: Sequence[str],
        x: ArrayLike,
        predictions: ArrayLike,
        bounds: Sequence[float],
        vectors: int | None = None,
        seed: int = 0,
        fold: int = 1,
    ) -> None:
        if not 0 <= (vectors or 0) <= MAX_VECTORS:
            raise WavelutError(f"the number of vectors must be 0 to {MAX_VECTORS:,}, not {vectors}")
        self.program, self.columns, self.bounds = program, columns, bounds
        self.vectors, self.seed, self.fold = vectors, seed, fold
        self.x, self.predictions = np.asarray(x, np.float64), np.asarray(predictions, np.float64)
        if not 0 < len(self.x) == len(self.predictions) or len(bounds) > len(program.outputs):
            raise ValueError("need real rows, a prediction for each, and a bound for each result")
        # Each row of a series takes a cycle for every sample of its history.
        stride = 1 + len(self.x) * program.depth // _HISTORY_CYCLES
        rows = slice(None, None, max(stride, min(fold, len(self.x) // _FOLDED_ROWS)))
        self.x, self.predictions = self.x[rows], self.predictions[rows]
        self.combinations = 1 << sum(port.width for port in program.unrolled.inputs)
        self._choose_directed(program.unrolled, np.random.default_rng([seed, 1]))

    def _choose_directed(self, program: Program, random: np.random.Generator) -> None:
        boundaries = boundary_codes(program, random)
        self.sampler = Sampler(self.program, boundaries)
        real = program.encode(self.x, self.columns)
        self.directed = {"corner": corner_codes(program, random)}

        def known() -> Ints:
            return np.vstack([real, *self.directed.values()])

        if exhaustive := self._fits(_EXHAUSTIVE_CYCLES):
            self.directed[_COMBINATION] = every_code(program, 0, self.combinations)
            _, exposed = search_codes(program, known(), [], random)
        else:
            self.directed["table boundary"] = sweep_codes(boundaries, random)
            self.directed["extreme"] = extreme_codes(program, known(), boundaries, random)
            searched, exposed = search_codes(program, known(), boundaries, random)
            self.directed["searched vector"] = searched
        self.coverage = coverage.measure(program, known(), exposed, exhaustive=exhaustive)

    def _fits(self, cycles: int) -> bool:
        return self.combinations * (self.program.depth + 1) * self.fold <= cycles

    def is_exhaustive(self, *, fast: bool) -> bool:
        """Whether the scripts hold every combination of input codes."""
        usual = _FAST_EXHAUSTIVE_CYCLES if fast else _EXHAUSTIVE_CYCLES
        return self._fits(max(usual, self.vectors or 0))

    def scripts(self, interface: Interface, *, fast: bool = False) -> Iterator[Script]:
        """The scripts to play. The first has the real rows and the directed vectors.

        It is the same for every simulator. A `fast` one gets more of the random and exhaustive
        scripts that follow.
        """
        compiled = None
        for layout in self._layouts(interface, fast):
            stimulus = layout.finish()
            results = compiled(stimulus.codes) if compiled else stimulus.results(self.program)
            yield paced(stimulus, results, interface, self.seed)
            if not (compiled or self.program.series) and (self.vectors or 0) >= _COMPILED_FROM:
                compiled = _compiled(self.program)

    def _layouts(self, interface: Interface, fast: bool) -> Iterator[CycleLayout]:
        def begin(*key: int) -> CycleLayout:
            return CycleLayout(self.program, self.sampler, rounds(interface), [self.seed, *key])

        usual = FAST_VECTORS // self.fold if fast else DEFAULT_VECTORS
        length = min(_SCRIPT_CYCLES, _SCRIPT_CODES // (len(interface.inputs) + 1)) // self.fold + 1
        vectors = usual if self.vectors is None else self.vectors
        first, gapped = begin(2), min(vectors, DEFAULT_VECTORS)
        first.lone_zero()
        for kind, codes in ({REAL: self._real_codes(interface)} | self.directed).items():
            first.samples(kind, codes)
        first.random_samples(gapped, gaps=gapped // 5)
        first.gaps()
        first.resets()
        yield first
        if self.is_exhaustive(fast=fast) and _COMBINATION not in self.directed:
            rows = length // (self.program.depth + 1) + 1
            for start in range(0, self.combinations, rows):
                layout, stop = begin(3, start), min(start + rows, self.combinations)
                layout.samples(_COMBINATION, every_code(self.program.unrolled, start, stop))
                yield layout
        for start in range(gapped, vectors, length):
            layout, count = begin(4, start), min(length, vectors - start)
            layout.random_samples(count, gaps=count // 64)
            yield layout

    def _real_codes(self, interface: Interface) -> Ints:
        """The real rows, encoded as interface.json says and not as the Program does."""
        described, taps = list(interface.inputs.values()), self.program.unrolled.inputs
        real = np.empty((len(self.x), len(taps)), np.int64)
        for index, (number, _) in enumerate(self.program.taps.values()):
            values = self.x[:, self.columns.index(taps[index].column)]
            real[:, index] = described[number].encode(values)
        return real


def _compiled(program: Program) -> Callable[[Ints], Ints]:
    """`program.run` on the compiled engine. That takes values, so the ports lose their scaling."""

    def unscaled(port: Port) -> Port:
        return Port(port.column, port.width, port.signed)

    operations = tuple(
        replace(step, port=unscaled(step.port)) if isinstance(step, Input) else step
        for step in program.operations
    )
    outputs = tuple(replace(output, port=unscaled(output.port)) for output in program.outputs)
    plain, columns = Program(operations, outputs), [port.column for port in program.inputs]
    return lambda codes: evaluate(plain, codes.astype(float, "C"), columns).astype(np.int64)
