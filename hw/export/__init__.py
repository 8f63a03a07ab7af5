"""The files of an exported core: Verilog, VHDL and the description of its ports."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from amaranth.hdl import Signal, Value
from amaranth.lib import wiring

from wavelut.hw.compile.cells import Cell, Ram, Register, Source
from wavelut.hw.components import Network
from wavelut.hw.folding.core import FoldedNetwork
from wavelut.hw.names import CONTROL_PORTS, Namespace, check_name, port_names, quoted, title_of
from wavelut.hw.pacing import FULL_RATE, PacedNetwork, Pacing
from wavelut.model.port import Port
from wavelut.model.program import Argmax, Product, Program, Sum, Window

from . import header
from .expressions import Wire
from .netlist import HdlModule, Heading, Pin, read_design
from .packaging import COMPONENT, component_xml
from .verilog import write_verilog
from .vhdl import write_vhdl

INTERFACE_FORMAT = 1
_PADDING = (1e9, "Further stages, which only wait for the latency that was asked for")


def export(
    program: Program,
    *,
    name: str,
    clock_mhz: float | None = None,
    family: str | None = None,
    pacing: Pacing = FULL_RATE,
    decision: dict[str, float] | None = None,
) -> dict[str, str]:
    """The text of `NAME.v`, `NAME.vhd`, `interface.json` and `component.xml`, by file name.

    `decision` is the option that set a threshold, which `interface.json` passes on.
    """
    core, netlist = _core(program, name, clock_mhz, family, pacing)
    more = {
        "fold": core.fold > 1 and core.fold,
        "clock_enable": pacing.clock_enable,
        "clock_mhz": clock_mhz,
        "slowed": core.is_slowed,
        "decision": decision,
    }
    described = interface(program, name, core.latency) | {k: v for k, v in more.items() if v}
    files = _languages(netlist) | {"interface.json": json.dumps(described, indent=2) + "\n"}
    return files | _packaged(netlist)


def verilog(
    program: Program,
    *,
    name: str,
    clock_mhz: float | None = None,
    family: str | None = None,
    pacing: Pacing = FULL_RATE,
) -> str:
    """The `NAME.v` of `export`, alone."""
    return write_verilog(_core(program, name, clock_mhz, family, pacing)[1])


class Probe(NamedTuple):
    """Where an operation's result can be seen in the HDL, to trace a mismatch to its neuron.

    Each of `bits` is a position in the result, a signal, an index in that signal, and the cycles
    since the sample came in. Bits that are constant, unread or on an input port are left out.
    """

    operation: int
    bits: tuple[tuple[int, str, int, int], ...]


def probes(
    program: Program,
    *,
    name: str,
    clock_mhz: float | None = None,
    family: str | None = None,
    pacing: Pacing = FULL_RATE,
) -> list[Probe]:
    """A Probe for each Sum, Window, Product and Argmax that lies on wires in the exported core."""
    core, netlist = _core(program, name, clock_mhz, family, pacing)
    found = []
    results = core.core.section.results if isinstance(core.core, Network) else {}
    for operation, word in results.items():
        bits = []
        for position, (cell, index) in enumerate(word):
            if cell and not isinstance(cell, Source):
                wire, at = netlist.places[cell.name, cell.width][index]
                bits.append((position, wire.name, at, cell.stage))
        if bits and isinstance(program.operations[operation], Sum | Window | Product | Argmax):
            found.append(Probe(operation, tuple(bits)))
    return found


def export_component(
    component: wiring.Component,
    *,
    name: str,
    comments: Sequence[str] = (),
    own_clock: bool = False,
    heading: Callable[[str], Heading | None] = lambda name: None,
    package: Sequence[str] | None = None,
) -> dict[str, str]:
    """The text of `NAME.v` and `NAME.vhd` for any component in the `sync` domain.

    The ports are `clk`, `rst` and the signature's, with nested names joined by underscores. A
    port of one bit is a scalar. A component with its `own_clock` defines the domain itself, and
    gets no `clk` or `rst`. With `package`, the modules that it instantiates, there is also a
    `component.xml`.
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
    files = _languages(read_design(component, module, heading=heading, own_clock=own_clock))
    return files if package is None else files | _packaged(module, package)


