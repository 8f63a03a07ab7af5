"""Samples laid out in clock cycles, with gaps and resets."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.program import Program

from .interface import Interface
from .vectors import random_codes

REAL = "real row"
_GAP_CHANCE = 0.2


@dataclass(frozen=True)
class Stimulus:
    """What is driven in each cycle. `kinds` says where a cycle's codes came from."""

    codes: Ints
    valid: np.ndarray
    reset: np.ndarray
    kinds: np.ndarray

    def describe(self, cycle: int) -> str:
        """Such as `sample 12 (real row 11)`, counted from 0."""
        kind = self.kinds[cycle]
        number = np.sum(self.valid[:cycle] & (self.kinds[:cycle] == kind))
        return f"sample {np.sum(self.valid[:cycle])} ({kind} {number})"

    def expected(self, program: Program) -> Ints:
        """Output codes (cycles, outputs). A history skips idle cycles, and ends at a reset."""
        results = np.zeros((len(self.codes), len(program.outputs)), np.int64)
        for cycles in np.split(np.arange(len(self.codes)), np.flatnonzero(self.reset) + 1):
            taken = cycles[self.valid[cycles]]
            results[taken] = program.run(self.codes[taken])
        return results

    def plan(self, interface: Interface, cycles: int | None = None) -> dict[str, Any]:
        """The first `cycles` cycles in the form that the bench reads."""
        widths = {name: port.width for name, port in interface.inputs.items()}
        patterns = self.codes % (1 << np.array(list(widths.values()), np.int64))
        return {
            "inputs": {"rst": 1, "in_valid": 1, **widths},
            "outputs": {name: port.width for name, port in interface.outputs.items()},
            "cycles": np.column_stack([self.reset, self.valid, patterns])[:cycles].tolist(),
        }


def lay_out(
    program: Program, samples: dict[str, Ints], vectors: int, latency: int, seed: int
) -> Stimulus:
    """A lone all-zero sample, `samples` at full rate, random ones with gaps, and then resets.

    `samples` are codes of the unrolled program. Each is led by the history that it needs.
    """
    random = np.random.default_rng(seed)
    parts = []

    def add(kind: Any, codes: Ints, valid: Any = True, reset: bool = False) -> None:
        parts.append(
            [codes, *(np.broadcast_to(value, len(codes)) for value in (valid, reset, kind))]
        )

    def noise(cycles: int) -> Ints:
        return random_codes(program, cycles, random)

    # The inputs do not change until the first result is out, so no event hides an undefined start.
    add("idle", 0 * noise(2), valid=False, reset=True)
    add("all-zero sample", 0 * noise(1))
    add("idle", 0 * noise(2 * latency + 8), valid=False)
    for kind, codes in samples.items():
        burst = program.depth + 1
        stream = noise(len(codes) * burst)
        for column, (port, lag) in zip(codes.T, program.taps.values(), strict=True):
            stream[program.depth - lag :: burst, port] = column
        add(np.tile(["history"] * program.depth + [kind], len(codes)), stream)
    gapped = random.permutation(np.arange(vectors + int(vectors * _GAP_CHANCE)) < vectors)
    add("random vector", noise(len(gapped)), gapped)
    for cycles, held in (1, False), (1, True), (3, True):
        add("vector before a reset", noise(latency + 2))
        add("vector during a reset", noise(cycles), held, reset=True)
        add("vector after a reset", noise(program.depth + 2), held)
        add("idle", noise(latency + 4), valid=False)
    return Stimulus(*map(np.concatenate, zip(*parts, strict=True)))
