"""How inner loops are compiled, and run on several cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])
Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS: int = vars(numba.config)["NUMBA_NUM_THREADS"]


def compiled(function: Function) -> Function:
    """Compile with numba on first use, cache the result on disk, and release the GIL.

    A caller holds its own, reoptimised copy of each function that it calls, but uses that copy only
    once it is loaded from the cache. The copies sum in different orders, so calls are inlined.
    """
    jit = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy", forceinline=True)
    return cast(Function, jit(function))


def in_parallel(job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map `job` over `items` in threads. Jobs share no state, so threads change no result."""
    pool = ThreadPoolExecutor(THREADS)
    try:
        return list(pool.map(job, items))
    finally:
        # After Ctrl-C the caller must get to tell the running jobs to stop.
        pool.shutdown(wait=False, cancel_futures=True)
