"""Learning on the chip: stores each sample's gradient until its true value gives the step."""

from collections.abc import Sequence

from amaranth.hdl import Cat, Mux, Signal, Value, signed
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.memory import Memory, WritePort

from wavelut.model.reloadable.arithmetic import (
    CELL_BITS,
    FACTOR_BITS,
    LEARNED_POINT,
    SQUARE_POINT,
    SQUARE_SHIFT,
    STEP_POINT,
    VALUE_BITS,
)
from wavelut.model.reloadable.design import Design
from wavelut.model.reloadable.registers import RegisterBank

from .lane import Lane, multiply
from .pipeline import SlotPipeline, Timed, magnitude
from .step import divisor, reciprocal, steps_for

# One stage each: read a sensitivity, multiply it by the step, register the product.
_CHANGE_STAGES = 3


class LearningUnit:
    """The pass of sample k also applies the step of sample k - 1 - delay.

    A sensitivity is the derivative of the output by one parameter. Sensitivities wait for their
    step in ring buffers, and predictions wait for their true values in a FIFO.
    """

    def __init__(self, pipeline: SlotPipeline, design: Design, is_sample: Timed) -> None:
        assert design.rule
        self._pipeline, self._design, self._rule = pipeline, design, design.rule
        m, pending = pipeline.m, design.rule.delay + 1
        self._is_sample, self._depth = is_sample, pending * design.fold
        self._rings: dict[RegisterBank, WritePort] = {}
        self._most_square = 1 << SQUARE_POINT
        width = FACTOR_BITS * (1 + bool(self._rule.turning))
        m.submodules.steps = self._steps = SyncFIFO(width=width, depth=pending)
        pointer = Signal(range(max(self._depth, 2)), name="pointer")
        with m.If(pipeline.slots(1).running & is_sample.value):
            m.d.sync += pointer.eq(Mux(pointer == self._depth - 1, 0, pointer + 1))
        self._pointer = Timed(pointer, 1)

    def admit(self, accepted: Value, commits: Value, frozen: Value) -> Value:
        """High when the next sample may enter: once the step that it applies is known.

        So a late true value delays results, but never changes them. A step is dropped if learning
        was frozen, or a commit came, at any time since its own sample. The warm-up counts as
        frozen. `settled` counts the samples since the last such event.

        """
        pipeline, steps = self._pipeline, self._steps
        m, pending = pipeline.m, self._rule.delay + 1
        counted = max(pending, self._design.warmup)
        samples, settled = Signal(range(counted + 1)), Signal(range(pending + 1))
        with m.If(accepted & (samples != counted)):
            m.d.sync += samples.eq(samples + 1)
        frozen, needs_step = frozen | (samples < self._design.warmup), samples >= pending
        with m.If(accepted & frozen):
            m.d.sync += settled.eq(0)
        with m.Elif(commits):
            m.d.sync += settled.eq(accepted)
        with m.Elif(accepted & (settled != pending)):
            m.d.sync += settled.eq(settled + 1)
        m.d.comb += steps.r_en.eq(accepted & needs_step)
        applies = accepted & ~frozen & ~commits & (settled == pending)
        applied = pipeline.hold("applied", Timed(Mux(applies, steps.r_data, 0), 0))
        self._step = applied.map(lambda both: both[:FACTOR_BITS].as_signed())
        self._centre_step = applied.map(lambda both: both[-FACTOR_BITS:].as_signed())
        return ~needs_step | steps.r_rdy

    @property
    def bias_change(self) -> Timed:
        return self._step.map(lambda step: step.shift_left(LEARNED_POINT - STEP_POINT + 1))

    def change(self, bank: RegisterBank, stage: int) -> Timed | None:
        """Twice what is to be added to a bank's parameters at `stage`, if they are learned."""
        if bank.group not in self._rule.groups:
            return None
        pipeline, m = self._pipeline, self._pipeline.m
        shape = signed(VALUE_BITS if bank.group == "weight" else FACTOR_BITS)
        m.submodules += (ring := Memory(shape=shape, depth=self._depth, init=[]))
        read, self._rings[bank] = ring.read_port(domain="comb"), ring.write_port()
        m.d.comb += read.addr.eq(pipeline.at(self._pointer, stage - _CHANGE_STAGES))
        old = pipeline.kept("old", Timed(read.data, stage - _CHANGE_STAGES))
        step = self._centre_step if bank.group == "centre" else self._step
        shift = self._design.update_shift(bank.group) - 1
        return pipeline.kept("change", multiply(pipeline, "move", step, old, shift))

    def observe(self, lanes: Sequence[Lane], signals: Sequence[Timed]) -> Timed:
        """Remember the sensitivities, and return the sum of their squares."""
        pipeline, squares = self._pipeline, []
        moved = self._has_moved(signals) if len(self._rule.groups) > 1 else None
        for lane, own in zip(lanes, self._design.lanes(0), strict=True):
            for group, sensitivity in lane.sensitivities(self._rule.groups).items():
                sensitivity = self._without_padding(sensitivity, len(own))
                if moved and group != "weight":
                    sensitivity = pipeline.gated("if_moved", sensitivity, moved)
                self._remember(sensitivity, self._rings[RegisterBank(group, own)])
                if group in self._rule.normalised:
                    squares.append(self._square(sensitivity))
        square = pipeline.accumulate("squares", pipeline.sum("squares", squares))
        bits = self._most_square.bit_length()
        return pipeline.step("square", lambda v: (v + (1 << SQUARE_POINT))[:bits], square)

    def finish(
        self, square: Timed, total: Timed, truth: Signal, valid: Value
    ) -> tuple[Value, int, int]:
        """Build the logic that turns a true value into a step.

        Returns the ready signal for `truth`, the cycles from a sample until its true value can be
        taken, and the cycles from then until the step can be applied.
        """
        pipeline = self._pipeline
        divided_by = divisor(pipeline, self._rule, square, self._most_square, self._is_sample)
        mantissa, exponent = reciprocal(pipeline, divided_by)

        total = pipeline.hold("total", total)
        stage = max(mantissa.stage, total.stage)
        sent = [pipeline.at(timed, stage) for timed in (total, mantissa, exponent)]
        received = [Signal(value.shape(), name="waited") for value in sent]
        waiting = SyncFIFO(width=len(Cat(sent)), depth=self._rule.delay + 1)
        pipeline.m.submodules.waiting = waiting
        pipeline.m.d.comb += [
            waiting.w_data.eq(Cat(sent)),
            waiting.w_en.eq(pipeline.pulse(stage) & pipeline.at(self._is_sample, stage)),
            waiting.r_en.eq(valid),
            Cat(received).eq(waiting.r_data),
        ]
        updating = SlotPipeline(pipeline.m, valid & waiting.r_rdy, 1)
        steps = steps_for(updating, self._design, truth, *(Timed(v, 0) for v in received))
        pipeline.m.d.comb += self._steps.w_data.eq(steps.value)
        pipeline.m.d.comb += self._steps.w_en.eq(updating.pulse(steps.stage))
        return waiting.r_rdy, stage + 1, steps.stage + 1

    def _has_moved(self, signals: Sequence[Timed]) -> Timed:
        """High if an input is more than a grid cell from where this was last high."""
        pipeline, stage = self._pipeline, signals[0].stage
        cells = [signal.value[CELL_BITS:] for signal in signals]
        earlier = [Signal(len(cell), name="cell") for cell in cells]
        gaps = [now - then for now, then in zip(cells, earlier, strict=True)]
        moved = Cat((gap > 1) | (gap < -1) for gap in gaps).any()
        with pipeline.m.If(moved & pipeline.pulse(stage) & pipeline.at(self._is_sample, stage)):
            pipeline.m.d.sync += Cat(earlier).eq(Cat(cells))
        return pipeline.hold("moved", Timed(moved, stage))

    def _without_padding(self, sensitivity: Timed, wavelets: int) -> Timed:
        """A slot that holds no wavelet must learn nothing."""
        if wavelets == self._design.fold:
            return sensitivity
        slot = self._pipeline.slots(sensitivity.stage).number
        return sensitivity.map(lambda value: Mux(slot < wavelets, value, 0))

    def _remember(self, sensitivity: Timed, ring: WritePort) -> None:
        pipeline, stage = self._pipeline, sensitivity.stage
        pipeline.m.d.comb += [
            ring.addr.eq(pipeline.at(self._pointer, stage)),
            ring.data.eq(sensitivity.value),
            ring.en.eq(pipeline.slots(stage).running & pipeline.at(self._is_sample, stage)),
        ]

    def _square(self, sensitivity: Timed) -> Timed:
        top = sensitivity.map(lambda value: magnitude(value.shift_right(SQUARE_SHIFT)))
        entries = [index * (index + 1) for index in range(1 << len(top.value))]
        self._most_square += entries[-1] * self._design.fold
        return self._pipeline.kept("square", self._pipeline.look_up(entries, top))
