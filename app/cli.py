"""The command line's grammar and exit statuses. The work is imported only once it is parsed."""

import argparse
import csv
import io
import math
import os
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, get_args

from wavelut.model.errors import WavelutError

from .options import DEFAULT_METHOD, SIMULATORS, STAGES, STEPS, ClassOutput, Ports, flag

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def _number(kind: type, least: float, most: float = math.inf) -> Callable[[str], Any]:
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


def _some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name.strip() for name in text.lower().split(",")]
        for name in names:
            if name not in choices:
                raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(choices)}")
        return names

    return parse


def _lag_count(text: str) -> tuple[str, int]:
    column, _, count = text.rpartition("=")
    return column.strip(), _number(int, 0)(count)


def _names(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True))


ARGUMENTS: dict[str, dict[str, Any]] = {
    "folder": {"type": Path, "metavar": "DIR", "help": "the run folder"},
    "data": {"type": Path, "metavar": "DATA", "help": "a table of delimited text, with a header"},
    "model": {"type": Path, "metavar": "MODEL.onnx", "help": "a perceptron of dense layers"},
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
        "type": _number(int, 0, 2**32 - 1),
        "default": 0,
        "metavar": "N",
        "help": "seed of the split and of training (default: 0)",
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
        "type": _number(int, 0),
        "metavar": "H",
        "help": "a series: predict H samples past the newest (default with --lags: 1)",
    },
    "--inputs": {
        "type": _names,
        "metavar": "COL,...",
        "help": "the columns that feed the network, in its order (default: the table's order)",
    },
    "--classes": {
        "type": _names,
        "metavar": "LABEL,...",
        "help": "the table's labels in the network's order (default: its own, or else sorted)",
    },
    "--max-luts": {
        "type": _number(int, 1),
        "metavar": "N",
        "help": "deliver the most accurate core within N LUTs, checked by synthesis",
    },
    "--tolerance": {
        "type": _number(float, 0, 1),
        "metavar": "FRACTION",
        "help": "how far fixed point may raise the validation error (default: 0.01)",
    },
    "--ports": {
        "choices": get_args(Ports),
        "help": "plain fixed-point numbers (default), or codes that the sender scales",
    },
    "--class-output": {
        "choices": get_args(ClassOutput),
        "help": "a classifier gives the best class's index (default), or a score per class",
    },
    "--clock": {
        "dest": "clock_mhz",
        "type": _number(float, 1, 2000),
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
    "--stage": {
        "dest": "stages",
        "action": "extend",
        "type": _some_of(STAGES),
        "metavar": ",".join(STAGES),
        "help": "the stages to check (default: all that can run)",
    },
    "--sim": {
        "dest": "simulators",
        "action": "extend",
        "type": _some_of(SIMULATORS),
        "metavar": ",".join(SIMULATORS),
        "help": "the simulators to use (default: all for the RTL, icarus for netlists)",
    },
    "--vectors": {
        "type": _number(int, 0),
        "metavar": "N",
        "help": "random samples, beside the real rows and corner codes",
    },
    "--pins": {"type": Path, "metavar": "FILE", "help": "pins for --part: an LPF or PCF file"},
    "--until": {"choices": STEPS, "help": "the last step (default: as far as the tools reach)"},
    "--float": {"action": "store_true", "help": "use the float network, not the core"},
}
_TRAIN = "data --target -o --test --task --seed --class-weight --lags --horizon"
_SHAPE = "--class-output --clock --part --name"
_FIT = f"--max-luts --tolerance --ports {_SHAPE}"
_CHECK = "--stage --sim --vectors"
COMMANDS = {
    "run": ("go from a table to a verified bitstream", f"{_TRAIN} {_FIT} {_CHECK} --pins --until"),
    "train": ("train networks from the smallest to the most accurate", f"{_TRAIN} --max-luts"),
    "import": (
        "take a perceptron that was trained elsewhere, in place of train",
        "model data --target -o --test --task --inputs --classes --max-luts",
    ),
    "quantize": ("pick a network and turn it into integers", f"folder {_FIT}"),
    "generate": ("write the core as Verilog and VHDL", f"folder {_SHAPE}"),
    "verify": ("simulate the files in DIR/rtl against the model", f"folder --part {_CHECK}"),
    "build": ("place and route the files in DIR/rtl into a bitstream", "folder --part --pins"),
    "predict": ("print the core's result for each row, as CSV", "folder data --float"),
    "report": ("show a run's results and its front of accuracy against LUTs", "folder"),
    "tools": ("install, list or locate Yosys and the simulators", "action"),
}


def _add_methods(command: argparse.ArgumentParser) -> None:
    """A flag for each field of the methods' options. One that is not given is None."""
    from wavelut.model.methods.options import METHODS

    group = command.add_argument_group("methods", "Each option names the methods that have it.")
    group.add_argument(
        "--method",
        choices=(DEFAULT_METHOD, *METHODS),
        default=DEFAULT_METHOD,
        help=f"{DEFAULT_METHOD} (default) prices logic; the others are the published methods",
    )
    owners: dict[str, dict[str, Field]] = {}
    for method, options in METHODS.items():
        for field in fields(options):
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


def parser(chosen: str = "") -> argparse.ArgumentParser:
    """The methods' options need numpy, so only the `chosen` command gets them."""
    main = argparse.ArgumentParser(
        prog="wavelut",
        description="From a table of measurements to verified FPGA logic.",
        epilog="Exit status: 0 done, 1 a check failed, 2 bad input or usage.",
    )
    commands = main.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (purpose, arguments) in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        for argument in arguments.split():
            command.add_argument(argument, **ARGUMENTS[argument])
        if name == chosen and name in ("run", "train"):
            _add_methods(command)
    return main


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    arguments = parser(*argv[:1]).parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    # Ending by an exception stops the tools and removes temporary files.
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        from . import commands

        name = arguments.command
        status = getattr(commands, "import_" if name == "import" else name)(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        print("wavelut: interrupted", file=sys.stderr)
        return INTERRUPTED
    except (WavelutError, OSError) as error:
        print(f"wavelut: {error}", file=sys.stderr)
        return BAD_INPUT
