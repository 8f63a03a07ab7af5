"""The C headers are compiled and run, and the Python loader's constants are read."""

import ast
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from wavelut.flow import toolchain, tools
from wavelut.hw.interface import Interface
from wavelut.model.arrays import Floats
from wavelut.model.port import Port
from wavelut.model.reloadable import registers
from wavelut.model.reloadable.image import Image
from wavelut.sim.run.failure import CheckFailed

from .description import check_keys

# C expressions, which run in this order, and the value that each must have.
Facts = Iterator[tuple[str, float]]
_PROGRAM = """#include <stdio.h>
#include <string.h>
#include "header.h"
static uint8_t bytes[{size}];
static uint32_t base[{size}], image[{size}];
static double values[{size}];
int main(void) {{
{lines}
return 0;
}}
"""


def check_header(header: Path, facts: Facts) -> None:
    expressions, values = zip(*facts, strict=True)
    lines = "\n".join(f'printf("%.17g\\n", 0.0 + ({each}));' for each in expressions)
    with tools.workspace() as work:
        shutil.copy(header, work / "header.h")
        (work / "main.c").write_text(_PROGRAM.format(size=1 << 22, lines=lines))
        try:
            # Fused multiply-adds would round otherwise than numpy does.
            options = "-std=c99", "-ffp-contract=off", "main.c", "-o", "main"
            tools.execute("cc", [_compiler(), *options], work)
            printed = tools.execute("main", ["./main"], work, timeout=60).split()
        except tools.ToolFailure as failure:
            message = str(failure).replace("header.h", header.name)
            raise CheckFailed(f"{header.name} does not compile and run: {message}") from failure
    for expression, value, found in zip(expressions, values, [*printed, "missing"], strict=False):
        if found != f"{value + 0.0:.17g}":
            raise CheckFailed(f"in {header.name}, {expression:.200} is {found}, not {value:.17g}")


def _compiler() -> str:
    """The one that came with Verilator, or else the user's."""
    if found := next(toolchain.prefix().glob("bin/*-cc"), None) or shutil.which("cc"):
        return str(found)
    raise tools.MissingTool("no C compiler is installed: run `wavelut tools install`")


def port_facts(interface: Interface) -> Facts:
    """What NAME_ports.h promises."""
    name, prefix = interface.top, interface.top.upper()
    yield f"{prefix}_LATENCY", interface.latency
    if interface.horizon is not None:
        yield f"{prefix}_HORIZON", interface.horizon
        yield f"{prefix}_WARMUP", interface.warmup
    for pin, port in interface.ports.items():
        macro = f"{prefix}_{pin.upper()}"
        constants = {"WIDTH": port.width, "SIGNED": port.signed, "MIN": port.low, "MAX": port.high}
        yield from ((f"{macro}_{key}", int(value)) for key, value in constants.items())
        if port.classes:
            yield f"{macro}_CLASS_COUNT", len(port.classes)
            for index, label in enumerate(port.classes):
                text = "".join(f"\\{byte:03o}" for byte in label.encode())
                yield f'strcmp(((const char *[]){macro}_CLASSES)[{index}], "{text}")', 0
            continue
        yield f"{macro}_SCALE", port.scale
        yield f"{macro}_OFFSET", port.offset
        if pin in interface.inputs:
            for value in _values(port).tolist():
                yield f"{name}_encode_{pin}({value!r})", int(port.encode(value))
        else:
            for code in port.low, port.high:
                yield f"{name}_decode_{pin}({code})", float(port.decode(code))
    if interface.bus:
        yield from _bus_facts(interface, interface.bus)


def _values(port: Port) -> Floats:
    """Values beyond both ends, and around the ties next to both ends and to zero."""
    steps = np.add.outer([port.low, 0, port.high], [-2, -0.75, -0.5, 0.25, 0.5, 2])
    return port.decode(steps.ravel())


def _bus_facts(interface: Interface, bus: dict[str, Any]) -> Facts:
    name, prefix, random = interface.top, interface.top.upper(), np.random.default_rng(0)
    for side, count in ("s_axis", "INPUTS"), ("m_axis", "OUTPUTS"):
        size, fields = bus[side]["bytes"], bus[side]["fields"]
        yield f"{prefix}_{count}", len(fields)
        yield f"{prefix}_{side.upper()}_BYTES", size
        ports = [interface.ports[field["port"]] for field in fields]
        drawn = [int(random.integers(port.low, port.high, endpoint=True)) for port in ports]
        for codes in drawn, [port.low for port in ports], [port.high for port in ports]:
            pairs = zip(codes, fields, strict=True)
            word = sum(code % 256 ** at["bytes"] << 8 * at["byte"] for code, at in pairs)
            data = word.to_bytes(size, "little")
            values = [float(port.decode(code)) for port, code in zip(ports, codes, strict=True)]
            if side == "s_axis":
                given = f"(const double[]){{{', '.join(map(repr, values))}, 0}}"
                yield f"memset(bytes, 85, {size}), {name}_pack(bytes, {given}), 0", 0
                yield from ((f"/* packed */ bytes[{k}]", byte) for k, byte in enumerate(data))
            else:
                given = f"(const uint8_t[]){{{', '.join(map(str, data))}}}"
                yield f"{name}_unpack({given}, values), 0", 0
                yield from ((f"/* unpacked */ values[{k}]", v) for k, v in enumerate(values))


def _commands(image: Image) -> dict[str, int]:
    names = "IDENTITY", "COMMAND", "COMMIT", "CAPTURE", *["FROZEN"] * bool(image.design.rule)
    return {name: getattr(registers, name) for name in names}


def register_facts(name: str, image: Image) -> Facts:
    """What NAME_registers.h promises. Plain memory stands in for the core's registers."""
    prefix, mapped = name.upper(), registers.register_map(image.design)
    yield from ((f"{prefix}_{key}", value) for key, value in _commands(image).items())
    yield from ((f"{prefix}_{own.name.upper()}", own.address) for own in mapped.registers)
    yield f"{prefix}_IMAGE_WORDS", len(image.words) + 1
    identity, command = f"base[{registers.IDENTITY // 4}]", f"base[{registers.COMMAND // 4}]"
    yield f"{identity} = {image.design.identity ^ 1}u, {name}_load(base, {name}_start)", -1
    yield f"{identity} ^= 1, {name}_load(base, {name}_start)", 0
    yield f"/* loaded */ {command}", registers.COMMIT
    for address, word in zip(mapped.addresses, image.words, strict=True):
        yield f"/* loaded */ base[{address // 4}]", word
    yield f"{name}_read_back(base, image), {command}", registers.CAPTURE
    yield f"memcmp(image, {name}_start, sizeof {name}_start)", 0


def check_loader(loader: Path, image: Image) -> None:
    """The constants of NAME_loader.py. A file that may have been edited is not run."""
    found = {}
    try:
        statements = ast.parse(loader.read_bytes(), loader.name).body
    except (SyntaxError, ValueError) as error:
        raise CheckFailed(f"{loader.name} is not Python: {error}") from error
    for statement in statements:
        with suppress(ValueError):
            match statement:
                case ast.Assign([ast.Name(name)], value):
                    found[name] = ast.literal_eval(value)
                case ast.Assign([ast.Tuple(names)], value):
                    values = ast.literal_eval(value)
                    found |= dict(zip(map(ast.unparse, names), values, strict=True))
    true = {
        "CAN_LEARN": bool(image.design.rule),
        "ADDRESSES": registers.register_map(image.design).addresses,
        "START": {"identity": image.design.identity, "words": image.words},
    }
    check_keys(loader.name, found, _commands(image) | true)
