"""When a core takes samples and gives results: its latency, its rate and its clock enable.

None of these changes a result.
"""

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import EnableInserter, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from wavelut.model.errors import WavelutError
from wavelut.model.program import Program

from .compile.schedule import default_period, find_family, schedule
from .components import Network
from .folding.core import FoldedNetwork
from .folding.layout import lay_out


@dataclass(frozen=True, kw_only=True)
class Pacing:
    """A sample every `fold` clocks, for which up to `blocks` block RAMs may be used.

    A result comes after exactly `latency` cycles, or the `soonest` that it can, or else when that
    is cheapest.
    """

    latency: int | None = None
    soonest: bool = False
    clock_enable: bool = False
    fold: int = 1
    blocks: int = 0


FULL_RATE = Pacing()


class PacedNetwork(wiring.Component):
    """A Program with the ports of a Network, and with the given Pacing.

    A folded one has the output `in_ready`. With a clock enable it has the input `ce`: while that is
    low no register changes, except by a reset.

    Without a `clock_mhz`, a short latency is reached by pipelining for a slower clock than usual,
    and the core `is_slowed`.
    """

    def __init__(
        self,
        program: Program,
        pacing: Pacing = FULL_RATE,
        *,
        clock_mhz: float | None = None,
        family: str | None = None,
    ) -> None:
        self.pacing, self.fold = pacing, pacing.fold
        target: dict[str, Any] = {"clock_mhz": clock_mhz, "family": family}
        most, self.is_slowed = 1 if pacing.soonest else pacing.latency, False
        core: Network | FoldedNetwork
        if self.fold > 1:
            core = FoldedNetwork(program, self.fold, blocks=pacing.blocks, latency=most, **target)
        else:
            core = Network(program, max_latency=most, **target)
            if most and not clock_mhz:
                usual = least_latency(program, Pacing(latency=most), family=family)
                self.is_slowed = usual > max(core.latency, most)
        self.core, self.latency = core, pacing.latency or core.latency
        if core.latency > self.latency:
            raise too_short(pacing, core.latency, clock_mhz)
        enable = {"ce": In(1)} if pacing.clock_enable else {}
        super().__init__(enable | dict(core.signature.members))
        self.inputs: list[Signal] = [getattr(self, port.name) for port in core.inputs]
        self.outputs: list[Signal] = [getattr(self, port.name) for port in core.outputs]

    @property
    def padding(self) -> list[str]:
        """The names of the registers that make up the latency."""
        return [name for port in self.outputs for name in self._padding(port)]

    def _padding(self, port: Signal) -> list[str]:
        return [f"{port.name}_pad{k + 1}" for k in range(self.latency - self.core.latency)]

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        m.submodules.core = core = self.core
        m.d.comb += [inner.eq(port) for inner, port in zip(core.inputs, self.inputs, strict=True)]
        if self.pacing.fold > 1:
            m.d.comb += self.in_ready.eq(core.in_ready)
        for word, port in zip(core.outputs, self.outputs, strict=True):
            line = [word]
            for name in self._padding(port):
                line.append(Signal(word.shape(), name=name, reset_less=port is not self.out_valid))
                m.d.sync += line[-1].eq(line[-2])
            m.d.comb += port.eq(line[-1])
        return EnableInserter(self.ce)(m) if self.pacing.clock_enable else m


def least_latency(
    program: Program, pacing: Pacing, *, clock_mhz: float | None = None, family: str | None = None
) -> int:
    """At most `pacing.latency` if that can be reached at this clock, and else the least found."""
    target: dict[str, Any] = {"family": family, "max_latency": pacing.latency}
    if pacing.fold > 1:
        layout = lay_out(program, pacing.fold, blocks=pacing.blocks, clock_mhz=clock_mhz, **target)
        return layout.timetable.latency
    clock_mhz = clock_mhz or 1000 / default_period(find_family(family))
    return schedule(program, clock_mhz=clock_mhz, **target).latency


def too_short(pacing: Pacing, least: int, clock_mhz: float | None) -> WavelutError:
    how = f" at {clock_mhz:g} MHz" if clock_mhz else ""
    how = f" with --fold {pacing.fold}" if pacing.fold > 1 else how
    return WavelutError(
        f"a latency of {pacing.latency} is too short: "
        f"the least that is possible{how} is {least} cycles"
    )
