"""The commands' grammar and exit statuses. The work is imported only once it is parsed."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence

from wavelut.model.errors import WavelutError
from wavelut.sim.run.failure import CheckFailed

from .arguments import ARGUMENTS, add_methods
from .sweep_arguments import add_to as add_axes

CHECK_FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141

_READ = "data --target -o --test --task --inputs --ignore --categories --lags --horizon"
_TRAIN = f"{_READ} --class-weight --seed"
_KIND = "--core --fold --adapt --beta --update-delay"
_SHAPE = f"--name --part --clock --class-output --flags --bus {_KIND}"
_FIT = "--max-luts --tolerance --bits --rounding --use --ports --input-format --output-format"
_CHECK = "--stage --sim --vectors --formal --allow-skips --timeout --jobs"
_BUILD = "--pins --board --program"
# `run` has so many flags that its help sorts them by step.
_STEPS_OF_RUN = {
    "training": _TRAIN,
    "quantizing": _FIT,
    "generating": _SHAPE,
    "verifying": _CHECK,
    "building": _BUILD,
}
COMMANDS = {
    "run": ("go from a table to a verified bitstream", "--until"),
    "train": (
        "train networks from the smallest to the most accurate",
        f"{_TRAIN} --max-luts --core",
    ),
    "import": (
        "take a perceptron that was trained elsewhere, in place of train",
        "model data --target -o --test --task --inputs --ignore --classes --max-luts",
    ),
    "quantize": ("pick a network and turn it into integers", f"folder {_FIT} {_SHAPE}"),
    "generate": ("write the core as Verilog and VHDL", f"folder {_SHAPE}"),
    "verify": (
        "simulate the files in DIR/rtl against the model",
        f"folder --part {_CHECK} --seed --netlist --library",
    ),
    "build": ("place and route the files in DIR/rtl into a bitstream", f"folder --part {_BUILD}"),
    "predict": (
        "print the core's result for each row, as CSV",
        "folder data --float --free-run --port",
    ),
    "export": ("print the core as bit-exact C, or its float network as a formula", "folder form"),
    "image": (
        "print the register image that loads MODEL_DIR's network into DIR's core",
        "folder source --c",
    ),
    "readback": ("make a run folder of parameters that were read from a core", "loaded image -o"),
    "report": ("show a run's results, and bring DIR/report.html up to date", "folder --plots"),
    "sweep": (
        "compare cores over word lengths, budgets, methods, parts and seeds",
        f"{_READ} --class-weight --tolerance --use --ports --class-output --clock",
    ),
    "tools": ("install, list or locate Yosys and the simulators", "action"),
}


def _add(group: argparse._ActionsContainer, names: str) -> None:
    for name in names.split():
        group.add_argument(name, **ARGUMENTS[name])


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
        _add(command, arguments)
        for title, own in _STEPS_OF_RUN.items() if name == "run" else ():
            _add(command.add_argument_group(title), own)
        if name == chosen and name in ("run", "train"):
            add_methods(command)
        if name == "sweep":
            add_axes(command)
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
    except (WavelutError, OSError, CheckFailed) as error:
        print(f"wavelut: {error}", file=sys.stderr)
        return CHECK_FAILED if isinstance(error, CheckFailed) else BAD_INPUT
