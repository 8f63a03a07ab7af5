"""The logic of a Layout: a few accumulators that all neurons share."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from wavelut.hw.components import Network
from wavelut.hw.names import identifier, port_names, quoted
from wavelut.model.program import Program

from .control import Sequencer, looked_up
from .jobs import Held, Job, Number, Ranking, Sampled, Unfolded
from .layout import Layout, MuxLine, Reader, SharedTable, lay_out, ram_bits
from .timetable import Accumulator

# No word is read while it is written, so synthesis need add no logic for that case.
_BLOCK_RAM = {"ram_style": "block", "no_rw_check": "1"}
# The sections of the HDL, by how the names of their signals begin.
_SECTIONS = {
    ("step", "first_step", "at_step", "control"): "The step counter, and what each step selects",
    ("valid", "out_valid"): "The samples in flight",
    ("held",): "Inputs and results, each held for one round of steps",
    ("bus", "to_ram", "page"): "The bus that takes sums to block RAM",
    ("ranking",): "The search for the best class",
}


class FoldedNetwork(wiring.Component):
    """A Program with the ports and the results of a Network, at a sample every `fold` clocks.

    `in_ready` is high on the first clock after a reset, and on every `fold`-th from then on. A
    sample is taken if `in_valid` is high then. It uses at most `blocks` block RAMs, and has at
    least the given `latency`: more only if no layout is that fast.
    """

    def __init__(
        self,
        program: Program,
        fold: int,
        *,
        blocks: int = 0,
        latency: int | None = None,
        clock_mhz: float | None = None,
        family: str | None = None,
    ) -> None:
        self.program, self.fold = program, fold
        self._target: dict[str, Any] = {"clock_mhz": clock_mhz, "family": family}
        self.layout = lay_out(program, fold, blocks=blocks, max_latency=latency, **self._target)
        self.latency = max(self.layout.timetable.latency, latency or 0)
        inputs, outputs = port_names(program)
        members = {"in_valid": In(1), "in_ready": Out(1), "out_valid": Out(1)}
        for name, port in zip(inputs, program.inputs, strict=True):
            members[name] = In(Shape(port.width, port.signed))
        for name, output in zip(outputs, program.outputs, strict=True):
            members[name] = Out(Shape(output.port.width, output.port.signed))
        super().__init__(members)
        self.inputs: list[Signal] = [getattr(self, name) for name in ("in_valid", *inputs)]
        self.outputs: list[Signal] = [getattr(self, name) for name in ("out_valid", *outputs)]

    def heading(self, name: str) -> tuple[float, str] | None:
        """The rank and the title of the section of the HDL in which a signal stands."""
        if lane := re.match(r"lane(\d+)_", name):
            jobs = self.layout.timetable.lanes[int(lane[1])].starts
            sums = textwrap.shorten(
                ", ".join(quoted(job.name) for job in jobs), 64, placeholder=" ..."
            )
            return len(_SECTIONS) + int(lane[1]), f"Adder {lane[1]} takes turns on {sums}"
        ranked = enumerate(_SECTIONS.items())
        return next(
            ((rank, title) for rank, (start, title) in ranked if name.startswith(start)), None
        )

    def elaborate(self, platform: Any) -> Module:
        machine = _Machine(self.layout, self.inputs, series=self.program.series is not None)
        m, control = machine.m, machine.control
        machine.build(self._target)
        m.d.comb += self.in_ready.eq(control.first)
        for port, number in zip(self.outputs[1:], self.layout.timetable.work.outputs, strict=True):
            m.d.comb += port.eq(machine.number(number, self.latency))
        # One bit for each round of steps that a sample spends inside.
        valid = Signal((self.latency - 2) // self.fold + 1, name="valid_by_round")
        with m.If(control.first):
            m.d.sync += valid.eq(Cat(self.in_valid, valid))
        m.d.sync += self.out_valid.eq(valid[-1] & control.pulse(self.latency - 1))
        control.finish(self.layout.control_room)
        return m


class _Machine:
    def __init__(self, layout: Layout, inputs: Sequence[Signal], *, series: bool) -> None:
        self.layout, self.timetable, self.series = layout, layout.timetable, series
        self.m = Module()
        self.control = Sequencer(self.m, self.timetable.fold)
        self.valid, *self.ports = inputs
        self.copies: dict[Held, list[Signal]] = {}
        self.histories: dict[int | None, list[Signal]] = {}
        self.page = Signal(layout.page_bits, name="page", reset_less=True)
        in_ram = self.timetable.in_ram
        self.stored = Signal(max((job.width for job in in_ram), default=0), name="to_ram")

    def build(self, target: dict[str, Any]) -> None:
        m, timetable = self.m, self.timetable
        for word in timetable.work.words:
            if isinstance(word, Sampled):
                self.copies[word] = [self.history(word)]
            elif word not in timetable.in_ram:
                self.copies[word] = [self.register(word.name, word.width)]
        sums: dict[Accumulator, Value] = {}
        for number, (lane, tables) in enumerate(
            zip(timetable.lanes, self.layout.tables, strict=True)
        ):
            sums[lane] = self.accumulate(f"lane{number}", lane, tables)
            kept = {job: lane.done(job) for job in lane.starts if job not in timetable.in_ram}
            result = self.saturated(f"lane{number}_result", sums[lane], kept)
            for job in kept:
                self.keep(job, result)
        if in_ram := timetable.in_ram:
            lanes = {done: timetable.lane_of[job] for job, done in in_ram.items()}
            bus = self.delayed("bus", self.control.choice(lanes, sums, "bus_choice"))
            times = {job: done + 1 for job, done in in_ram.items()}
            m.d.comb += self.stored.eq(self.saturated("to_ram", bus, times))
            with m.If(self.control.pulse(-1)):
                m.d.sync += self.page.eq(self.page + 1)
        for number, (word, start) in enumerate(timetable.starts.items()):
            if isinstance(word, Ranking):
                self.keep(word, self.rank(f"ranking{number}", word, start))
            elif isinstance(word, Unfolded):
                m.submodules += (network := Network(word.program, **target))
                operands = [1, *(self.number(own, start) for own in word.operands)]
                m.d.comb += [a.eq(b) for a, b in zip(network.inputs, operands, strict=True)]
                self.keep(word, network.outputs[1])

    def register(self, name: str, shape: int | Shape) -> Signal:
        return Signal(shape, name=identifier(f"held {name}"), reset_less=True)

    def delayed(self, name: str, value: Value) -> Signal:
        later = Signal(value.shape(), name=name, reset_less=True)
        self.m.d.sync += later.eq(value)
        return later

    def keep(self, word: Held, value: Value) -> None:
        with self.m.If(self.control.pulse(self.timetable.ready[word] - 1)):
            self.m.d.sync += self.copies[word][0].eq(value)

    def history(self, word: Sampled) -> Signal:
        """A tap of an input's delay line, which moves with each sample that is taken."""
        line = self.histories.setdefault(word.port, [])
        newest = Const(0, 1) if word.port is None else self.ports[word.port]
        while len(line) <= word.lag:
            name, initial = identifier(f"held {word.name} lag{len(line)}"), int(word.port is None)
            tap = Signal(word.width, name=name, init=initial, reset_less=not self.series)
            with self.m.If(self.control.first & self.valid if self.series else self.control.first):
                self.m.d.sync += tap.eq(line[-1] if line else newest)
            line.append(tap)
        return line[word.lag]

    def held(self, word: Held, copy: int) -> Signal:
        copies = self.copies[word]
        while len(copies) <= copy:
            copies.append(self.register(f"{word.name} copy{len(copies)}", word.width))
            with self.m.If(self.control.pulse(self.timetable.ready[word] - 1)):
                self.m.d.sync += copies[-1].eq(copies[-2])
        return copies[copy]

    def number(self, number: Number, time: int) -> Value:
        bits = []
        for word, index, inverted in number:
            bit = (
                self.held(word, self.timetable.copy(word, time))[index] if word else Const(index, 1)
            )
            bits.append(~bit if inverted else bit)
        return Cat(bits)

    def read(self, name: str, reader: Reader) -> Value:
        fetched = self.fetch(name, reader) if reader.fetches else {}
        values: dict[MuxLine | int, Value] = {0: Const(0, 1), 1: Const(1, 1)}
        bits = []
        for place, choices in enumerate(reader.choices):
            levels = {time: own for time, own in choices.items() if not isinstance(own, MuxLine)}
            for line in (own for own in choices.values() if isinstance(own, MuxLine)):
                word, copy, index = line
                values[line] = self.held(word, copy)[index] if word else fetched[index]
            if len(levels) == len(choices):
                bits.append(self.control.bit(levels))
            else:
                bits.append(self.control.choice(choices, values, f"{name}_bit{place}"))
        return Cat(bits)

    def fetch(self, name: str, reader: Reader) -> dict[int, Value]:
        """The bits from a reader's RAM, which records the bus at every step, a page a round."""
        m, timetable, control = self.m, self.timetable, self.control
        bits, fold = ram_bits(reader), timetable.fold
        memory = Memory(shape=len(bits), depth=self.layout.ram_depth, init=[], attrs=_BLOCK_RAM)
        m.submodules[f"{name}_words"] = memory
        write, read = memory.write_port(), memory.read_port()
        read.data.name = f"{name}_word"
        m.d.comb += [write.en.eq(1), write.addr.eq(Cat(control.step, self.page))]
        m.d.comb += write.data.eq(Cat(self.stored[bit] for bit in bits))
        # An idle read also keeps away from the address that is being written.
        slots = {step: (step - 1) % fold for step in range(fold)}
        ages = {}
        for time, job in reader.fetches.items():
            slots[(time - 1) % fold] = (timetable.in_ram[job] + 1) % fold
            ages[time - 1] = timetable.age(job, time)
        page = self.page - control.word(ages, len(self.page))
        m.d.comb += read.addr.eq(Cat(control.word(slots, len(control.step)), page))
        return dict(zip(bits, read.data, strict=True))

    def accumulate(self, name: str, lane: Accumulator, tables: list[SharedTable]) -> Signal:
        terms: list[Value] = []
        for number, table in enumerate(tables):
            own, width = f"{name}_table{number}", table.value_width
            entries, address = (table.entries % (1 << width)).tolist(), self.read(own, table)
            term = looked_up(self.m, own, entries, width, address, in_ram=table.in_ram)
            terms.append(term.as_signed())
        while len(terms) > 1:
            pairs = (terms[k : k + 2] for k in range(0, len(terms), 2))
            terms = [self.delayed(f"{name}_part", sum(pair[1:], pair[0])) for pair in pairs]
        begins = {
            start + lane.delay + clock: int(not clock)
            for job, start in lane.starts.items()
            for clock in range(lane.clocks(job))
        }
        total = Signal(signed(lane.width), name=f"{name}_sum", reset_less=True)
        self.m.d.sync += total.eq(Mux(self.control.bit(begins), terms[0], total + terms[0]))
        return total

    def saturated(self, name: str, total: Value, times: dict[Job, int]) -> Value:
        """The word of each job, at the time at which `total` is its sum."""
        if not any(job.saturates for job in times):
            return total

        def limit(place: int) -> Value:
            """Whether a sum with this bit set is outside its word. The last bit is the sign."""
            is_sign = place == len(total) - 1
            return total[place] & self.control.bit(
                {
                    time: int(job.saturates and (is_sign or place >= job.width))
                    for job, time in times.items()
                    if (job.sums.low < 0 and (is_sign or not job.saturates))
                    or (not is_sign and job.sums.high >> place > 0)
                }
            )

        places = range(min(job.width for job in times if job.saturates), len(total) - 1)
        result = Signal(max(job.width for job in times), name=name)
        capped = Mux(Cat(map(limit, places)).any(), -1, total) if places else total
        self.m.d.comb += result.eq(Mux(limit(len(total) - 1), 0, capped))
        return result

    def rank(self, name: str, ranking: Ranking, start: int) -> Signal:
        """The best score's position, a clock after the last score. The first wins a tie."""
        score = self.delayed(f"{name}_score", self.read(name, self.layout.rankings[ranking]))
        positions = dict(enumerate(range(len(ranking.scores)), start + 1))
        begins = self.control.bit({time: int(not own) for time, own in positions.items()})
        best = self.register(f"{name} best", len(score))
        index = self.register(f"{name} index", ranking.width)
        with self.m.If(begins | (score > best)):
            self.m.d.sync += [best.eq(score), index.eq(self.control.word(positions, len(index)))]
        return index
