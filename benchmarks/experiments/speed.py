"""How fast the online rule and the pairwise search run, in CPU time of this process."""

import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import machine, table
from sklearn.datasets import make_friedman1

import wavelut
from wavelut.model.scores import rmse

from .common import load_series

ROWS, INPUTS, KEEP = 100_000, 30, 16


def _seconds(job: Callable[[], object]) -> float:
    """The least of five runs, which leaves out compiling."""
    return min(timeit.repeat(job, timer=time.process_time, number=1, repeat=5))


def results(folder: Path) -> str:
    data, _ = load_series(folder, "mackey_glass")
    rows = []
    for name, options in {
        "adaptive": wavelut.NeuronOptions(),
        "RASP": wavelut.NeuronOptions(wavelet="rasp", forgetting=0.99),
    }.items():
        seconds = _seconds(partial(wavelut.Learner(data, options).partial_fit, data.x, data.y))
        rate = f"{len(data) / seconds / 1e6:.1f} million samples a second"
        rows.append([f"`partial_fit`, 9 synapses of 5 {name} wavelets", rate])

    x, y = make_friedman1(ROWS + ROWS // 4, INPUTS, noise=1, random_state=0)
    every = wavelut.Dataset(tuple(f"x{k}" for k in range(INPUTS)), ("y",), x, y[:, None])
    test = every.take(slice(ROWS, None))
    search = partial(wavelut.train, every.take(slice(ROWS)), "pairwise", keep=KEEP)
    error = rmse(search().best.network.predict(test.x) - test.y)
    task = f"`pairwise --keep {KEEP}`, `make_friedman1` with {ROWS:,} rows of {INPUTS} inputs"
    rows.append([task, f"{_seconds(search):.2f} s, test RMSE {error:.2f}"])
    return table(["task", f"on one of {machine()}"], rows)
