"""The proof that a core's Verilog computes its Program, for every sequence of inputs after a reset.

Registers of the pipeline may hold anything when a sample enters, so `latency` cycles of plain logic
speak for all time. Only the delay lines must hold the right past. The proof fills them with any
history, of any length up to the warm-up, and shows that an older sample leaves no trace.
"""

import time
from collections.abc import Sequence
from itertools import accumulate, count

import numpy as np

from wavelut.flow.netlist import Bit
from wavelut.hw.interface import Interface
from wavelut.model.arrays import Ints
from wavelut.model.program import Delay, Input, Joint, Warmup
from wavelut.sim.run.failure import CheckFailed, Undecided
from wavelut.sim.run.ports import code_of, input_widths, output_widths
from wavelut.sim.run.simulation import Passed
from wavelut.sim.run.simulators import HdlDesign
from wavelut.sim.stimulus.reference import Reference

from .aig import FALSE, PATTERNS, TRUE, Aig
from .circuit import HdlCircuit, Levels
from .counters import CounterTracer
from .equivalence import as_verilog
from .program_model import BoundedWord, ProgramModel, number_of
from .session import ProofSession, proof_session
from .state import Cycle, DelayLines, idle, phases
from .sums import SumRewriter

_PROVE = "&read miter.aig; &fraig -x -C 20000; &put; iprove -C 100000; write_cex example"
_EXHAUSTED_BITS = 22
_UNREACHED = "not proven: a result depends on registers that are no part of its pipeline"


def prove_program(
    reference: Reference,
    interface: Interface,
    source: bytes,
    timeout: float | None = None,
    *,
    in_vhdl: bool = False,
) -> Passed:
    """Raises CheckFailed or Undecided. The vectors of the `reference` only guide the search."""
    subject = "the VHDL" if in_vhdl else "the Verilog"
    with proof_session(timeout) as session:
        verilog = as_verilog(session, HdlDesign(interface.top, source)) if in_vhdl else source
        try:
            circuit = HdlCircuit(session, verilog, interface.top)
            proof = _Proof(session, circuit, reference, interface)
            proof.control()
            proof.results()
        except CheckFailed as failure:
            raise CheckFailed(f"{subject} differs from the Program: {failure}") from failure
    return Passed(f"{subject} is proven equal to the Program, for all inputs after a reset")


