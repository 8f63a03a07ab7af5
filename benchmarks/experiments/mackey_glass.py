"""Bodyanskiy et al. 2004: forecast Mackey-Glass one step ahead after a single online pass."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import judge, table

import wavelut
from wavelut.model.dataset import Dataset
from wavelut.model.scores import baseline
from wavelut.model.training import Training

from . import rivals
from .common import load_series, nrmse

PAPER = {"wavelet": "rasp", "forgetting": 0.99}
PRINTED = PAPER | {"as_printed": True}
# The options, and whether the core is exported.
NEURONS: dict[str, tuple[dict[str, Any], bool]] = {
    "wavelet neuron, defaults": ({}, True),
    "wavelet neuron, equal start": ({"start": "equal"}, False),
    "RASP, β = 0.99, stable rule": (PAPER, True),
    "RASP, β = 0.99, stable rule, equal start": (PAPER | {"start": "equal"}, False),
    "RASP, β = 0.99, rule as printed": (PRINTED, False),
    "RASP, β = 0.99, rule as printed, equal start": (PRINTED | {"start": "equal"}, False),
    "RASP, β = 0.9, rule as printed": (PRINTED | {"forgetting": 0.9}, False),
}


def results(folder: Path) -> str:
    data, test = load_series(folder, "mackey_glass")
    rows = []

    def add(name: str, error: float, training: Training | None = None, paper: str = "") -> None:
        logic = ["", ""]
        if training:
            judged = _judged(training, data, folder)
            assert judged["rows"] == len(test)
            logic = [f"{judged['rmse'] / test.y.std():.4f}", f"{judged['sites']:,}"]
        rows.append([name, paper, f"{error:.4f}" if error < np.inf else "diverges", *logic])

    for name, (options, exported) in NEURONS.items():
        try:
            training = wavelut.train(data, "neuron", **options)
        except wavelut.WavelutError as error:
            if "diverged" not in str(error):
                raise
            add(name, np.inf)
            continue
        found = nrmse(test, training.best.network.predict(test.x))
        add(name, found, training if exported else None, "0.0796" if options is PRINTED else "")
    add("radial basis network", nrmse(test, rivals.radial_network(data, test.x)), paper="0.0814")
    errors = [nrmse(test, rivals.perceptron(data, test.x, seed)) for seed in range(9)]
    add("perceptron 9-3, median of 9 seeds", float(np.median(errors)), paper="0.1088")
    add("last value repeated", nrmse(test, test.latest))
    add("linear least squares", nrmse(test, baseline(data, test.x)))
    training = wavelut.train(data)
    add("default method", nrmse(test, training.best.network.predict(test.x)), training)
    return table(["model", "NRMSE in the paper", "in float", "from the Verilog", "sites"], rows)


def _judged(training: Training, data: Dataset, folder: Path) -> dict[str, Any]:
    """What the judge finds in the core that default options give."""
    with tempfile.TemporaryDirectory() as rtl:
        for name, text in wavelut.export(wavelut.quantize(training, data)).items():
            Path(rtl, name).write_text(text, encoding="utf-8")
        return judge(folder, Path(rtl), folder / "mackey_glass.test.csv")
