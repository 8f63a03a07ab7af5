"""The registers of a core whose content a proof must know: delay lines, and a count of clocks.

They are found by how they behave, not by name. Every other register may hold anything.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

from wavelut.flow.netlist import Bit
from wavelut.sim.run.failure import Undecided

from .aig import FALSE, TRUE, Aig
from .circuit import HdlCircuit, Levels

# The word on each input port in one cycle.
Cycle = dict[str, list[int]]
# Makes a Cycle of free inputs, but for the bits that it is given by name.
MakeCycle = Callable[..., Cycle]


def idle(like: Cycle) -> Cycle:
    return {name: [int(name == "ce")] * len(word) for name, word in like.items()}


def _stable(states: list[Levels], step: Callable[[Levels], Levels]) -> list[Levels]:
    """Those registers that go through these constant `states`, whatever the others hold."""
    while True:
        moves = [(step(state), following) for state, following in pairwise(states)]
        if all(found == following for found, following in moves):
            return states
        kept = [net for net in states[0] if all(a[net] == b[net] for a, b in moves)]
        states = [{net: state[net] for net in kept} for state in states]


def _constants(state: Levels) -> Levels:
    return {net: level for net, level in state.items() if level <= TRUE}


def phases(circuit: HdlCircuit, aig: Aig, cycle: MakeCycle, fold: int) -> list[Levels]:
    """The registers that count the clocks of a folded core, in each clock from a reset on."""

    def step(state: Levels) -> Levels:
        return circuit.after(aig, state, [cycle(rst=FALSE)], state)

    states = [_constants(circuit.after(aig, {}, [cycle(rst=TRUE, ce=None)], circuit.registers))]
    while len(states) < fold:
        states.append(_constants(step(states[-1])))
    states = _stable(
        [{net: each[net] for net in states[-1]} for each in [*states, states[0]]], step
    )
    (ready,) = circuit.ports["in_ready"]
    for clock, state in enumerate(states[:fold]):
        if circuit.unroll(aig, state, [cycle(rst=FALSE)], [ready])[ready] != (clock == 0):
            raise Undecided("not proven: in_ready does not follow a count of the clocks")
    return states[:fold]


class DelayLines:
    """The registers that a reset clears, and that an idle cycle leaves alone.

    Each lies in one of the pipeline's `stages`, and sees an input so many cycles late. A core takes
    a sample in the first of its `phases`, and in the others every cycle counts as idle.
    """

    def __init__(
        self, circuit: HdlCircuit, aig: Aig, cycle: MakeCycle, latency: int, phases: list[Levels]
    ) -> None:
        self.circuit, self.aig, self.cycle, self.ready = circuit, aig, cycle, phases[0]
        self.stages: dict[Bit, int] = {}
        self.cleared: Levels = {}
        reset = [cycle(rst=TRUE, ce=None)]
        gaps = [cycle(rst=FALSE, in_valid=FALSE), *self._others(len(phases) - 1)]
        after_reset = _constants(circuit.after(aig, {}, reset, circuit.registers))
        free = {net: aig.input() for net in after_reset if net not in self.ready}
        following = circuit.after(aig, free | self.ready, [cycle(rst=FALSE)], free)
        left = [net for net in free if free[net] in aig.cone([following[net]])]
        for stage in range(latency + 1):
            if not left:
                break
            cleared = _constants(circuit.after(aig, {}, reset + self._others(stage), left))
            nets = [*cleared, *(circuit.registers[net] for net in cleared)]
            idled = [
                circuit.unroll(aig, phase, [gap, *self._others(stage)], nets)
                for phase, gap in zip(phases, gaps, strict=True)
            ]
            for net in cleared:
                if all(levels[circuit.registers[net]] == levels[net] for levels in idled):
                    self.stages[net], self.cleared[net] = stage, cleared[net]
            left = [net for net in left if net not in self.stages]

    def _others(self, count: int) -> list[Cycle]:
        return [self.cycle(rst=FALSE) for _ in range(count)]

    def fed(self, state: Levels, cycles: Sequence[Cycle]) -> Levels:
        """What the registers of `state` hold once these `cycles` have reached them."""
        for cycle in cycles:
            before, state = state, {}
            for stage in sorted({self.stages[net] for net in before}):
                own = [net for net in before if self.stages[net] == stage]
                run = [cycle, *self._others(stage)]
                state |= self.circuit.after(self.aig, before | self.ready, run, own, self.stages)
        return state

    def filled(self, past: Sequence[Cycle]) -> Levels:
        """Their state after a reset and the `past`: idle cycles with codes of 0, then samples."""
        # Where a sample of zeros changes nothing, the idle cycles may count as such samples. The
        # registers then are plain copies of the inputs, as in the model.
        zeros, *taken = (cycle | {"in_valid": [TRUE]} for cycle in [idle(past[0]), *past])
        plain, _ = _stable([self.cleared] * 2, lambda state: self.fed(state, [zeros]))
        others = {net: level for net, level in self.cleared.items() if net not in plain}
        return self.fed(plain, taken) | self.fed(others, past)
