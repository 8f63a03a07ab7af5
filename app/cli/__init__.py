"""The entry point and its exit statuses. The heavy imports wait until the arguments are parsed."""

import io
import os
import signal
import sys
from collections.abc import Sequence

from wavelut.model.errors import WavelutError
from wavelut.sim.run.failure import CheckFailed

from .arguments import parser

CHECK_FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    arguments = parser(*argv[:1]).parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    # Treat these signals as Ctrl-C, whose exception stops the tools and removes temporary files.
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
