"""Compares what a monitor sees with the core's bit-exact reference."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from cocotb.triggers import ClockCycles

from wavelut.model.arrays import Ints
from wavelut.model.program import Program
from wavelut.model.reloadable.image import Image
from wavelut.model.reloadable.registers import COMMAND, COMMIT
from wavelut.model.reloadable.twin import CoreTwin

from .monitor import CoreMonitor, Observation


class _ProgramTwin:
    """A Program, with the methods of a CoreTwin that a core of tables needs."""

    def __init__(self, program: Program) -> None:
        self.program, self.history = program, deque[Sequence[int]](maxlen=program.warmup + 1)

    def reset(self) -> None:
        self.history.clear()

    def predict(self, codes: Sequence[int], truth: int) -> Ints:
        self.history.append(codes)
        return self.program.run(list(self.history))[-1]


@dataclass
class _Taken:
    """A sample. It is judged once both its result and the reference's are known."""

    cycle: int
    codes: dict[str, int]
    found: dict[str, int] | None = None
    expected: list[int] | None = None


class CoreScoreboard:
    """Fails the test at the first result that is wrong, early, late or missing.

    It follows resets, and the commits, captures and freezes on the bus. `matched` counts the right
    results. End a test with `await finish()`.
    """

    def __init__(self, reference: Program | Image, monitor: CoreMonitor) -> None:
        self.matched, self._monitor, self._latency = 0, monitor, monitor.interface.latency
        self._twin = (
            CoreTwin(reference) if isinstance(reference, Image) else _ProgramTwin(reference)
        )
        self._learns = isinstance(reference, Image) and bool(reference.design.rule)
        self._in_flight: deque[_Taken] = deque()
        # A learning core's reference takes each sample with its true value, which comes later.
        self._waiting: deque[_Taken | tuple[int, int]] = deque()
        self._truths: deque[int] = deque()
        self._is_torn = False
        monitor.listeners.append(self.observe)

    def observe(self, seen: Observation) -> None:
        if seen.write:
            self._waiting.append(seen.write)
            self._is_torn &= seen.write != (COMMAND, COMMIT)
        if seen.sample is not None:
            if self._is_torn:
                raise AssertionError("a reset came while the core was learning: commit first")
            self._in_flight.append(taken := _Taken(seen.cycle, seen.sample))
            self._waiting.append(taken)
        if seen.truth is not None:
            self._truths.append(seen.truth)
        self._predict(wait=self._learns and not seen.reset)
        due = bool(self._in_flight) and self._in_flight[0].cycle + self._latency == seen.cycle
        if seen.result is not None and due:
            self._in_flight[0].found = seen.result
            self._judge(self._in_flight.popleft())
        elif (seen.result is not None or due) and not seen.reset:
            raise AssertionError(
                f"in cycle {seen.cycle} out_valid is {int(not due)}, not {int(due)}"
            )
        if seen.reset:
            self._is_torn |= self._learns and bool(self._in_flight)
            self._in_flight.clear()
            self._truths.clear()
            self._twin.reset()

    async def finish(self, cycles: int = 10_000) -> None:
        """Wait up to `cycles` for the results that are due. A test without any result fails."""
        for _ in range(cycles):
            await ClockCycles(self._monitor.ports["clk"], 1)
            if not self._in_flight:
                break
        self._monitor.task.cancel()
        self._predict(wait=False)
        if self._in_flight or not self.matched:
            raise AssertionError(
                f"{self.matched} results match, and {len(self._in_flight)} are due"
            )

    def _predict(self, *, wait: bool) -> None:
        """No result depends on a true value that has not come yet, so any may stand in for it."""
        while self._waiting:
            if isinstance(first := self._waiting[0], _Taken):
                if wait and not self._truths:
                    return
                truth = self._truths.popleft() if self._truths else 0
                first.expected = self._twin.predict([*first.codes.values()], truth).tolist()
                self._judge(first)
            elif isinstance(self._twin, CoreTwin):
                self._twin.write(*first)
            self._waiting.popleft()

    def _judge(self, taken: _Taken) -> None:
        if taken.found is None or taken.expected is None:
            return
        for (name, code), expected in zip(taken.found.items(), taken.expected, strict=True):
            if code != expected:
                raise AssertionError(
                    f"port {name} is {code}, expected {expected}, "
                    f"for the sample {taken.codes} of cycle {taken.cycle}"
                )
        self.matched += 1
