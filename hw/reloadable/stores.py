"""Where parameters lie: a staged copy that the bus sees, and an active one that passes read."""

from amaranth.hdl import Mux, Value
from amaranth.lib.memory import Memory

from wavelut.model.reloadable.image import Image
from wavelut.model.reloadable.registers import CAPTURE, COMMIT, Bank, register_map

from .control import Control
from .pipeline import Pipeline, Timed, saturated, shape_of


class Stores:
    """A pass visits each parameter once. If it carries a `command`, it copies each on that visit.

    All passes visit in the same order, so a sample meets either old parameters or new ones.
    """

    def __init__(self, pipeline: Pipeline, control: Control, image: Image, command: Timed) -> None:
        self._pipeline, self._control, self._image = pipeline, control, image
        self._numbers = {bank: n for n, bank in enumerate(register_map(image.design).banks, 1)}
        self.commit = command.map(lambda bits: (bits & COMMIT).any())
        self.capture = command.map(lambda bits: (bits & CAPTURE).any())

    def single(self, group: str, index: int, stage: int, change: Timed | None = None) -> Timed:
        return self.visit(Bank(group, range(index, index + 1)), stage, change)

    def visit(self, bank: Bank, stage: int, change: Timed | None = None) -> Timed:
        """Add any `change` to a bank's parameters at `stage`. They are there a stage later."""
        pipeline, control, design = self._pipeline, self._control, self._image.design
        m, (group, indices) = pipeline.m, bank
        bounds, folded = design.held(group, indices[0]), group in design.groups and design.fold > 1
        shape, depth = shape_of(bounds), 1 << (design.fold - 1).bit_length() if folded else 1
        start = self._image.parameters[group][indices].tolist()
        ports = []
        for copy in "staged", "active":
            memory = Memory(shape=shape, depth=depth, init=start)
            m.submodules[f"{copy}_{group}_{indices[0]}"] = memory
            ports += [memory.read_port(domain="comb"), memory.write_port()]
        staged, restage, active, reactivate = ports
        visiting = pipeline.pulse(stage)
        if folded:
            visiting, slot = (timed.value for timed in pipeline.slots(stage))
            shared = Mux(control.busy, slot, control.slot)
            m.d.comb += [staged.addr.eq(shared), restage.addr.eq(shared)]
            m.d.comb += [active.addr.eq(slot), reactivate.addr.eq(slot)]

        written = control.attach(self._numbers[bank], range(len(indices)), staged.data)
        commit, capture = (pipeline.at(flag, stage) for flag in (self.commit, self.capture))
        kept = active.data
        if change:
            kept = _within(kept + pipeline.at(change, stage), *bounds)
        m.d.comb += [
            reactivate.data.eq(Mux(commit, staged.data, kept)),
            reactivate.en.eq(visiting if change else visiting & commit),
            restage.data.eq(Mux(control.busy, active.data, control.data)),
            restage.en.eq(written | visiting & capture),
        ]
        point = design.point(group)
        if folded:
            return Timed(pipeline.register(group, reactivate.data.shift_right(point)), stage + 1)
        return Timed(active.data.shift_right(point), stage + 1, held=True)


def _within(value: Value, low: int, high: int) -> Value:
    if low == ~high and high & high + 1 == 0:
        return saturated(value, high.bit_length() + 1)
    return Mux(value < low, low, Mux(value > high, high, value))
