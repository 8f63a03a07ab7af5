"""Processes on this machine, each of which can die without harm to the others."""

import multiprocessing
import signal
import sys
from concurrent.futures import BrokenExecutor, Future
from typing import Any, NamedTuple, Protocol

from pebble import ProcessExpired, ProcessPool
from threadpoolctl import threadpool_limits

from wavelut.flow import machine
from wavelut.model.errors import WavelutError

from .trial import Trial


class Failure(NamedTuple):
    """Why a job has no result. `crashed` means that its process died."""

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
    # The number of BLAS threads changes the last digits of sums, and with them the networks.
    threadpool_limits(1)
    try:
        return getattr(trial, job)(*arguments)
    except WavelutError as error:
        return Failure(str(error))
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


def _exit_on_sigterm() -> None:
    """Exit by an exception, which stops a running tool and removes its temporary files."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))


class Processes:
    """Each worker has a pool of its own, since one that dies can break the queue of its pool."""

    def __init__(self, trial: Trial, count: int) -> None:
        self._trial, self._count = trial, count
        self._latest: dict[ProcessPool, Future] = {}

    def slots(self) -> int:
        return self._count

    def submit(self, job: str, *arguments: Any) -> Future:
        idle = (pool for pool, future in self._latest.items() if future.done() and pool.active)
        spawn: Any = multiprocessing.get_context("spawn")
        pool = next(idle, None) or ProcessPool(1, initializer=_exit_on_sigterm, context=spawn)
        # A worker inherits the signal mask, so Ctrl-C reaches only this process, even while the
        # worker is starting.
        with machine.signals_held():
            self._latest[pool] = future = pool.schedule(attempt, (self._trial, job, arguments))
        return future

    def outcome(self, future: Future) -> Any:
        try:
            return future.result()
        except ProcessExpired as error:
            return Failure(f"its process ended with status {error.exitcode}", crashed=True)
        except (BrokenExecutor, SystemExit):
            return Failure("its process ended", crashed=True)

    def close(self) -> None:
        for pool in self._latest:
            pool.stop()
        for pool in self._latest:
            pool.join()
