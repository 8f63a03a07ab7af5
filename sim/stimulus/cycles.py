"""Samples laid out in clock cycles, with gaps and resets, and what must come out in each."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.program import Program

from .vectors import Sampler

REAL = "real row"
# Every Stimulus begins with this many cycles of reset.
FIRST_SAMPLE = 2
_DISTURBED_CYCLES = 200


@dataclass(frozen=True)
class Stimulus:
    """What is driven in each cycle, from a reset until the core is empty again.

    `kinds` says where a cycle's codes came from.
    """

    codes: Ints
    valid: np.ndarray
    reset: np.ndarray
    kinds: np.ndarray

    def samples(self, before: int | None = None) -> Counter[str]:
        """How many samples of each kind go in `before` a cycle."""
        return Counter(self.kinds[:before][self.valid[:before]].tolist())

    def histories(self) -> list[Ints]:
        """The cycles of the samples from one reset to the next. Idle cycles are no history."""
        runs = np.split(np.arange(len(self.codes)), np.flatnonzero(self.reset) + 1)
        return [cycles[self.valid[cycles]] for cycles in runs]

    def results(self, program: Program) -> Ints:
        """Output codes (cycles, outputs), in the cycle in which each sample goes in."""
        if not program.series:
            return program.run(self.codes)
        results = np.zeros((len(self.codes), len(program.outputs)), np.int64)
        for taken in self.histories():
            results[taken] = program.run(self.codes[taken])
        return results

    def script(self, results: Ints, latency: int) -> "Script":
        resets = np.cumsum(self.reset, dtype=np.int32) - self.reset
        due = _later(self.valid, latency) & (resets == _later(resets, latency))
        # A reset takes effect at the next edge, and the state before the first edge is free.
        compared = np.arange(len(due)) > 0 if latency else ~self.reset
        expected = _later(results, latency)
        always, origin = np.ones(len(due), bool), np.arange(len(due)) - latency
        given = self.codes, self.valid, self.reset, self.kinds
        return Script(*given, compared, due, expected, origin, self.valid, always, always)


@dataclass(frozen=True)
class Script(Stimulus):
    """A Stimulus with the outputs that it must give.

    In a `compared` cycle out_valid must equal `due`. If high, the outputs must equal `expected`.
    That is the result of the sample of cycle `origin`, which is negative if it is only held.
    `offered` is in_valid, whether the sample is taken or not. `enabled` is ce, and `ready` is the
    in_ready that is expected.
    """

    compared: np.ndarray
    due: np.ndarray
    expected: Ints
    origin: Ints
    offered: np.ndarray
    enabled: np.ndarray
    ready: np.ndarray

    def driven(self, *, clock_enable: bool) -> list[np.ndarray]:
        """The levels on each input but the clock."""
        return [self.reset, self.offered, *[self.enabled] * clock_enable, *self.codes.T]

    def disturbed(self) -> np.ndarray:
        """The cycles in which to try whether the core heeds its inputs between two clock edges.

        They cost three times as much as others, so most of a long script is spared.
        """
        cycles = np.arange(len(self.due))
        return (cycles >= len(cycles) - _DISTURBED_CYCLES) | (cycles % 64 == 63)

    def delayed(self, cycles: int) -> "Script":
        """The script for a core whose port registers add `cycles` to its latency."""
        outputs = "compared", "due", "expected", "ready"
        return replace(self, **{name: _later(getattr(self, name), cycles) for name in outputs})


def _later(values: np.ndarray, cycles: int) -> np.ndarray:
    moved = np.zeros_like(values)
    moved[cycles:] = values[: len(values) - cycles]
    return moved


class CycleLayout:
    """Builds a Stimulus, part by part. Idle cycles carry noise, which must not matter."""

    def __init__(self, program: Program, sampler: Sampler, latency: int, seed: list[int]) -> None:
        self.program, self.sampler, self.latency = program, sampler, latency
        self.random = np.random.default_rng(seed)
        self.parts: list[list[np.ndarray]] = []
        self._add("idle", 0 * self._noise(FIRST_SAMPLE), valid=False, reset=True)

    def _add(self, kind: Any, codes: Ints, valid: Any = True, reset: bool = False) -> None:
        values = valid, reset, np.array(kind, object)
        self.parts.append([codes.T, *(np.broadcast_to(value, len(codes)) for value in values)])

    def _noise(self, cycles: int) -> Ints:
        return self.sampler.draw(cycles, self.random)

    def lone_zero(self) -> None:
        """A single all-zero sample. No input changes, as that could hide an undefined start."""
        self._add("all-zero sample", 0 * self._noise(1))
        self._add("idle", 0 * self._noise(2 * self.latency + 8), valid=False)

    def samples(self, kind: str, codes: Ints) -> None:
        """Codes of the unrolled program at full rate, each led by the history that it needs."""
        depth = self.program.depth
        stream = self._noise(len(codes) * (depth + 1))
        for column, (port, lag) in zip(codes.T, self.program.taps.values(), strict=True):
            stream[depth - lag :: depth + 1, port] = column
        self._add(np.tile(np.array(["history"] * depth + [kind], object), len(codes)), stream)

    def random_samples(self, count: int, gaps: int) -> None:
        valid = np.ones(count + gaps, bool)
        valid[self.random.choice(len(valid), gaps, replace=False)] = False
        self._add("random vector", self._noise(len(valid)), valid)

    def gaps(self) -> None:
        """Gaps of several lengths, during which all ports are at one end of their range."""
        for length in 1, 2, 3, self.latency + 1:
            for ends in self.sampler.whole.T:
                self._add("vector before a gap", self._noise(1))
                self._add("idle", np.tile(ends, (length, 1)), valid=False)

    def resets(self) -> None:
        """Resets of one and three cycles into a full pipeline, with in_valid low and high."""
        for cycles, held in (1, False), (1, True), (3, True):
            self._add("vector before a reset", self._noise(self.latency + 2))
            self._add("vector during a reset", self._noise(cycles), held, reset=True)
            self._add("vector after a reset", self._noise(self.program.depth + 2), held)
            self._drain()

    def _drain(self) -> None:
        self._add("idle", self._noise(self.latency + 8), valid=False)

    def finish(self) -> Stimulus:
        self._drain()
        codes, *flags = (np.concatenate(part, -1) for part in zip(*self.parts, strict=True))
        return Stimulus(codes.T, *flags)
