"""The commands and their exit statuses. The heavy imports wait until the arguments are parsed."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from wavelut.model.errors import WavelutError
from wavelut.sim.run.failure import CheckFailed

CHECK_FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141

_TABLE, _ALL_STEPS = "data --target -o", "read train quantize generate verify build"
# Each command's purpose, its keys in arguments.ARGUMENTS, and the steps whose options it takes.
COMMANDS = {
    "run": ("go from a table to a verified bitstream", f"{_TABLE} --until", _ALL_STEPS),
    "train": ("train networks from the smallest to the most accurate", _TABLE, "read train"),
    "import": ("take a perceptron trained elsewhere", f"model {_TABLE} --classes", "read"),
    "quantize": ("pick a network and turn it into integers", "folder", "quantize generate"),
    "generate": ("write the core as Verilog and VHDL", "folder", "generate"),
    "verify": ("simulate the files in DIR/rtl against the model", "folder", "verify"),
    "build": ("place and route the files in DIR/rtl into a bitstream", "folder", "build"),
    "predict": ("print each row's result, as CSV", "folder data --float --free-run --port", ""),
    "export": ("print the core as bit-exact C, its header, or a formula", "folder form", ""),
    "image": ("print the registers that load a network into a core", "folder source --c", ""),
    "readback": ("make a run folder of registers read from a core", "loaded image -o", ""),
    "report": ("show a run's results, and update DIR/report.html", "folder --plots --budgets", ""),
    "sweep": (
        "compare cores over word lengths, budgets, methods, parts and seeds",
        f"{_TABLE} --jobs --scheduler --plots",
        "read train quantize generate",
    ),
    "tools": ("install, list or locate Yosys and the simulators", "action", ""),
}


def parser(chosen: str = "") -> argparse.ArgumentParser:
    """Only the `chosen` command gets its arguments, so `wavelut --help` loads no options."""
    main = argparse.ArgumentParser(
        prog="wavelut",
        description="From a table of measurements to verified FPGA logic.",
        epilog="Exit status: 0 done, 1 a check failed, 2 bad input or usage.",
    )
    commands = main.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (purpose, arguments, steps) in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if name == chosen:
            from .arguments import add_to

            add_to(command, name, arguments, steps)
    return main


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        argv = sys.argv[1:]
        # The process is ours. A short command would spend a fifth of its time on searching the
        # freshly imported modules for garbage, on the way in and again at its exit.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    arguments = parser(*argv[:1]).parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    # Treat these signals as Ctrl-C, whose exception stops the tools and removes temporary files.
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        from . import commands

        name = arguments.command
        status = getattr(commands, "import_" if name == "import" else name)(arguments)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        print("wavelut: interrupted", file=sys.stderr)
        return INTERRUPTED
    except (WavelutError, OSError, CheckFailed) as error:
        print(f"wavelut: {error}", file=sys.stderr)
        return CHECK_FAILED if isinstance(error, CheckFailed) else BAD_INPUT
