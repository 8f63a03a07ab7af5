"""The workers of a Dask cluster. Rows and results travel over its connections."""

import logging
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from wavelut.model.errors import WavelutError

from .trial import Trial
from .workers import Failure, attempt

try:
    import distributed
except ImportError:
    raise WavelutError("--scheduler needs Dask: pip install 'wavelut[dask]'") from None

CONNECT_SECONDS = 10
# A batch system can take this long to start a worker.
WORKERLESS_SECONDS = 300


def _checked(trial: Trial, wanted: str) -> Trial:
    if (found := version("wavelut")) != wanted:
        raise WavelutError(f"a worker has wavelut {found}, and this is {wanted}")
    return trial


class Cluster:
    """Each job is tied to one worker.

    Otherwise Dask would move a job that crashes from worker to worker, and kill them all.
    """

    def __init__(self, trial: Trial, address: str, most: int | None = None) -> None:
        self._address, self._most = address, most
        # Dask would log a traceback for each lost connection, beside our message.
        for name in "distributed", "distributed.client":
            logging.getLogger(name).setLevel(logging.CRITICAL)
        with self._explained(), warnings.catch_warnings():
            self._client = distributed.Client(address, timeout=CONNECT_SECONDS)
            warnings.filterwarnings("ignore", "Sending large graph")
            # The rows are sent as a task's result, which Dask recomputes if its worker dies.
            # Scattered data would be lost.
            self._trial = self._client.submit(_checked, trial, version("wavelut"), pure=False)
        self._threads: dict[str, int] = {}
        self._placed: dict[Future, str] = {}
        self._lost: set[Future] = set()
        self._last_had_worker = time.monotonic()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (Exception, CancelledError) as error:
            raise WavelutError(
                f"cannot work on the Dask cluster at {self._address}: {str(error) or 'it has gone'}"
            ) from error

    def slots(self) -> int:
        with self._explained():
            self._threads = self._client.nthreads()
            for future, worker in self._placed.items():
                if worker not in self._threads and future.cancel():
                    self._lost.add(future)
            if self._threads:
                self._last_had_worker = time.monotonic()
            elif time.monotonic() - self._last_had_worker > WORKERLESS_SECONDS:
                raise TimeoutError(f"it has had no worker for {WORKERLESS_SECONDS} s")
        threads = sum(self._threads.values())
        return min(threads, self._most or threads)

    def submit(self, job: str, *arguments: Any) -> Future:
        busy = Counter(self._placed.values())
        worker = max(self._threads, key=lambda worker: self._threads[worker] - busy[worker])
        with self._explained():
            executor = self._client.get_executor(pure=False, workers=[worker])
            future = executor.submit(attempt, self._trial, job, arguments)
        self._placed[future] = worker
        return future

    def outcome(self, future: Future) -> Any:
        del self._placed[future]
        with self._explained():
            if future in self._lost or isinstance(future.exception(), distributed.KilledWorker):
                return Failure("its worker died", crashed=True)
            return future.result()

    def close(self) -> None:
        self._client.close(timeout=CONNECT_SECONDS)
