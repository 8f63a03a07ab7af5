"""A placed netlist with the delays of the placer's SDF file, from its slow corner.

Each input of a cell is delayed by its interconnect and by the cell's path, or by its setup time,
and a register's output by its clock-to-output time. A late signal thus gives a wrong value.
`$sdf_annotate` would not do: Icarus has no timing checks, and passes when it rejects the file.

Delays are scaled so that the clock's period is the 10 ns at which every bench runs.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from wavelut.flow.netlist import Bit, Module, Netlist, real_cells, unused_nets
from wavelut.flow.wrapper import CLOCK, PORT_REGISTERS, core_view, primitives
from wavelut.sim.run.failure import Undecided
from wavelut.sim.run.simulators import HdlDesign

from .cells import models
from .gates import LOW, NetlistCell, to_verilog

_BENCH_PERIOD_NS = 10
_PIN, _TIMES = r"((?:\\.|[^\s()\\])+)", r"\(([-\d.:]+)\)"
_ENTRY = re.compile(
    rf"\((?:INSTANCE {_PIN}|INTERCONNECT {_PIN} {_PIN} {_TIMES} {_TIMES}"
    rf"|IOPATH {_PIN} {_PIN} {_TIMES} {_TIMES}|SETUPHOLD \(\w+ {_PIN}\) \(\w+ {_PIN}\) {_TIMES})"
)


@dataclass
class CellDelays:
    """In picoseconds. `wires` and `setups` are by input, and `paths` by output and then input."""

    wires: dict[str, float] = field(default_factory=dict)
    setups: dict[str, float] = field(default_factory=dict)
    paths: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))


def read_sdf(sdf: str) -> dict[str, CellDelays]:
    """The delays in an SDF file as nextpnr writes it, by the cell's name."""
    if "(TIMESCALE 1ps)" not in sdf:
        raise Undecided("placed.sdf is not in picoseconds, as nextpnr writes it")
    cells: dict[str, CellDelays] = defaultdict(CellDelays)
    cell = CellDelays()

    def slowest(*times: str) -> float:
        return max(float(each.rpartition(":")[2]) for each in times)

    for entry in _ENTRY.finditer(sdf):
        words = [re.sub(r"\\(.)", r"\1", word) for word in entry.groups() if word]
        if entry[0].startswith("(INSTANCE"):
            cell = cells[words[0]]
        elif entry[0].startswith("(INTERCONNECT"):
            name, _, pin = words[1].rpartition("/")
            cells[name].wires[pin] = slowest(*words[2:])
        elif entry[0].startswith("(IOPATH"):
            cell.paths[words[1]][words[0]] = slowest(*words[2:])
        else:
            cell.setups[words[0]] = slowest(words[2])
    return dict(cells)


def timed_design(netlist: Netlist, top: str, sdf: str, clock_mhz: float) -> HdlDesign:
    """The core from its input registers to its output registers. Paths to pads have no delay."""
    module, delay = core_view(netlist)
    timed = _TimedModule(module, read_sdf(sdf), _BENCH_PERIOD_NS * clock_mhz * 1e-6)
    if delay < PORT_REGISTERS:
        timed.restore_input_registers(primitives(netlist))
    timed.add_delays()
    source = to_verilog(module, top, models(netlist.family) | _MODELS)
    return HdlDesign(top, f"`timescale 1ns / 1ps\n{source}".encode(), True, PORT_REGISTERS)


def _connected(cell: dict[str, Any], direction: str) -> dict[str, Bit]:
    """The net on each pin. After placement, every pin has one bit."""
    pins = cell["connections"].items()
    return {
        pin: bits[0] for pin, bits in pins if bits and cell["port_directions"][pin] == direction
    }


