"""Stand-ins for the open Xilinx tools. They take the real tools' options and refuse any other.

The placers have the habits that their sources show:
- "openxc7", up to 0.9.3, loses `create_clock` across the buffers.
- "himbaechel", which is upstream, loses the start values of RAM32M and RAM64M.
- Neither writes a tie-off for eight pins of a DSP, unless the netlist asks for it.
- "shim", openXC7's newest, has the old options, no help, and writes those tie-offs itself.
- All split an XDC line at its spaces, and know no patterns.

They report the Fmax in MOCK_FMAX, which may list one for each seed.
"""

import argparse
import json
import os
import re
import shlex
import sys
from pathlib import Path

PART = "xc7a35tcsg324-1"
UNROUTABLE = [f"INMODE{k}" for k in range(5)] + ["ALUMODE2", "ALUMODE3", "OPMODE6"]
GND, VCC = 10**6, 10**6 + 1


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
    monkeypatch.setenv("ARTIX7_CHIPDB" if placer == "shim" else "CHIPDB_DIR", str(folder / "chips"))
    monkeypatch.setenv("PRJXRAY_DB_DIR" if placer == "shim" else "DB_DIR", str(folder / "db"))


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
_NEXTPNR |= {"--log": {"type": Path}}
_NEXTPNR |= {"--freq": {"type": float}, "--timing-allow-fail": {"action": "store_true"}}


def openxc7():
    found = _parse(**_NEXTPNR, **{"--chipdb": _FILE, "--xdc": _FILE, "--fasm": _TEXT})
    _place(found, found.xdc, found.fasm)


def shim():
    if "--chipdb" not in sys.argv:
        sys.exit("shim: --chipdb is required")
    openxc7()


def himbaechel():
    found = _parse(**_NEXTPNR, **{"--device": {"choices": [PART]}, "-o": {"action": "append"}})
    files = dict(option.split("=") for option in found.o)
    _place(found, _existing(files["xdc"]), files["fasm"])


def _read_xdc(text):
    """The properties of each port, and the MHz of each clock."""

    def port(target):
        word = target[1:-1].split()[1]
        assert word[0] != "{" or word[-1] == "}", "Assertion failure: str.back() == '}'"
        return word.strip("{}")

    ports, clocks = {}, {}
    for line in text.splitlines():
        verb, *words = re.findall(r"{[^}]*}|\[.*\]|\S+", line.partition("#")[0]) or [""]
        if verb == "set_property" and words[0] != "INTERNAL_VREF":
            assert len(words) == 3, "ERROR: expected four arguments to 'set_property'"
            pairs = words[1][1:-1].split() if words[0] == "-dict" else words[:2]
            if words[2] != "[current_design]":
                ports.setdefault(port(words[2]), {}).update(
                    zip(pairs[::2], pairs[1::2], strict=True)
                )
        elif verb == "create_clock":
            clocks[port(words[-1])] = 1000 / float(words[words.index("-period") + 1])
    return ports, clocks


def _pack_dsp(cell, site):
    """The FASM of the pins that cannot be routed. A low pin becomes high, behind an inverter."""
    tile, attributes, lines = f"DSP_L_X22Y{site}", cell["attributes"], []
    for pin in UNROUTABLE:
        bus = f"{pin[:-1]}_INVERTED[{pin[-1]}]"
        if cell["connections"][pin] == [GND]:
            cell["connections"][pin] = [VCC]
            cell["parameters"][f"IS_{pin[:-1]}[{pin[-1]}]_INVERTED"] = "1"
        else:
            lines.append(f"{tile}.DSP48.DSP_0.ZIS_{bus}")
        if sys.argv[1] == "shim":
            cell["connections"][pin] = []
            attributes["DSP_VCC_PINS"] = f"{attributes.get('DSP_VCC_PINS', '')} {pin}"
    for level in "GND", "VCC":
        pins = attributes.get(f"DSP_{level}_PINS", "").split()
        lines += [f"{tile}.DSP_0_{pin}.DSP_{level}_L" for pin in pins]
    return [f"{tile}.DSP48.DSP_0.ZMREG[0]", *lines]


def _pack(cell):
    assert not cell["type"].startswith("$"), f"ERROR: no bel for {cell['type']}"
    if sys.argv[1] == "himbaechel" and cell["type"] in ("RAM32M", "RAM64M"):
        cell["type"], cell["parameters"] = "RAMD64E", {}
    pins = {
        f"{name}{k}" if len(bits) > 1 else name: (name, k, {"0": GND, "1": VCC}.get(bit, bit))
        for name, bits in cell["connections"].items()
        for k, bit in enumerate(bits)
    }
    attributes = cell.setdefault("attributes", {})
    attributes |= {f"X_ORIG_PORT_{pin}": f"{name}[{k}]" for pin, (name, k, _) in pins.items()}
    attributes["X_ORIG_TYPE"], cell["type"] = cell["type"], "BEL"
    cell["port_directions"] = {pin: cell["port_directions"][own[0]] for pin, own in pins.items()}
    cell["connections"] = {pin: [bit] for pin, (_, _, bit) in pins.items()}


def _place(arguments, xdc, fasm):
    (module,) = json.loads(arguments.json.read_bytes())["modules"].values()
    (ports, clocks), cells, features = _read_xdc(xdc.read_text()), module["cells"], []
    assert {"IBUF", "OBUF", "BUFG"} <= {cell["type"] for cell in cells.values()}
    for site, cell in enumerate(cells.values()):
        _pack(cell)
        if cell["attributes"]["X_ORIG_TYPE"] == "DSP48E1":
            features += _pack_dsp(cell, site)
    blank = {"parameters": {}, "attributes": {}, "connections": {}}
    for kind, bit in ("PSEUDO_GND", GND), ("PSEUDO_VCC", VCC):
        cells[kind] = blank | {"type": kind, "connections": {"Y": [bit]}}
    for name, port in module["ports"].items():
        for pad in (
            [f"{name}[{k}]" for k in range(len(port["bits"]))] if port["bits"][1:] else [name]
        ):
            cells[pad] = blank | {"type": "PAD", "attributes": ports.get(pad, {})}
    module["settings"] = {"arch.name": sys.argv[1]}
    aim = (sys.argv[1] != "openxc7" and clocks.get("clk")) or arguments.freq or 12
    by_seed = os.environ.get("MOCK_FMAX", "200").split(",")
    fmax = float(by_seed[((arguments.seed or 1) - 1) % len(by_seed)])
    log = "".join(
        f"Info: Max frequency for clock 'c': {figure:.2f} MHz "
        f"({'PASS' if figure >= aim else 'FAIL'} at {aim:.2f} MHz)\n"
        for figure in (999, fmax)
    )
    print(log, file=sys.stderr)
    if arguments.log:
        arguments.log.write_text(log)
    if fmax < aim and not arguments.timing_allow_fail:
        sys.exit(1)
    Path(arguments.write).write_text(json.dumps({"modules": {"top": module}}))
    Path(fasm).write_text("fasm" + "".join(f"\n{line}\n" for line in features))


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
