"""A Verilog module as Yosys reads it, whose clock cycles can be laid out as plain logic."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from wavelut.flow.netlist import Bit
from wavelut.sim.run.failure import Undecided

from .aig import FALSE, TRUE, Aig, resized
from .session import ONLY_PLAIN_REGISTERS, ProofSession

# Arithmetic stays in words, which tell how sums are grouped. Multiplexers do since they are many.
_READ = """
read_verilog core.v; hierarchy -check -top {top}
proc -norom; flatten; memory_collect; memory_map; opt_clean; dffunmap; bmuxmap; pmuxtree
techmap t:* t:$add %d t:$sub %d t:$mul %d t:$mux %d t:$dff %d
setundef -undriven -anyseq; opt_clean -purge; check -assert; write_json core.json
"""
# The literal on each net in one cycle, or of each register by the net that it drives.
Levels = dict[Bit, int]
_GATES: dict[str, Callable[..., int]] = {
    "$_NOT_": lambda aig, a: a ^ 1,
    "$_AND_": Aig.both,
    "$_OR_": Aig.either,
    "$_XOR_": Aig.differ,
    "$_XNOR_": lambda aig, a, b: aig.differ(a, b) ^ 1,
    "$_MUX_": lambda aig, a, b, select: aig.choose(select, a, b),
}
_ADDERS = "$add", "$sub"


class Adder(NamedTuple):
    """An adder of the HDL in one cycle, up to the highest bit that is read.

    `carries` go into each bit, and out of the last. `result` begins at the lowest bit that is read.
    """

    first: list[int]
    second: list[int]
    sums: list[int]
    carries: list[int]
    result: list[int]

    def own_bits(self) -> list[int]:
        """The bits of the sum that are more than a constant or a copy of an input."""
        inputs = {bit >> 1 for bit in (FALSE, *self.first, *self.second, self.carries[0])}
        return [bit for bit in self.sums if bit >> 1 not in inputs]


class _Cell(NamedTuple):
    kind: str
    operands: list[list[Bit]]
    result: list[Bit]
    signed: bool

    def evaluate(self, aig: Aig, levels: Levels, read: set[Bit], adders: list[Adder]) -> list[int]:
        """Its result, of which some nets are `read`. An adder is noted in `adders`."""
        words = [[levels[net] for net in operand] for operand in self.operands]
        if self.kind == "$mux":
            return aig.choose_word(words[2][0], words[0], words[1])
        if self.kind == "$anyseq":
            return [aig.input() for _ in self.result]
        if self.kind in _GATES:
            return [_GATES[self.kind](aig, *(bit for (bit,) in words))]
        used = [index for index, net in enumerate(self.result) if net in read]
        first, second = (resized(word, used[-1] + 1, signed=self.signed) for word in words)
        if self.kind == "$mul":
            return aig.multiply(first, second)
        borrows = self.kind == "$sub"
        second = [bit ^ borrows for bit in second]
        sums, carries = aig.add(first, second, int(borrows))
        adders.append(Adder(first, second, sums, carries, sums[used[0] :][:62]))
        return sums


class HdlCircuit:
    """`registers` gives, for the net that each one drives, the net that it takes at the clock.

    `adders` and `wires`, the literals on named signals, grow with each cycle that is laid out.
    """

    def __init__(self, session: ProofSession, verilog: bytes, top: str) -> None:
        (session.work / "core.v").write_bytes(verilog)
        session.yosys(_READ.format(top=top))
        module = json.loads((session.work / "core.json").read_bytes())["modules"][top]
        self.ports: dict[str, list[Bit]] = {n: port["bits"] for n, port in module["ports"].items()}
        self.registers: dict[Bit, Bit] = {}
        self.adders: list[Adder] = []
        self.wires: set[int] = set()
        # A name with two underscores is that of a part of a truth table, and no signal of its own.
        named = (
            wire["bits"]
            for name, wire in module["netnames"].items()
            if not wire["hide_name"] and "__" not in name
        )
        self._named: set[Bit] = set().union(*named)
        self.initial: Levels = {
            net: int(level)
            for wire in module["netnames"].values()
            for net, level in zip(
                wire["bits"], wire["attributes"].get("init", "")[::-1], strict=False
            )
            if level in "01"
        }
        cells = [made for cell in module["cells"].values() if (made := self._read(cell))]
        drivers = {net: number for number, cell in enumerate(cells) for net in cell.result}
        reads = {
            number: {drivers[net] for word in cell.operands for net in word if net in drivers}
            for number, cell in enumerate(cells)
        }
        try:
            self._cells = [cells[number] for number in TopologicalSorter(reads).static_order()]
        except CycleError as error:
            raise Undecided("not proven: the logic has a loop") from error
        self._cones: dict[frozenset[Bit], tuple[list[_Cell], set[Bit]]] = {}

    def _read(self, cell: dict[str, Any]) -> _Cell | None:
        kind, pins, parameters = cell["type"], cell["connections"], cell["parameters"]
        if kind == "$dff":
            if pins["CLK"] != self.ports.get("clk") or not int(parameters["CLK_POLARITY"], 2):
                raise Undecided(ONLY_PLAIN_REGISTERS)
            self.registers |= zip(pins["Q"], pins["D"], strict=True)
        elif kind in (*_GATES, *_ADDERS, "$mul", "$mux", "$anyseq"):
            signed = all(int(parameters.get(f"{pin}_SIGNED", "0"), 2) for pin in "AB")
            return _Cell(kind, [pins[pin] for pin in "ABS" if pin in pins], pins["Y"], signed)
        elif "Q" in pins:
            raise Undecided(ONLY_PLAIN_REGISTERS)
        elif "output" in cell.get("port_directions", {}).values():
            raise Undecided(f"not proven: the proof has no model of the cell {kind}")
        return None

    def _cone(self, wanted: Iterable[Bit]) -> tuple[list[_Cell], set[Bit]]:
        """The cells that compute `wanted` within one cycle, in order, and all nets that count."""
        if (key := frozenset(wanted)) not in self._cones:
            cells, nets = [], set(key)
            for cell in reversed(self._cells):
                if not nets.isdisjoint(cell.result):
                    cells.append(cell)
                    nets.update(*cell.operands)
            if not nets.isdisjoint(self.ports["clk"]):
                raise Undecided("not proven: logic reads the clock")
            self._cones[key] = cells[::-1], nets
        return self._cones[key]

    def unroll(
        self,
        aig: Aig,
        state: Levels,
        cycles: Sequence[Mapping[str, Sequence[int]]],
        wanted: Iterable[Bit],
        stages: Mapping[Bit, int] | None = None,
    ) -> Levels:
        """The logic of the `wanted` nets in the last of the `cycles`, which give the input ports.

        A register holds its `state` in the first cycle, or in the one that `stages` gives it.
        Until then, and without a state, it may hold anything.
        """
        starts, cones = {net: (stages or {}).get(net, 0) for net in state}, []
        for number in reversed(range(len(cycles))):
            cells, nets = self._cone(wanted)
            held = sorted(nets & self.registers.keys())
            cones.append((number, cells, nets, held))
            wanted = [self.registers[net] for net in held if starts.get(net) != number]
        levels: Levels = {}
        for inputs, (number, cells, nets, held) in zip(cycles, reversed(cones), strict=True):
            before, levels = levels, {"0": FALSE, "1": TRUE}
            for net in held:
                if starts.get(net) == number:
                    levels[net] = state[net]
                else:
                    levels[net] = before[self.registers[net]] if number else aig.input()
            for name, word in inputs.items():
                levels |= zip(self.ports[name], word, strict=True)
            for cell in cells:
                word = cell.evaluate(aig, levels, nets, self.adders)
                levels |= zip(cell.result, word, strict=False)
            self.wires.update(levels[net] for net in nets & self._named if net in levels)
        return levels

    def after(
        self,
        aig: Aig,
        state: Levels,
        cycles: Sequence[Mapping[str, Sequence[int]]],
        registers: Iterable[Bit],
        stages: Mapping[Bit, int] | None = None,
    ) -> Levels:
        """What these `registers` hold once the `cycles` are over. The rest is as for `unroll`."""
        sources = {net: self.registers[net] for net in registers}
        levels = self.unroll(aig, state, cycles, sources.values(), stages)
        return {net: levels[source] for net, source in sources.items()}
