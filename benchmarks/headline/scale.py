"""Time and memory of `wavelut train` as the table grows."""

import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import harness

SHAPES = ((10_000, 30), (100_000, 30), (1_000_000, 30), (10_000, 300))


def table(work: Path) -> str:
    rows = []
    # A child starts with its parent's peak memory on its account, so a small process launches it.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for count, inputs in SHAPES:
            path, run = work / "friedman.csv", work / f"friedman-{count}-{inputs}"
            pool.submit(_write, path, count, inputs).result()
            seconds, megabytes = pool.submit(_train, path, run).result()
            best = harness.report(run)["best"]
            rows.append(
                [f"{count:,}", inputs, f"{seconds:.1f}", megabytes, f"{best['scores']['rmse']:.3f}"]
            )
    return harness.table(["rows", "inputs", "seconds", "peak MB", "validation RMSE"], rows)


def _write(path: Path, count: int, inputs: int) -> None:
    import pyarrow
    from pyarrow.csv import write_csv
    from sklearn.datasets import make_friedman1

    x, y = make_friedman1(count, inputs, noise=1, random_state=0)
    write_csv(pyarrow.table({f"x{k}": column for k, column in enumerate(x.T)} | {"y": y}), path)


def _train(path: Path, run: Path) -> tuple[float, int]:
    start = time.perf_counter()
    command = harness.command("train", path, "--target", "y", "-o", run)
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"training on {path} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 // 10**6