def _packaged(top: HdlModule, others: Sequence[str] = ()) -> dict[str, str]:
    inputs, outputs = (
        {wire.name: 0 if wire.scalar else wire.width for wire, _, _ in side}
        for side in (top.inputs, top.outputs)
    )
    return {COMPONENT: component_xml([*others, top.name], inputs, outputs)}


def _languages(netlist: HdlModule) -> dict[str, str]:
    return {f"{netlist.name}.v": write_verilog(netlist), f"{netlist.name}.vhd": write_vhdl(netlist)}


def _core(
    program: Program, name: str, clock_mhz: float | None, family: str | None, pacing: Pacing
) -> tuple[PacedNetwork, HdlModule]:
    check_name(name)
    core = PacedNetwork(program, pacing, clock_mhz=clock_mhz, family=family)
    ports = named_ports(program, name)
    inputs, outputs = (
        _pins("in_valid", ports[0], core.inputs),
        _pins("out_valid", ports[1], core.outputs),
    )
    if pacing.clock_enable:
        inputs.insert(0, Pin(Wire("ce", 1, scalar=True), core.ce))
    if core.fold > 1:
        outputs.insert(0, Pin(Wire("in_ready", 1, scalar=True), core.in_ready))
    comments = [*header.of_core(program, name, core.latency, pacing), *header.port_table(*ports)]
    module = HdlModule(name, comments, inputs, outputs)
    if isinstance(core.core, FoldedNetwork):
        return core, read_design(core, module, heading=core.core.heading)
    stages = _stages(core.core, program) | dict.fromkeys(core.padding, _PADDING)
    return core, read_design(core, module, signal_names=core.core.signal_names, heading=stages.get)


def named_ports(program: Program, name: str) -> tuple[dict[str, Port], dict[str, Port]]:
    """The input ports and the output ports, by their names in the HDL."""
    inputs, outputs = port_names(program, name)
    results = (output.port for output in program.outputs)
    return dict(zip(inputs, program.inputs, strict=True)), dict(zip(outputs, results, strict=True))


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


def _stages(core: Network, program: Program) -> dict[str, Heading]:
    """For each cell's name, its stage. The registers that end a stage belong to it."""
    cells: dict[int, list[Cell]] = defaultdict(list)
    for cell in core.section.cells:
        cells[cell.stage - isinstance(cell, Register | Ram)].append(cell)
    headings: dict[str, Heading] = {}
    for stage, own in cells.items():
        owners = (cell.owner for cell in own if cell.owner and not isinstance(cell, Register))
        neurons = dict.fromkeys(quoted(program.operations[owner.neuron].name) for owner in owners)
        work = textwrap.shorten(", ".join(neurons), 72, placeholder=" ...")
        title = f"Stage {stage + 1} of {core.latency}" + (f": {work}" if neurons else "")
        headings |= {cell.name: (stage, title) for cell in own}
    return headings


def _pins(valid: str, ports: dict[str, Port], signals: list[Signal]) -> list[Pin]:
    """The pins of one side of a core. Its `signals` begin with the valid bit."""
    pins = [Pin(Wire(valid, 1, scalar=True), signals[0])]
    for (name, port), signal in zip(ports.items(), signals[1:], strict=True):
        value = "" if port.classes or name.startswith("out_") else f" = {header.formula(port)}"
        pins.append(Pin(Wire(name, port.width), signal, title_of(port) + value))
    return pins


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
        "positive": port.positive,
        "unit": port.unit,
        "range": port.span,
    }
    return {key: value for key, value in described.items() if value is not None}
