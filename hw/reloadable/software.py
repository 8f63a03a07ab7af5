"""What software needs to reach the registers: their map, a C header and a Python loader."""

import json
import pprint
import textwrap
from collections.abc import Iterable
from importlib.resources import files
from string import Template

from wavelut.model.reloadable.image import FORMAT, Image
from wavelut.model.reloadable.registers import (
    CAPTURE,
    COMMAND,
    COMMIT,
    FROZEN,
    IDENTITY,
    register_map,
)


def register_file(image: Image) -> str:
    design, registers = image.design, register_map(image.design)
    control = {"identity": IDENTITY, "command": COMMAND} | (
        {"frozen": FROZEN} if design.rule else {}
    )
    described = {
        "format": FORMAT,
        "identity": design.identity,
        "address_bits": registers.address_bits,
        "control": control,
        "commands": {"commit": COMMIT, "capture": CAPTURE},
        "signals": {f"x{index}": port.column for index, port in enumerate(image.inputs)},
        "width_bits": design.width_bits,
        "registers": [
            {"name": r.name, "address": r.address, "point": design.point(r.group)}
            | r.values._asdict()
            for r in registers.registers
        ],
    }
    return json.dumps(described, indent=1) + "\n"


def c_image(image: Image, array: str) -> str:
    """The definition of a C array that the header's `load` takes."""
    words = [image.design.identity, *image.words]
    return f"static const uint32_t {array}[{len(words)}] = {{\n{_numbers(words)}\n}};"


def c_header(image: Image, name: str) -> str:
    registers = register_map(image.design)
    named = {"frozen": FROZEN} if image.design.rule else {}
    named |= {register.name: register.address for register in registers.registers}
    definitions = (f"#define {f'{name}_{key}'.upper()} {at:#x}u" for key, at in named.items())
    return _filled(
        "registers.txt",
        name=name,
        NAME=name.upper(),
        definitions="\n".join(definitions),
        image_words=len(registers.addresses) + 1,
        addresses=f"{{\n{_numbers(registers.addresses)}\n}}",
        start=c_image(image, f"{name}_start"),
    )


def python_loader(image: Image, name: str) -> str:
    return _filled(
        "loader.txt",
        name=name,
        can_learn=bool(image.design.rule),
        addresses=f"[\n{_numbers(register_map(image.design).addresses)}\n]",
        start=pprint.pformat(image.to_json(), compact=True, sort_dicts=False),
    )


def _numbers(words: Iterable[int]) -> str:
    return textwrap.indent(textwrap.fill(", ".join(map(hex, words)), 92), "    ")


def _filled(template: str, **values: object) -> str:
    text = (files(__package__) / "templates" / template).read_text(encoding="utf-8")
    addresses = {"identity_address": IDENTITY, "command_address": COMMAND, "frozen_address": FROZEN}
    return Template(text).substitute(addresses, commit=COMMIT, capture=CAPTURE, **values)
