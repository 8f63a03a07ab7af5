"""Stand-ins for the open Xilinx tools. They take the real tools' options and refuse any other.

The placer renames cells and pins as nextpnr does, and reports the Fmax in MOCK_FMAX.
"""

import argparse
import json
import os
import re
import shlex
import sys
from pathlib import Path

PART = "xc7a35tcsg324-1"


def install(folder, monkeypatch, placer="openxc7", name="nextpnr-xilinx"):
    """Put the tools on PATH, and their databases into `folder`."""
    files = ["bin/", "chips/xc7a35tcsg324.bin", f"db/artix7/{PART}/part.yaml"]
    for file in files:
        (folder / f"{file}_").parent.mkdir(parents=True)
    for file in files[1:]:
        (folder / file).touch()
    for program, role in (name, placer), ("fasm2frames",) * 2, ("xc7frames2bit",) * 2:
        command = shlex.join([sys.executable, "-S", __file__, role])
        (folder / "bin" / program).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / "bin" / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CHIPDB_DIR", str(folder / "chips"))
    monkeypatch.setenv("DB_DIR", str(folder / "db"))


def xdc_for(ports):
    """Constraints for ports, which are given with their widths."""
    names = [f"{name}[{k}]" if n > 1 else name for name, n in ports.items() for k in range(n)]
    return "".join(
        f"set_property -dict {{PACKAGE_PIN A{k} IOSTANDARD LVCMOS33}} [get_ports {{{name}}}]\n"
        for k, name in enumerate(names)
    )


def _existing(text):
    assert Path(text).exists(), f"ERROR: {text} does not exist"
    return Path(text)


def _parse(**options):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name, settings in options.items():
        parser.add_argument(name, **settings)
    return parser.parse_args(sys.argv[2:])


_FILE, _TEXT = {"type": _existing, "required": True}, {"required": True}
_NEXTPNR = {"--json": _FILE, "--write": {}, "--seed": {"type": int}, "--router": {}}
_NEXTPNR |= {"--freq": {"type": float}, "--timing-allow-fail": {"action": "store_true"}}


def openxc7():
    found = _parse(**_NEXTPNR, **{"--chipdb": _FILE, "--xdc": _FILE, "--fasm": _TEXT})
    _place(found, found.xdc, found.fasm)


def himbaechel():
    found = _parse(**_NEXTPNR, **{"--device": {"choices": [PART]}, "-o": {"action": "append"}})
    files = dict(option.split("=") for option in found.o)
    _place(found, _existing(files["xdc"]), files["fasm"])


def _place(arguments, xdc, fasm):
    (module,) = json.loads(arguments.json.read_bytes())["modules"].values()
    constraints, constants = xdc.read_text(), {"0": 10**6, "1": 10**6 + 1}
    assert {"IBUF", "OBUF", "BUFG"} <= {cell["type"] for cell in module["cells"].values()}
    for cell in module["cells"].values():
        assert not cell["type"].startswith("$"), f"ERROR: no bel for {cell['type']}"
        pins = [(p, k, b) for p, bits in cell["connections"].items() for k, b in enumerate(bits)]
        cell["attributes"] = {f"X_ORIG_PORT_{p}_{k}": f"{p}[{k}]" for p, k, _ in pins}
        cell["attributes"]["X_ORIG_TYPE"], cell["type"] = cell["type"], "BEL"
        cell["port_directions"] = {f"{p}_{k}": cell["port_directions"][p] for p, k, _ in pins}
        cell["connections"] = {f"{p}_{k}": [constants.get(bit, bit)] for p, k, bit in pins}
    blank = {"parameters": {}, "attributes": {}, "connections": {}}
    for kind, bit in zip(("PSEUDO_GND", "PSEUDO_VCC"), constants.values(), strict=True):
        module["cells"][kind] = blank | {"type": kind, "connections": {"Y": [bit]}}
    for name in module["ports"]:
        placed = {"PACKAGE_PIN": "A1"} if f"{{{name}" in constraints else {}
        module["cells"][name] = blank | {"type": "PAD", "attributes": placed}
    module["settings"] = {"arch.name": sys.argv[1]}
    period = re.search(r"create_clock -period (\S+)", constraints)
    aim = 1000 / float(period[1]) if period else arguments.freq or 12
    fmax = float(os.environ.get("MOCK_FMAX", 200))
    for figure in 999, fmax:
        verdict = "PASS" if figure >= aim else "FAIL"
        print(f"Info: Max frequency for clock 'c': {figure:.2f} MHz ({verdict} at {aim:.2f} MHz)")
    if fmax < aim and not arguments.timing_allow_fail:
        sys.exit(1)
    Path(arguments.write).write_text(json.dumps({"modules": {"top": module}}))
    Path(fasm).write_text("fasm")


def fasm2frames():
    found = _parse(**{"--part": _TEXT, "--db-root": _FILE}, fasm={"type": _existing}, frames={})
    _existing(found.db_root / found.part)
    Path(found.frames).write_text(f"frames of {found.fasm.read_text()}")


def xc7frames2bit():
    files = {"--part_file": _FILE, "--frm_file": _FILE, "--output_file": _TEXT}
    found = _parse(**files, **{"--part_name": {"choices": [PART]}})
    Path(found.output_file).write_text(f"bits of {found.frm_file.read_text()}")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
