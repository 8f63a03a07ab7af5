"""Processes on this machine, each of which can die without harm to the others."""

import multiprocessing
import signal
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, Protocol

from threadpoolctl import threadpool_limits

from wavelut.model.errors import WavelutError

from .trial import Trial

GRACE_SECONDS = 5


class Failure(NamedTuple):
    """Why a job has no result. If it `crashed`, its process ended."""

    problem: str
    crashed: bool = False


class Workers(Protocol):
    def slots(self) -> int:
        """How many jobs can run now."""

    def submit(self, job: str, *arguments: Any) -> Future:
        """Start the Trial's method `job`."""

    def outcome(self, future: Future) -> Any:
        """What a finished job returned, or its Failure."""

    def close(self) -> None: ...


def attempt(trial: Trial, job: str, arguments: tuple) -> Any:
    # The number of threads changes a sum's last digits, and so it would change the networks.
    threadpool_limits(1)
    try:
        return getattr(trial, job)(*arguments)
    except WavelutError as error:
        return Failure(str(error))
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


def _serve(connection: Connection) -> None:
    """Work until the other end closes. Ending by an exception also stops the tools."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with suppress(EOFError, ConnectionError):
        trial = connection.recv()
        while True:
            connection.send(attempt(trial, *connection.recv()))


class Processes:
    def __init__(self, trial: Trial, count: int) -> None:
        self._trial, self._count = trial, count
        self._threads = ThreadPoolExecutor(count)
        self._started: list[BaseProcess] = []
        self._idle: SimpleQueue[tuple[BaseProcess, Connection]] = SimpleQueue()

    def slots(self) -> int:
        return self._count

    def submit(self, job: str, *arguments: Any) -> Future:
        messages: list[Any] = [(job, arguments)]
        try:
            process, connection = self._idle.get_nowait()
        except Empty:
            process, connection = self._start()
            messages.insert(0, self._trial)
        return self._threads.submit(self._ask, process, connection, messages)

    def _start(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        resource_tracker.ensure_running()  # its first start would undo the blocking
        # A child inherits this, so Ctrl-C reaches only us, and we end the children in order.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP])
        try:
            process.start()
            self._started.append(process)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        theirs.close()
        return process, ours

    def _ask(self, process: BaseProcess, connection: Connection, messages: list[Any]) -> Any:
        try:
            for message in messages:
                connection.send(message)
            result = connection.recv()
        except (EOFError, ConnectionError):
            connection.close()
            process.join(GRACE_SECONDS)
            return Failure(f"its process ended with status {process.exitcode}", crashed=True)
        self._idle.put((process, connection))
        return result

    def outcome(self, future: Future) -> Any:
        return future.result()

    def close(self) -> None:
        for process in self._started:
            process.terminate()
        for process in self._started:
            process.join(GRACE_SECONDS)
            process.kill()
        self._threads.shutdown()
