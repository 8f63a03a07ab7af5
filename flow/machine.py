"""What differs between operating systems and processors."""

import hashlib
import os
import platform
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

IS_POSIX = os.name == "posix"
# Windows has no SIGHUP.
STOP_SIGNALS = tuple(s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP"))
# Waits for the end of its input, and then ends its whole process group.
_WATCHER = ("/bin/sh", "-c", "read line; kill -s KILL 0")


def cores() -> int:
    """The processor cores that this process may use. Only Linux can restrict them."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def has_pinned_tools() -> bool:
    """Whether conda-forge has Yosys, Verilator and Icarus for this machine."""
    return IS_POSIX and platform.machine() == "x86_64"


@contextmanager
def started(
    command: Sequence[str], **options: Any
) -> Iterator[tuple[subprocess.Popen[bytes], Callable[[], None]]]:
    """A process, and a function that ends it with its children, as leaving the block does.

    They also end if this process is killed: a watcher in their group holds a pipe from us, which
    the system then closes. Windows has no such groups, and only the process itself is ended.
    """
    if not IS_POSIX:
        with subprocess.Popen(command, **options) as process:
            try:
                yield process, process.kill
            finally:
                process.kill()
        return
    with subprocess.Popen(_WATCHER, stdin=subprocess.PIPE, process_group=0) as watcher:

        def kill() -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(watcher.pid, signal.SIGKILL)

        with subprocess.Popen(command, process_group=watcher.pid, **options) as process:
            try:
                yield process, kill
            finally:
                kill()


@contextmanager
def signals_held() -> Iterator[None]:
    """On POSIX, a process that is started in this block never gets Ctrl-C or a hang-up."""
    if not IS_POSIX:
        yield
        return
    from multiprocessing import resource_tracker

    # Starting the resource tracker later would unblock the signals again.
    resource_tracker.ensure_running()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def open_for_locking(folder: Path) -> int:
    """A descriptor that stands for a folder, and leaves no file in it. Windows cannot open one."""
    if IS_POSIX:
        return os.open(folder, os.O_RDONLY)
    key = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32]
    return os.open(Path(tempfile.gettempdir(), f"wavelut-{key}.lock"), os.O_RDWR | os.O_CREAT)
