"""Times prediction on the default power_plant core, and writes the table of docs/python.md.

python benchmarks/prediction.py DATA_FOLDER
"""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import harness
import numpy as np

import wavelut
from wavelut.model.core import Core

ROWS = 1_000_000
REPEATS = 5


def clocks() -> np.ndarray:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter(), time.process_time() + sum(children[:2])])


def seconds(call: Callable[[], object]) -> np.ndarray:
    """The time that passes, and the processor time of all threads together."""
    start = clocks()
    call()
    return clocks() - start


def main(folder: Path, work: Path) -> None:
    table, run, rows = folder / "power_plant.train.csv", work / "out", work / "rows.csv"
    harness.wavelut("run", table, "--target", "PE", "-o", run, "--until", "quantize")
    core = Core.from_json(json.loads((run / "fixed.json").read_bytes())["core"])
    data = wavelut.read(table, "PE")
    x = np.random.default_rng(0).choice(data.x, ROWS)
    np.savetxt(rows, x, "%.2f", ",", header=",".join(data.inputs), comments="")
    calls = {
        "`program.predict`, 1,000 rows": lambda: core.program.predict(x[:1000], data.inputs),
        "`program.predict`": lambda: core.program.predict(x, data.inputs),
        "`wavelut predict`, from CSV to CSV": lambda: harness.wavelut("predict", run, rows),
    }
    lines = []
    for label, call in calls.items():
        first = seconds(call)[0]
        later = np.median([seconds(call) for _ in range(REPEATS)], axis=0)
        lines.append([label, *(f"{figure:.3f}" for figure in (first, *later))])
    header = ["call", "first, s", f"median of {REPEATS} more, s", "their processor time, s"]
    operations = len(core.program.operations)
    text = f"A million rows unless stated, {operations} operations each, on {harness.machine()}."
    harness.publish("python.md", "prediction", f"{harness.table(header, lines)}\n\n{text}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
