"""The files that fit a core into a system: its bus, a C header and a FuseSoC description."""

import json

from wavelut.hw import axi_stream
from wavelut.hw.interface import Interface
from wavelut.hw.templates import fill
from wavelut.model.errors import WavelutError


def with_system_files(files: dict[str, str], bus: str | None) -> dict[str, str]:
    """The `files` of an exported core, and those that go with it."""
    stored, added = json.loads(files["interface.json"]), {}
    if stored["core"] != "tables":
        if bus:
            raise WavelutError(f"--bus {bus} is for --core tables, not {stored['core']}")
        return files
    if bus:
        wrapper = axi_stream.AxiStream(Interface.from_json(stored))
        stored["bus"] = wrapper.describe()
        added = wrapper.export() | {"interface.json": json.dumps(stored, indent=2) + "\n"}
    interface = Interface.from_json(stored)
    added[f"{interface.top}_ports.h"] = fill("ports.h", core=interface)
    added[f"{interface.top}.core"] = fill("fusesoc.txt", core=interface)
    return files | added


def verilog(files: dict[str, str]) -> tuple[str, str]:
    """All the Verilog among `files`, and the name of its top module."""
    stored = json.loads(files["interface.json"])
    text = "".join(content for name, content in files.items() if name.endswith(".v"))
    return text, stored.get("bus", stored)["top"]
