import subprocess
import sys

# Takes away what Windows lacks and Python's own modules can do without.
WITHOUT_POSIX = """
import importlib, os, platform, signal, sys
import asyncio, serial  # these choose their back end by the system's name
for name in "SIGHUP", "SIGKILL", "pthread_sigmask":
    delattr(signal, name)
for name in "killpg", "sched_getaffinity", "openpty":
    delattr(os, name)
sys.modules.update(dict.fromkeys(("termios", "tty", "pty")))
signal.Signals = [number for number in signal.Signals if hasattr(signal, number.name)]
platform.machine = lambda: "AMD64"

import wavelut.flow.machine
wavelut.flow.machine.IS_POSIX = False
for module in "cli.commands", "cli.sweep_command", "pipeline.chain", "pipeline.board", "estimators":
    importlib.import_module(f"wavelut.{module}")
sys.exit(importlib.import_module("wavelut.cli").main(sys.argv[1:]))
"""


def test_a_core_is_trained_and_generated_without_posix(tables, tmp_path):
    arguments = [tables / "test.csv", "--target", "y", "-o", tmp_path, "--until", "generate"]
    command = [sys.executable, "-c", WITHOUT_POSIX, "run", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "rtl" / "test_core.v").is_file()
