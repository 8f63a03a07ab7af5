"""Loops that are compiled only when they have enough work to repay the compiler's start-up."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

# The interpreter takes about as long for this many steps as numba takes to load.
COMPILE_FROM = 100_000


def run_loop(loop: Callable[..., None], steps: int, *arguments: Any) -> None:
    """Call `loop`, which takes about `steps` steps. Its floats round as numpy's do."""
    with np.errstate(over="ignore"):
        (loop if steps < COMPILE_FROM else _compiled(loop))(*arguments)


@cache
def _compiled(loop: Callable[..., None]) -> Callable[..., None]:
    import numba

    return numba.njit(cache=True, nogil=True, error_model="numpy")(loop)