class _TimedModule:
    """Adds the cells of `_MODELS` to a module. `scale` turns picoseconds into the bench's ns."""

    def __init__(self, module: Module, delays: dict[str, CellDelays], scale: float) -> None:
        self.module, self.delays, self.scale = module, delays, scale
        self.nets, self.cells = unused_nets(module), real_cells(module)
        self.delayed: dict[tuple[Bit, float], Bit] = {}
        on_ports = {bit for port in module["ports"].values() for bit in port["bits"]}
        self.pads = {
            name
            for name, cell in self.cells.items()
            if any(cell["port_directions"][pin] == "inout" for pin in cell["connections"])
        }
        # The nets from pads and from the clock's buffers, which lead on to the registers.
        self.from_pads = {net for name in self.pads for net in self._outputs(name)} - on_ports
        self.clocks, self.buffers = self._clock_tree()
        arrivals = [
            delays[name].wires.get(pin, 0)
            for name in self.cells.keys() & delays.keys() - self.buffers
            for pin, net in _connected(self.cells[name], "input").items()
            if net in self.clocks
        ]
        # Only skew matters. The latency that all registers share would put the bench out of step.
        self.clock_latency = min(arrivals, default=0)

    def _delays_of(self, name: str) -> CellDelays:
        if not ((delays := self.delays.get(name)) and delays.wires and delays.paths):
            raise Undecided(f"placed.sdf has no delays for the {self.cells[name]['type']} {name}")
        return delays

    def _outputs(self, name: str) -> Iterator[Bit]:
        yield from _connected(self.cells[name], "output").values()

    def _clock_tree(self) -> tuple[set[Bit], set[str]]:
        """The clock's nets, and its pad and buffers: the cells that read nothing else."""
        nets, buffers = set(self.module["ports"][CLOCK]["bits"]), set[str]()
        while found := {
            name
            for name, cell in self.cells.items()
            if name not in buffers
            and (read := {*_connected(cell, "input").values(), *_connected(cell, "inout").values()})
            and read <= nets
            and not self.delays.get(name, CellDelays()).setups
        }:
            buffers |= found
            nets |= {net for name in found for net in self._outputs(name)}
        return nets, buffers

    def _add(self, kind: str, picoseconds: float, output: Bit, **inputs: Bit) -> Bit:
        self.module["cells"][f"{kind}{output}"] = {
            "type": kind,
            "parameters": {"NS": f"{max(picoseconds, 0) * self.scale:.3f}"},
            "port_directions": dict.fromkeys(inputs, "input") | {"Y": "output"},
            "connections": {pin: [net] for pin, net in (inputs | {"Y": output}).items()},
        }
        return output

    def _later(self, net: Bit, picoseconds: float) -> Bit:
        if isinstance(net, str) or picoseconds <= 0:
            return net
        if (net, picoseconds) not in self.delayed:
            kind = "clock delay" if net in self.clocks else "delay"
            self.delayed[net, picoseconds] = self._add(kind, picoseconds, next(self.nets), A=net)
        return self.delayed[net, picoseconds]

    def restore_input_registers(self, whole: Module) -> None:
        """A serial wrapper was opened behind its registers. Each port gets one like them."""
        drivers = {
            net: (name, pin)
            for name, cell in real_cells(whole).items()
            for pin, net in _connected(cell, "output").items()
        }
        for port_name, port in self.module["ports"].items():
            if port["direction"] == "input" and port_name != CLOCK:
                for index, net in enumerate(port["bits"]):
                    name, output = drivers[net]
                    delays, inputs = self._delays_of(name), _connected(self.cells[name], "input")
                    pin = next(pin for pin in inputs if inputs[pin] in self.clocks)
                    clock = self._later(inputs[pin], delays.wires[pin] - self.clock_latency)
                    port["bits"][index] = data = next(self.nets)
                    held = self._add("input register", 0, next(self.nets), A=data, CLK=clock)
                    self._add("delay", delays.paths[output][pin], net, A=held)

    def add_delays(self) -> None:
        # A model need not drive an output that nothing reads, so such a one gets no delay.
        read = {bit for port in self.module["ports"].values() for bit in port["bits"]}
        for cell in self.cells.values():
            read.update(_connected(cell, "input").values(), _connected(cell, "inout").values())
        for name in sorted(self.cells.keys() - self.pads - self.buffers):
            cell = self.cells[name]
            inputs, outputs = _connected(cell, "input"), _connected(cell, "output")
            changing = [pin for pin, net in inputs.items() if not isinstance(net, str)]
            delays = self._delays_of(name) if changing and outputs else CellDelays()
            # One copy of the cell serves all outputs whose paths take the same time.
            groups: dict[tuple, list[str]] = defaultdict(list)
            for output in (pin for pin, net in outputs.items() if net in read):
                groups[tuple(sorted(delays.paths[output].items()))].append(output)
            del self.module["cells"][name]
            for number, (paths, own) in enumerate(groups.items()):
                pins = self._pins(cell, delays, dict(paths), own)
                self.module["cells"][f"{name} {number}"] = cell | {"connections": pins}

    def _pins(
        self, cell: dict[str, Any], delays: CellDelays, paths: dict[str, float], own: list[str]
    ) -> dict[str, list[Bit]]:
        """The connections of the copy of `cell` that drives its `own` outputs, through `paths`."""
        inputs, pins = _connected(cell, "input"), {}
        launches = [paths[pin] for pin in paths if inputs.get(pin) in self.clocks]
        for pin, net in inputs.items():
            time = delays.wires.get(pin, 0)
            if net in self.clocks:
                time -= self.clock_latency
            elif net in self.from_pads:
                time = 0
            else:
                time += paths.get(pin, delays.setups.get(pin, 0))
            pins[pin] = [self._later(net, time)]
        for pin, net in _connected(cell, "output").items():
            # A model may read its other outputs, so they keep a net.
            pins[pin] = [net if pin in own and not launches else next(self.nets)]
            if pin in own and launches:
                self._add("delay", max(launches), net, A=pins[pin][0])
        return pins


def _delay(cell: NetlistCell) -> None:
    cell.body.driven.add(output := cell.pin("Y"))
    cell.body.assignments.append(f"assign #{cell.text('NS', '0')} {output} = {cell.pin('A')};")


def _clock_delay(cell: NetlistCell) -> None:
    """Unlike an assignment, this passes pulses that are shorter than the delay."""
    late, clock = cell.state(1, 0), cell.pin("A")
    cell.body.assignments.append(f"always @({clock}) {late} <= #{cell.text('NS', '0')} {clock};")
    cell.assign("Y", late)


_MODELS = {
    "delay": _delay,
    "clock delay": _clock_delay,
    "input register": lambda cell: cell.register("Y", cell.pin("CLK"), cell.pin("A"), LOW),
}
