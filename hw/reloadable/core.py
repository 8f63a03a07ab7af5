"""A network of wavelet neurons with its parameters in registers, which may learn on the chip.

A fold of 1 takes a sample in each clock, and has multipliers for each wavelet. A fold of N shares
them among N wavelets of a neuron, whose parameters then lie in LUT RAM.
"""

from dataclasses import dataclass
from functools import partial

from amaranth.hdl import Module, Mux, ResetSignal, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wavelut.hw.names import port_names
from wavelut.model.reloadable.arithmetic import SIGNAL_BITS, SUM_POINT
from wavelut.model.reloadable.design import Design
from wavelut.model.reloadable.image import Image
from wavelut.model.reloadable.registers import COMMIT, RegisterBank, register_map

from .banks import ParameterBanks
from .control import Control, axi_lite
from .lane import Lane, select
from .pipeline import SlotPipeline, Timed, plus_halves, saturated
from .rule import LearningUnit


@dataclass(frozen=True)
class Timing:
    """A core's timing, in cycles.

    `latency` runs from a sample to its result, and `command_latency` from the start of a command's
    pass until the bus is served again.

    A learning core takes the true value `true_latency` after the sample at the earliest, and can
    apply the step `update_latency` after that.
    """

    latency: int
    command_latency: int
    true_latency: int = 0
    update_latency: int = 0

    def interval(self, design: Design) -> float:
        """The mean cycles per sample, if no sample and no true value is late."""
        loop = self.true_latency + self.update_latency
        return max(design.fold, loop / (design.rule.delay + 1) if design.rule else 0)


class ReloadableCore(wiring.Component):
    """Starts with the parameters of `image`. `rst` clears everything but the parameters.

    A sample is taken when `in_valid` and `in_ready` are high, and its result comes with
    `out_valid`. A learning core takes one true value for each sample, in order, when `true_valid`
    and `true_ready` are high. `s_axi` reaches the registers.
    """

    def __init__(self, image: Image, name: str = "") -> None:
        self._design = design = image.design
        self.input_names, self.output_names = port_names(design.outline, name)
        members = {"in_valid": In(1), "in_ready": Out(1)}
        for port_name, port in zip(self.input_names, design.inputs, strict=True):
            members[port_name] = In(signed(port.width))
        members["out_valid"] = Out(1)
        for port_name, port in zip(self.output_names, design.outputs, strict=True):
            members[port_name] = Out(signed(port.width))
        if design.rule:
            members |= {"true_valid": In(1), "true_ready": Out(1)}
            members["true_value"] = In(signed(design.outputs[0].width))
        super().__init__(members | {"s_axi": Out(axi_lite(register_map(design).address_bits))})
        self._module = Module()
        self.timing = self._build(self._module, image)

    def elaborate(self, platform: object) -> Module:
        return self._module

    def _build(self, m: Module, image: Image) -> Timing:
        design, registers = self._design, register_map(self._design)
        control = Control(m, self.s_axi, registers.slot_bits)
        accepted, begins, free = Signal(), Signal(), Signal(init=1)
        self._pipeline = pipeline = SlotPipeline(m, begins, design.fold)
        if design.fold > 1:
            m.d.sync += free.eq(Mux(begins, 0, free | pipeline.pulse(design.fold - 1)))
        command = pipeline.hold("command", Timed(control.command, 0))
        self._banks = ParameterBanks(pipeline, control, image, command)
        commits = begins & (control.command == COMMIT)
        is_sample = pipeline.hold("is_sample", Timed(accepted, 0))
        learner = LearningUnit(pipeline, design, is_sample) if design.rule else None
        allowed = learner.admit(accepted, commits, control.frozen) if learner else 1
        m.d.comb += [
            self.in_ready.eq(free & ~ResetSignal() & allowed),
            accepted.eq(self.in_valid & self.in_ready),
            begins.eq(accepted | free & control.command.any()),
            control.taken.eq(begins),
        ]

        signals = [self._clamp(index, tap) for index, tap in enumerate(self._taps(m, accepted))]
        totals = []
        for neuron in range(len(design.neurons)):
            lanes, total = self._neuron(neuron, signals, learner)
            if neuron < design.hidden_count:
                signals.append(self._clamp(len(signals), total))
            else:
                totals.append(total)
        results = [
            pipeline.hold("result", Timed(saturated(total.value, port.width), total.stage))
            for total, port in zip(totals, design.outputs, strict=True)
        ]
        latency = max(timed.stage for timed in (*results, *signals))
        for port_name, result in zip(self.output_names, results, strict=True):
            m.d.comb += getattr(self, port_name).eq(pipeline.at(result, latency))
        ends = pipeline.pulse(latency - 1) & pipeline.at(is_sample, latency - 1)
        m.d.sync += self.out_valid.eq(ends)
        finishes = pipeline.pulse(latency) & pipeline.at(command, latency).any()
        m.d.comb += control.finished.eq(finishes)
        control.finish(design.identity, can_freeze=bool(learner))
        if not learner:
            return Timing(latency, latency + 1)
        square = learner.observe(lanes, signals)
        ready, *cycles = learner.finish(square, total, self.true_value, self.true_valid)
        m.d.comb += self.true_ready.eq(ready)
        return Timing(latency, latency + 1, *cycles)

    def _taps(self, m: Module, accepted: Value) -> list[Timed]:
        """Each input at each lag that is read, less the low end of its range."""
        pipeline, taps = self._pipeline, []
        lines = [[getattr(self, port_name)] for port_name in self.input_names]
        for index, (port, lag) in enumerate(self._design.taps):
            line = lines[port]
            while len(line) < lag + 2:
                line.append(Signal(line[0].shape(), name=f"history_{port}_{len(line) - 1}"))
                with m.If(accepted):
                    m.d.sync += line[-1].eq(line[-2])
            low, x = self._banks.single("low", index, 1), Timed(line[lag + 1], 1, held=True)
            taps.append(pipeline.step("above_low", lambda x, low: x - low, x, low))
        return taps

    def _clamp(self, index: int, signal: Timed) -> Timed:
        span = self._banks.single("span", index, signal.stage - 1).value
        clamped = Mux(signal.value[-1], 0, Mux(signal.value > span, span, signal.value))
        return self._pipeline.hold(f"signal_{index}", Timed(clamped[:SIGNAL_BITS], signal.stage))

    def _neuron(
        self, index: int, signals: list[Timed], learner: LearningUnit | None
    ) -> tuple[list[Lane], Timed]:
        """Build a neuron. Returns its lanes, and its sum in output codes."""
        pipeline, design, banks = self._pipeline, self._design, self._banks
        if not design.neurons[index]:
            return [], banks.single("bias", index, 1)
        stage, lanes = max(signals[source].stage for source, _ in design.neurons[index]), []

        def fetch(own: range, group: str, stage: int) -> Timed:
            bank = RegisterBank(group, own)
            change = learner.change(bank, stage - 1) if learner else None
            return banks.access(bank, stage - 1, change)

        for own in design.lanes(index):
            x = select(pipeline, [signals[design.sources[k]] for k in own], stage)
            lanes.append(Lane(pipeline, design, x, partial(fetch, own)))
        total = pipeline.accumulate("total", pipeline.sum("terms", [lane.term for lane in lanes]))
        change = learner.bias_change if learner else None
        bias = banks.single("bias", index, total.stage - 1, change)
        halves = total.map(lambda total: total.shift_right(SUM_POINT - 1))
        return lanes, pipeline.step("total", plus_halves, bias, halves)
