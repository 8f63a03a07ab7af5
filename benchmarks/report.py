"""The CPU time that report.html adds to a command, for imported perceptrons of growing size.

python benchmarks/report.py
"""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from harness import machine, publish, report, table, wavelut
from skl2onnx import to_onnx
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from wavelut.folder import Folder
from wavelut.records import REPORT
from wavelut.report import page
from wavelut.report.gather import gather

ROWS, INPUTS = 5000, 8
HIDDEN = ((4,), (16, 8), (32, 16))


def quantized(work: Path, hidden: tuple[int, ...]) -> Path:
    x = np.random.default_rng(0).uniform(-1, 1, (ROWS, INPUTS))
    y = np.sin(2 * x.sum(axis=1) / 3) + x[:, 0] * x[:, 1]
    header = ",".join([*(f"x{index}" for index in range(INPUTS)), "y"])
    np.savetxt(work / "rows.csv", np.c_[x, y], "%.4f", ",", header=header, comments="")
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        model = MLPRegressor(
            hidden_layer_sizes=hidden, activation="tanh", max_iter=20, random_state=0
        )
        (work / "model.onnx").write_bytes(to_onnx(model.fit(x, y), x[:1]).SerializeToString())
    wavelut("import", work / "model.onnx", work / "rows.csv", "--target", "y", "-o", work / "run")
    wavelut("quantize", work / "run")
    return work / "run"


def seconds(run: Path, *, reusing: bool) -> str:
    folder = Folder(run)
    facts = gather(folder)
    if not reusing:
        folder.remove(REPORT)
    start = time.process_time()
    page.save(folder, facts)
    return f"{time.process_time() - start:.2f} s"


def main() -> None:
    rows = []
    for hidden in HIDDEN:
        with tempfile.TemporaryDirectory() as work:
            run = quantized(Path(work), hidden)
            times = [seconds(run, reusing=reusing) for reusing in (False, True)]
            size = f"{(run / page.PAGE).stat().st_size / 1e6:.1f} MB"
            rows.append([report(run)["delivered"]["synapses"], *times, size])
    header = ["synapses", "a new network", "a later step", "report.html"]
    method = f"Imported perceptrons on {ROWS:,} generated rows, on {machine()}."
    publish("report.md", "report", f"{table(header, rows)}\n\n{method}")


if __name__ == "__main__":
    main()
