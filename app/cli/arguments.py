"""Every argument of the command line: how it is parsed, and its help."""

import argparse
import csv
import math
from collections.abc import Callable, Sequence
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, get_args

from wavelut import options
from wavelut.options import DEFAULT_METHOD, SIMULATORS, STAGES, STEPS, flag

NONE = "none"


def number(kind: type, least: float, most: float = math.inf) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            if least <= (value := kind(text)) <= most and value != math.inf:
                return value
        except ValueError:
            pass
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a {'whole ' * (kind is int)}number {span}"
        )

    return parse


def some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name.strip() for name in text.lower().split(",")]
        for name in names:
            if name not in choices:
                raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(choices)}")
        return names

    return parse


def _several(choices: Sequence[str], help_: str, **more: Any) -> dict[str, Any]:
    metavar = ",".join(choices)
    return {"action": "extend", "type": some_of(choices), "metavar": metavar, "help": help_} | more


def _extras(choices: Sequence[str], help_: str) -> dict[str, Any]:
    """Some of `choices`, or `none` to undo what an earlier step was given."""
    parse = some_of(choices)
    return _several(choices, help_, type=lambda text: [] if text == NONE else parse(text))


def _switch(help_: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help_}


def _lag_count(text: str) -> tuple[str, int]:
    column, _, count = text.rpartition("=")
    return column.strip(), number(int, 0)(count)


def _names(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True))


ARGUMENTS: dict[str, dict[str, Any]] = {
    "folder": {"type": Path, "metavar": "DIR", "help": "the run folder"},
    "data": {"type": Path, "metavar": "DATA", "help": "a table: text, Excel, Parquet or npy"},
    "model": {"type": Path, "metavar": "MODEL.onnx", "help": "a perceptron of dense layers"},
    "source": {"type": Path, "metavar": "MODEL_DIR", "help": "the run folder of the new network"},
    "image": {"type": Path, "metavar": "IMAGE.json", "help": "the registers, as they were read"},
    "loaded": {"type": Path, "metavar": "DIR", "help": "the run folder of the core that was read"},
    "form": {"choices": ("c", "formula")},
    "action": {"choices": ("install", "list", "path")},
    "--target": {"required": True, "metavar": "COL[,COL]", "help": "the columns to predict"},
    "-o": {
        "dest": "folder",
        "required": True,
        "type": Path,
        "metavar": "DIR",
        "help": "the run folder to write",
    },
    "--test": {"type": Path, "metavar": "FILE", "help": "rows that are only ever scored"},
    "--task": {
        "choices": ("regression", "classification"),
        "help": "needed for a target of a few whole numbers",
    },
    "--seed": {
        "type": number(int, 0, 2**32 - 1),
        "default": 0,
        "metavar": "N",
        "help": "seed of every random choice (default: 0)",
    },
    "--class-weight": {
        "metavar": "balanced|LABEL=W,...",
        "help": "how much each class counts in training (default: 1)",
    },
    "--lags": {
        "action": "append",
        "type": _lag_count,
        "metavar": "[COL=]N",
        "help": "a series: read the last N samples of each column, or of COL; may be repeated",
    },
    "--horizon": {
        "type": number(int, 0),
        "metavar": "H",
        "help": "a series: predict H samples past the newest (default with --lags: 1)",
    },
    "--inputs": {
        "type": _names,
        "metavar": "COL,...",
        "help": "only these columns are inputs; for import, in the network's order",
    },
    "--ignore": {"type": _names, "metavar": "COL,...", "help": "columns that are no inputs"},
    "--categories": {
        "type": _names,
        "metavar": "COL,...",
        "help": "the columns that hold labels, not quantities (default: text with few labels)",
    },
    "--classes": {
        "type": _names,
        "metavar": "LABEL,...",
        "help": "the table's labels in the network's order (default: its own, or else sorted)",
    },
    "--max-luts": {
        "type": number(int, 1),
        "metavar": "N",
        "help": "deliver the most accurate core within N LUTs, checked by synthesis",
    },
    "--tolerance": {
        "type": number(float, 0, 1),
        "metavar": "FRACTION",
        "help": "how far fixed point may raise the validation error (default: 0.01)",
    },
    "--ports": {
        "choices": get_args(options.Ports),
        "help": "plain fixed-point numbers (default), or codes that the sender scales",
    },
    "--class-output": {
        "choices": get_args(options.ClassOutput),
        "help": "a classifier gives the best class's index (default), or a score per class",
    },
    "--clock": {
        "dest": "clock_mhz",
        "type": number(float, 1, 2000),
        "metavar": "MHZ",
        "help": "the clock to pipeline for, which placement must then meet",
    },
    "--part": {
        "dest": "parts",
        "action": "append",
        "metavar": "PART",
        "help": "such as xc7vx485t, lfe5u-85f or ice40hx8k; may be repeated",
    },
    "--name": {"help": "the module's name (default: from the table's file name)"},
    "--use": _extras(get_args(options.Block), "the blocks that the core may use beside LUTs"),
    "--bits": {
        "type": number(int, options.LEAST_BITS, options.MOST_BITS),
        "metavar": "N",
        "help": "one word length for every address and table value of the best float network",
    },
    "--rounding": {
        "choices": get_args(options.Rounding),
        "help": "how table entries are rounded (default: nearest)",
    },
    "--input-format": {
        "dest": "input_formats",
        "action": "append",
        "metavar": "[COL=]FORMAT",
        "help": "an input's word, as Q1.15 or fxp-u12/0,gain=0.0008,offset=-1.65; may be repeated",
    },
    "--output-format": {
        "dest": "output_formats",
        "action": "append",
        "metavar": "[COL=]FORMAT",
        "help": "an output's word, written as an input's; may be repeated",
    },
    "--flags": _extras(
        get_args(options.Flag), "outputs that mark a history not yet full, or clamped inputs"
    ),
    "--bus": {
        "choices": (*get_args(options.Bus), NONE),
        "help": "add a wrapper with AXI4-Stream ports",
    },
    "--core": {
        "choices": get_args(options.Kind),
        "help": "fixed tables (default), wavelets loaded at run time, or a neuron that learns",
    },
    "--fold": {
        "type": number(int, 1),
        "metavar": "N",
        "help": "clocks per sample: fewer multipliers for more clocks "
        "(default: the least that needs at most 28 multipliers)",
    },
    "--adapt": _extras(get_args(options.Adapted), "what a learning core adapts beside its weights"),
    "--beta": {
        "type": number(float, 0, 1),
        "help": "a learning core's forgetting factor (default: the training's --forgetting)",
    },
    "--update-delay": {
        "type": number(int, 0),
        "metavar": "N",
        "help": "samples by which a learning core's update may lag, for more samples per second "
        "(default: the horizon less 1)",
    },
    "--stage": _several(STAGES, "the stages to check (default: all)", dest="stages"),
    "--sim": _several(
        SIMULATORS,
        "the simulators to use (default: all for the RTL, icarus for netlists)",
        dest="simulators",
    ),
    "--formal": _switch("also prove that the VHDL, the Verilog and the netlist are equal"),
    "--allow-skips": _switch("list a check that cannot run, but do not fail for it"),
    "--timeout": {
        "type": number(float, 0.001),
        "metavar": "SECONDS",
        "help": "the time that each simulation or proof may take",
    },
    "--jobs": {
        "dest": "workers",
        "type": number(int, 1),
        "metavar": "N",
        "help": "how many jobs run at once (default: one per core, up to 8)",
    },
    "--netlist": {
        "type": Path,
        "metavar": "FILE",
        "help": "check a Verilog netlist that another tool placed",
    },
    "--library": {
        "dest": "libraries",
        "action": "append",
        "type": Path,
        "metavar": "PATH",
        "help": "a file or folder with the cell models of --netlist; may be repeated",
    },
    "--vectors": {
        "type": number(int, 0),
        "metavar": "N",
        "help": "random vectors for each simulation (default: 500, and 100,000 on Verilator)",
    },
    "--pins": {"type": Path, "metavar": "FILE", "help": "pins for --part: an LPF, PCF or XDC file"},
    "--board": {"help": "such as icebreaker or ulx3s: add a UART link and a self-test"},
    "--program": _switch("load the board's bitstream with openFPGALoader"),
    "--until": {"choices": STEPS, "help": "the last step (default: as far as the tools reach)"},
    "--float": _switch("use the float network, not the core"),
    "--free-run": _switch("a series: feed each prediction back in place of the measured target"),
    "--c": _switch("as a C header, not JSON"),
    "--plots": _several(("svg", "pdf"), "also save each plot in DIR/plots"),
    "--port": {"metavar": "DEVICE", "help": "let the board on this serial port compute the rows"},
}


