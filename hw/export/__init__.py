"""The files of an exported core: Verilog, VHDL and the description of its ports."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from amaranth.hdl import Signal, Value
from amaranth.lib import wiring

from wavelut.hw.compile.cells import Source
from wavelut.hw.components import Network
from wavelut.hw.names import CONTROL_PORTS, Namespace, check_name, port_names, title_of
from wavelut.model.port import Port
from wavelut.model.program import Argmax, Product, Program, Sum, Window
from wavelut.model.quantize.words.flags import FLAGS

from .expressions import Wire
from .netlist import HdlModule, Pin, read_design
from .verilog import write_verilog
from .vhdl import write_vhdl

INTERFACE_FORMAT = 1


def export(
    program: Program, *, name: str, clock_mhz: float | None = None, family: str | None = None
) -> dict[str, str]:
    """The text of `NAME.v`, `NAME.vhd` and `interface.json`, by file name."""
    core, netlist = _core(program, name, clock_mhz, family)
    described = interface(program, name, core.latency)
    return _languages(netlist) | {"interface.json": json.dumps(described, indent=2) + "\n"}


def verilog(
    program: Program, *, name: str, clock_mhz: float | None = None, family: str | None = None
) -> str:
    """The `NAME.v` of `export`, alone."""
    return write_verilog(_core(program, name, clock_mhz, family)[1])


class Probe(NamedTuple):
    """Where an operation's result can be seen in the HDL, to trace a mismatch to its neuron.

    Each of `bits` is a position in the result, a signal, an index in that signal, and the cycles
    since the sample came in. Bits that are constant, unread or on an input port are left out.
    """

    operation: int
    bits: tuple[tuple[int, str, int, int], ...]


def probes(
    program: Program, *, name: str, clock_mhz: float | None = None, family: str | None = None
) -> list[Probe]:
    """A Probe for each Sum, Window, Product and Argmax that lies on wires in the exported core."""
    core, netlist = _core(program, name, clock_mhz, family)
    found = []
    for operation, word in core.section.results.items():
        bits = []
        for position, (cell, index) in enumerate(word):
            if cell and not isinstance(cell, Source):
                wire, at = netlist.places[cell.name, cell.width][index]
                bits.append((position, wire.name, at, cell.stage))
        if bits and isinstance(program.operations[operation], Sum | Window | Product | Argmax):
            found.append(Probe(operation, tuple(bits)))
    return found


def export_component(
    component: wiring.Component, *, name: str, comments: Sequence[str] = (), own_clock: bool = False
) -> dict[str, str]:
    """The text of `NAME.v` and `NAME.vhd` for any component in the `sync` domain.

    The ports are `clk`, `rst` and the signature's, with nested names joined by underscores. A
    port of one bit is a scalar. A component with its `own_clock` defines the domain itself, and
    gets no `clk` or `rst`.
    """
    check_name(name)
    space = Namespace(name)
    pins: dict[wiring.Flow, list[Pin]] = {wiring.In: [], wiring.Out: []}
    for path, member, value in component.signature.flatten(component):
        if isinstance(signal := Value.cast(value), Signal) and len(signal):
            port = "_".join(map(str, path))
            port = port if port in CONTROL_PORTS else space.claim(port)
            pins[member.flow].append(Pin(Wire(port, len(signal), len(signal) == 1), signal))
    module = HdlModule(name, comments, pins[wiring.In], pins[wiring.Out])
    return _languages(read_design(component, module, own_clock=own_clock))


def _languages(netlist: HdlModule) -> dict[str, str]:
    return {f"{netlist.name}.v": write_verilog(netlist), f"{netlist.name}.vhd": write_vhdl(netlist)}


def _core(
    program: Program, name: str, clock_mhz: float | None, family: str | None
) -> tuple[Network, HdlModule]:
    check_name(name)
    core = Network(program, clock_mhz=clock_mhz, family=family)
    input_names, output_names = port_names(program, name)
    inputs = _pins("in_valid", input_names, program.inputs, core.inputs)
    outputs = _pins("out_valid", output_names, [o.port for o in program.outputs], core.outputs)
    module = HdlModule(name, list(_comments(program, core.latency)), inputs, outputs)
    return core, read_design(core, module, signal_names=core.signal_names)


def interface(program: Program, name: str, latency: int) -> dict[str, Any]:
    """What `interface.json` holds."""
    input_names, output_names = port_names(program, name)
    outputs = list(map(_describe, output_names, (output.port for output in program.outputs)))
    series, count = program.series, len(program.results)
    return {
        "format": INTERFACE_FORMAT,
        "core": "tables",
        "top": name,
        "latency": latency,
        **({"horizon": series.horizon, "warmup": series.warmup} if series else {}),
        "inputs": list(map(_describe, input_names, program.inputs)),
        "outputs": outputs[:count],
        **({"flags": outputs[count:]} if outputs[count:] else {}),
    }


def _comments(program: Program, latency: int) -> Iterator[str]:
    yield "Generated by wavelut. The core takes a sample on every clock."
    yield f"out_valid follows in_valid by {latency} cycles; only then do results count."
    yield "rst is synchronous and active high."
    if program.series:
        yield f"The result for sample k is that of sample k + {program.series.horizon}."
        yield f"Discard the first {program.warmup} results after rst: their history is not full."
    for flag in (output.port.column for output in program.outputs if output.flag):
        yield f"out_{flag} is high {FLAGS[flag]}."


def _pins(valid: str, names: list[str], ports: Sequence[Port], signals: list[Signal]) -> list[Pin]:
    """The pins of one side of a core. Its `signals` begin with the valid bit."""
    pins = [Pin(Wire(valid, 1, scalar=True), signals[0])]
    for name, port, signal in zip(names, ports, signals[1:], strict=True):
        pins.append(Pin(Wire(name, port.width), signal, _meaning(port)))
    return pins


def _meaning(port: Port) -> str:
    if port.classes:
        return f"{title_of(port)}: an index into the classes of interface.json"
    offset = f"{port.offset} + " if port.offset else ""
    sign = "signed" if port.signed else "unsigned"
    return f"{title_of(port)} = {offset}{port.scale} * {sign} code"


def _describe(name: str, port: Port) -> dict[str, Any]:
    described = {
        "column": port.column,
        "port": name,
        "width": port.width,
        "signed": port.signed,
        "scale": port.scale,
        "offset": port.offset,
        "fxp": None if port.classes else port.format,
        "classes": port.classes or None,
        "class": port.label,
    }
    return {key: value for key, value in described.items() if value is not None}
