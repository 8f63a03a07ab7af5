"""What software needs to reach the registers: their map, a C header and a Python loader."""

import json
import pprint
from typing import Any

from wavelut.hw.templates import fill, hex_lines
from wavelut.model.reloadable import registers
from wavelut.model.reloadable.image import FORMAT, Image


def software_files(image: Image, name: str) -> tuple[str, str, str]:
    """The text of registers.json, and of the C header and the Python loader that follow from it."""
    described = _describe(image)
    values = described | {"name": name, "frozen": registers.FROZEN}
    start = pprint.pformat(image.to_json(), compact=True, sort_dicts=False)
    header = fill("registers.h", **values, start=c_image(image, f"{name}_start"))
    return json.dumps(described, indent=1) + "\n", header, fill("loader.txt", **values, start=start)


def c_image(image: Image, array: str) -> str:
    """The definition of a C array that the header's `load` takes."""
    words = [image.design.identity, *image.words]
    return f"static const uint32_t {array}[{len(words)}] = {{\n{hex_lines(words)}\n}};"


def _describe(image: Image) -> dict[str, Any]:
    design, mapped = image.design, registers.register_map(image.design)
    control = {"identity": registers.IDENTITY, "command": registers.COMMAND}
    return {
        "format": FORMAT,
        "identity": design.identity,
        "address_bits": mapped.address_bits,
        "control": control | ({"frozen": registers.FROZEN} if design.rule else {}),
        "commands": {"commit": registers.COMMIT, "capture": registers.CAPTURE},
        "signals": {f"x{index}": port.column for index, port in enumerate(image.inputs)},
        "width_bits": design.width_bits,
        "registers": [
            {"name": r.name, "address": r.address, "point": design.point(r.group)}
            | r.values._asdict()
            for r in mapped.registers
        ],
    }