def flag_of(dest: str) -> str:
    """The flag that sets this name in the parsed arguments."""
    return next((name for name, how in ARGUMENTS.items() if how.get("dest") == dest), flag(dest))


def add_methods(command: argparse.ArgumentParser) -> None:
    """A flag for each field of the methods' options. One that is not given is None."""
    from wavelut.model.methods.options import METHODS

    group = command.add_argument_group("methods", "Each option names the methods that have it.")
    group.add_argument(
        "--method",
        choices=(DEFAULT_METHOD, *METHODS),
        help=f"{DEFAULT_METHOD} (default for a core of tables) prices logic; "
        "the others are the published methods",
    )
    owners: dict[str, dict[str, Field]] = {}
    for method, own in METHODS.items():
        for field in fields(own):
            owners.setdefault(field.name, {})[method] = field
    owners["wavelet"] = {DEFAULT_METHOD: owners["wavelet"]["neuron"]} | owners["wavelet"]
    for name, by_method in owners.items():
        texts: dict[str, list[str]] = {}
        for method, field in by_method.items():
            texts.setdefault(_help(field), []).append(method)
        parse = field.metadata["parse"]
        kind: dict[str, Any] = {"action": "store_true"} if parse is bool else {"type": parse}
        text = "; ".join(f"[{', '.join(methods)}] {text}" for text, methods in texts.items())
        group.add_argument(flag(name), default=None, help=text, **kind)
    command.set_defaults(method_options=tuple(owners))


def _help(field: Field) -> str:
    text, default = field.metadata["help"], field.default
    if default is None or default is False:
        return text
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
    return f"{text} (default: {shown})"