class _Proof:
    def __init__(
        self, session: ProofSession, circuit: HdlCircuit, reference: Reference, interface: Interface
    ) -> None:
        self.session, self.circuit, self.aig = session, circuit, Aig()
        self.reference, self.program, self.interface = reference, reference.program, interface
        self.random, self.slots = np.random.default_rng(0), count()
        widths = {"clk": 1} | input_widths(interface) | output_widths(interface)
        if {name: len(nets) for name, nets in circuit.ports.items()} != widths:
            raise CheckFailed("its ports are not those of interface.json")
        # A folded core's delay lines hold the newest sample too.
        self.memory = self.program.warmup + (self.program.warmup > 0 and interface.fold > 1)
        self.names = "out_valid", *interface.outputs
        self.outputs = [net for name in self.names for net in circuit.ports[name]]
        self.phases = (
            [{}] if interface.fold == 1 else phases(circuit, self.aig, self._cycle, interface.fold)
        )

    def _cycle(self, codes: Ints | None = None, **fixed: int | None) -> Cycle:
        """Inputs that are free, but for the `fixed` bits and for `ce`. `codes` are simulated."""
        aig, ports = self.aig, self.interface.inputs
        cycle = {}
        for name in input_widths(self.interface).keys() - ports.keys():
            level = fixed.get(name, TRUE if name == "ce" else None)
            cycle[name] = [aig.input() if level is None else level]
        codes = self.reference.sampler.draw(PATTERNS, self.random) if codes is None else codes
        for (name, port), column in zip(ports.items(), codes.T, strict=True):
            cycle[name] = [aig.input(column >> bit) for bit in range(port.width)]
        return cycle

    def _flight(self, first: Cycle) -> list[Cycle]:
        """The cycles from `first` until its result is due. In the last, nothing may matter."""
        between = [self._cycle(rst=FALSE) for _ in range(self.interface.latency - 1)]
        return [first, *between, self._cycle(ce=None)][: self.interface.latency + 1]

    def control(self) -> None:
        """out_valid stays low for an idle cycle and after a reset, and `ce` holds all state."""
        aig, circuit, latency = self.aig, self.circuit, self.interface.latency
        (valid,) = circuit.ports["out_valid"]
        after = [self._cycle(rst=TRUE, ce=None), *(self._cycle() for _ in range(latency))]
        runs: list[tuple[int, Levels, list[Cycle]]] = [
            (0, {}, after[: end + 1]) for end in range(1, len(after))
        ]
        for clock, phase in enumerate(self.phases):
            not_taken = self._cycle(rst=FALSE, in_valid=None if clock else FALSE)
            runs.append((clock, phase, self._flight(not_taken)))
        for clock, state, run in runs:
            if self._example(circuit.unroll(aig, state, run, [valid])[valid]) is not None:
                # That may need a state that never arises. Try it from power-up.
                busy = [self._cycle(rst=FALSE) for _ in range(latency * len(self.phases) + clock)]
                levels = circuit.unroll(
                    aig, circuit.initial, self._after_reset(busy + run), [valid]
                )
                if self._example(levels[valid]) is None:
                    raise Undecided(_UNREACHED)
                raise CheckFailed("out_valid can rise after an idle cycle or a reset")
        if self.interface.clock_enable:
            state = {net: aig.input() for net in circuit.registers}
            held = circuit.after(aig, state, [self._cycle(rst=FALSE, ce=FALSE)], state)
            if self._example(self._differ(state, held)) is not None:
                raise CheckFailed("a register can change while ce is low")

    def results(self) -> None:
        aig, interface = self.aig, self.interface
        *past, newest = self._samples()
        flight = self._flight(newest)
        lines = self._delay_lines() if past else None
        self.circuit.adders.clear()
        self.circuit.wires.clear()
        state = self.phases[0] | (lines.filled(past) if lines else {})
        levels = self.circuit.unroll(
            aig, state, flight, self.outputs, lines.stages if lines else {}
        )
        adders, control = list(self.circuit.adders), [cycle["in_valid"][0] for cycle in past]
        has_joints = any(isinstance(step, Joint) for step in self.program.operations)
        counters = CounterTracer(aig, self.circuit.wires if has_joints else (), adders)
        while time.monotonic() < self.session.deadline:
            sums = SumRewriter(aig, adders, control)
            model = ProgramModel(aig, self.program, self._given([*past, newest]), sums, counters)
            words = [
                model.results[output.source].word(output.port.width)
                for output in self.program.outputs
            ]
            wanted = dict(zip(self.outputs, sum(words, [TRUE]), strict=True))
            lemmas, wrong = aig.any(sums.lemmas), self._differ(wanted, levels)
            if model.votes:
                # Without the thousands of tables before them, counters and an argmax are small.
                lemmas = self._unless_proven(lemmas, model.votes)
                wrong = self._unless_proven(wrong, model.votes | model.sum_bits())
                wrong = self._unless_proven(wrong, model.votes)
            if (slot := self._example(aig.either(lemmas, wrong))) is None:
                return model.check_against_interpreter()
            pause = [idle(newest)] * (interface.fold - 1)
            rounds = [cycle for sample in past for cycle in (sample, *pause)]
            self._compare(self._at(slot, rounds + flight), len(rounds))
            # A lemma that simulation suggested may be false. The next model knows that example.
            if not aig.pattern(lemmas):
                raise Undecided(_UNREACHED)
        raise Undecided(self.session.out_of_time)

    def _samples(self) -> list[Cycle]:
        """A sample, last, and its history: idle cycles with codes of 0, and then samples."""
        aig, program, memory = self.aig, self.program, self.memory
        codes = [self.reference.sampler.draw(PATTERNS, self.random) for _ in range(memory + 1)]
        directed = self.random.permutation(np.vstack(list(self.reference.directed.values())))
        directed = np.vstack([self.reference.directed.get("extreme", directed[:0]), directed])
        for taps, (port, lag) in zip(
            directed[: PATTERNS // 2].T, program.taps.values(), strict=True
        ):
            codes[memory - lag][PATTERNS - len(taps) :, port] = taps
        early = self.random.integers(-8 * memory, memory + 1, PATTERNS)
        starts = (aig.input(early <= age) for age in range(memory))
        cycles = []
        for own, taken in zip(codes, [*accumulate(starts, aig.either), TRUE], strict=True):
            cycles.append(cycle := self._cycle(own, rst=FALSE, in_valid=taken))
            for name in self.interface.inputs:
                cycle[name] = [aig.both(taken, bit) for bit in cycle[name]]
        return cycles

    def _given(self, samples: Sequence[Cycle]) -> dict[int, BoundedWord]:
        """The operations that read the ports, for the last of the `samples`."""
        steps, given = self.program.operations, {}
        positions = [at for at, step in enumerate(steps) if isinstance(step, Input)]
        ports = dict(zip(positions, self.interface.inputs.items(), strict=True))
        for at, step in enumerate(steps):
            if isinstance(step, Warmup):
                given[at] = number_of([samples[-1 - step.samples]["in_valid"][0] ^ 1])
            elif isinstance(step, Input | Delay):
                source, lag = (step.source, step.samples) if isinstance(step, Delay) else (at, 0)
                name, port = ports[source]
                given[at] = number_of(samples[-1 - lag][name], signed=port.signed)
        return given

    def _delay_lines(self) -> DelayLines:
        lines = DelayLines(self.circuit, self.aig, self._cycle, self.interface.latency, self.phases)
        steady = [self._cycle(rst=FALSE, in_valid=TRUE) for _ in range(self.memory + 1)]
        longer, shorter = (lines.fed(lines.cleared, steady[first:]) for first in (0, 1))
        if self._example(self._differ(longer, shorter)) is not None:
            raise Undecided("not proven: the Verilog remembers more samples than the Program")
        return lines

    def _differ(self, first: Levels, second: Levels) -> int:
        return self.aig.any(self.aig.differ(level, second[net]) for net, level in first.items())

    def _example(self, miter: int) -> int | None:
        """The number of a pattern in which `miter` is high, or None if it is proven to stay low."""
        aig = self.aig
        unseen = miter != FALSE and not aig.pattern(miter)
        if unseen and (levels := self._search(miter)) is not None:
            aig.assign(levels, next(self.slots) % PATTERNS)
            if not aig.pattern(miter):
                raise Undecided("not proven: ABC finds a difference, and gives no example")
        return aig.pattern(miter).bit_length() - 1 if aig.pattern(miter) else None

    def _unless_proven(self, miter: int, cuts: set[int]) -> int:
        """FALSE if `miter` stays low whatever the literals `cuts` are, and else `miter`."""
        if miter == FALSE or self.aig.pattern(miter):
            return miter
        free = self.aig.freed(miter, cuts)
        is_low = free == FALSE or (not self.aig.pattern(free) and self._search(free) is None)
        return FALSE if is_low else miter

    def _search(self, miter: int) -> dict[int, int] | None:
        text, inputs = self.aig.aiger(miter)
        # Trying every input beats a solver on the multipliers of a core with one input.
        if len(inputs) <= _EXHAUSTED_BITS:
            return self.aig.exhaust(miter, inputs)
        (self.session.work / "miter.aig").write_bytes(text)
        if (example := self.session.example(_PROVE)) is None:
            return None
        return dict(zip(inputs, map(int, "".join(example.split())), strict=False))

    def _at(self, slot: int, cycles: Sequence[Cycle]) -> list[Cycle]:
        """The constants that these inputs are in one pattern."""
        return [
            {name: [self.aig.pattern(bit) >> slot & 1 for bit in word] for name, word in c.items()}
            for c in cycles
        ]

    def _after_reset(self, cycles: list[Cycle]) -> list[Cycle]:
        return [idle(cycles[0]) | {"rst": [TRUE]}] * (self.interface.latency + 2) + cycles

    def _replay(self, cycles: list[Cycle]) -> dict[str, str]:
        """Each output's bits at the end. An example counts only if it works from power-up."""
        played = self._after_reset(cycles)
        levels = self.circuit.unroll(self.aig, self.circuit.initial, played, self.outputs)
        ports: dict[str, list[Bit]] = self.circuit.ports
        return {
            name: "".join("01X"[min(levels[net], 2)] for net in reversed(ports[name]))
            for name in self.names
        }

    def _compare(self, cycles: list[Cycle], newest: int) -> None:
        """Raises CheckFailed unless the sample in cycle `newest` gives the interpreter's result."""
        found, ports = self._replay(cycles), self.interface.inputs
        codes = [
            [code_of("".join(map(str, cycle[name][::-1])), port) for name, port in ports.items()]
            for cycle in cycles[: newest + 1]
            if cycle["in_valid"] == [TRUE]
        ]
        wanted = {"out_valid": 1} | dict(
            zip(self.interface.outputs, self.program.run(codes)[-1], strict=True)
        )
        for name, code in wanted.items():
            port = self.interface.outputs.get(name)
            if str(given := code_of(found[name], port) if port else found[name]) != str(code):
                sample = ", ".join(map("{}={}".format, ports, codes[-1]))
                past = f", after the samples {codes[:-1]}" * (len(codes) > 1)
                raise CheckFailed(
                    f"port {name} is {given}, expected {code}, for the sample {sample}{past}"
                )
