"""Every argument of the command line: how it is parsed, and its help."""

import argparse
import csv
import math
from collections.abc import Callable, Sequence
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, get_args

from .options import DEFAULT_METHOD, SIMULATORS, STAGES, STEPS, ClassOutput, Ports, flag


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


def add_methods(command: argparse.ArgumentParser) -> None:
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
