"""The parameters' memories: a staged copy for the bus, and an active copy for the datapath."""

from amaranth.hdl import Mux, Value
from amaranth.lib.memory import Memory

from wavelut.model.reloadable.image import Image
from wavelut.model.reloadable.registers import CAPTURE, COMMIT, RegisterBank, register_map

from .control import Control
from .pipeline import SlotPipeline, Timed, fits, plus_halves, shape_of


class ParameterBanks:
    """A pass reads each parameter once, and carries out its `command` at that moment.

    A commit copies the staged value to the active one, and a capture copies a learned value back.
    All passes read in the same order, so a sample never meets a mix of old and new parameters.
    """

    def __init__(
        self, pipeline: SlotPipeline, control: Control, image: Image, command: Timed
    ) -> None:
        self._pipeline, self._control, self._image = pipeline, control, image
        self._numbers = {bank: n for n, bank in enumerate(register_map(image.design).banks, 1)}
        self._commit = command.map(lambda bits: (bits & COMMIT).any())
        self._capture = command.map(lambda bits: (bits & CAPTURE).any())

    def single(self, group: str, index: int, stage: int, change: Timed | None = None) -> Timed:
        return self.access(RegisterBank(group, range(index, index + 1)), stage, change)

    def access(self, bank: RegisterBank, stage: int, change: Timed | None = None) -> Timed:
        """A bank's parameters, a stage after `stage`. Half of any `change` is added to them."""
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
        # A bank that does not learn is committed a cycle early. That saves a bypass multiplexer.
        copying = stage - (folded and not change)
        accessing = pipeline.pulse(copying)
        if folded:
            accessing, slot = pipeline.slots(copying)
            shared = Mux(control.busy, slot, control.slot)
            m.d.comb += [staged.addr.eq(shared), restage.addr.eq(shared), reactivate.addr.eq(slot)]
            m.d.comb += active.addr.eq(pipeline.slots(stage).number)

        written = control.attach(self._numbers[bank], range(len(indices)), staged.data)
        commit, point, value = pipeline.at(self._commit, copying), design.point(group), active.data
        if change:
            moved = plus_halves(Mux(commit, staged.data, active.data), pipeline.at(change, stage))
            is_made = commit | _is_within(moved, *bounds)
            m.d.comb += [
                reactivate.data.eq(moved),
                reactivate.en.eq(accessing & is_made),
                restage.data.eq(Mux(control.busy, active.data, control.data)),
                restage.en.eq(written | accessing & pipeline.at(self._capture, stage)),
            ]
            value = Mux(is_made, reactivate.data, active.data)
        else:
            m.d.comb += [reactivate.data.eq(staged.data), reactivate.en.eq(accessing & commit)]
            m.d.comb += [restage.data.eq(control.data), restage.en.eq(written)]
        if folded:
            return Timed(pipeline.register(group, value.shift_right(point)), stage + 1)
        return Timed(active.data.shift_right(point), stage + 1, held=True)


def _is_within(value: Value, low: int, high: int) -> Value:
    if low == ~high and high & high + 1 == 0:
        return fits(value, high.bit_length() + 1)
    return (value >= low) & (value <= high)
