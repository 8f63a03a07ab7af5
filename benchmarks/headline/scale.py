"""Time and memory of `wavelut train` as the table grows."""

import os
import subprocess
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import harness
import numpy as np

ROWS = ((10_000, 30), (100_000, 30), (1_000_000, 30))
INPUTS = ((10_000, 100), (10_000, 300), (10_000, 1000))


def table(work: Path) -> str:
    rows = []
    for count, inputs in ROWS + INPUTS:
        row: list[object] = [f"{count:,}", f"{inputs:,}"]
        for task, key in ("regression", "rmse"), ("classification", "accuracy"):
            path, run = work / "friedman.csv", work / f"{task}-{count}-{inputs}"
            apart(_write, path, count, inputs, task)
            seconds, megabytes = apart(trained, path, "--target", "y", "--task", task, "-o", run)
            score = harness.report(run)["best"]["scores"][key]
            row += [f"{seconds:.1f}", f"{megabytes:,}", f"{score:.4g}"]
        rows.append(row)
    header = "rows, inputs, regression: CPU s, peak MB, RMSE, 10 classes: CPU s, peak MB, % right"
    return harness.table(header.split(", "), rows)


def apart(job: Callable[..., Any], *arguments: object) -> Any:
    """Do `job` in a fresh process: a child starts with its parent's peak memory on its account."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def trained(*arguments: object) -> tuple[float, int]:
    """The processor seconds and the peak megabytes of `wavelut train`."""
    child = subprocess.Popen(harness.command("train", *arguments), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"training on {arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 // 10**6


def _write(path: Path, count: int, inputs: int, task: str) -> None:
    import pyarrow
    from pyarrow.csv import write_csv
    from sklearn.datasets import make_friedman1

    x, y = make_friedman1(count, inputs, noise=1, random_state=0)
    if task == "classification":
        y = np.digitize(y, np.quantile(y, np.arange(1, 10) / 10))
    write_csv(pyarrow.table({f"x{k}": column for k, column in enumerate(x.T)} | {"y": y}), path)
