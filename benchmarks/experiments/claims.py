"""Two claims that come without an experiment: the turning-point rule, and static adjustment."""

from pathlib import Path
from typing import Any

import numpy as np
from harness import table

import wavelut
from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.wegstreke import wegstreke

from .common import LAGS, load, load_series, nrmse

SERIES = ("mackey_glass", "santafe_laser")
ONLINE: dict[str, dict[str, Any]] = {"neuron": {}, "layers": {}, "pairwise": {"rule": "weighted"}}
CENTRES: dict[str, dict[str, Any]] = {
    "without": {},
    "centres fixed": {"learn": ("weights", "widths", "alphas")},
    "with, η = 0.00001": {"turning_points": True, "turning_rate": 1e-5},
    "with, η = 0.0001": {"turning_points": True, "turning_rate": 1e-4},
}
SEEDS = range(5)


def changing_series() -> tuple[Dataset, Dataset]:
    """A noisy, saturating oscillator whose period jumps from 24 to 9 and then to 15 samples."""
    periods = np.repeat([24, 9, 15], [4000, 3000, 5000])
    y = np.random.default_rng(0).normal(0, 0.05, len(periods))
    for k in range(2, len(y)):
        y[k] += 1.96 * np.cos(2 * np.pi / periods[k]) * y[k - 1] - 0.96 * y[k - 2]
        y[k] = 4 * np.tanh(y[k] / 4)
    rows = wavelut.lagged(Dataset((), ("y",), np.empty((len(y), 0)), y[:, None]), LAGS, 1)
    return rows.take(slice(-2000)), rows.take(slice(-2000, None))


def _forecasts(data: Dataset, test: Dataset, method: str, **options: Any) -> Floats:
    return wavelut.train(data, method, **options).best.network.predict(test.x)


def turning_points(folder: Path) -> str:
    series = {name: load_series(folder, name) for name in SERIES} | {"changing": changing_series()}
    rows = []
    for name, (data, test) in series.items():
        for method, own in ONLINE.items():
            runs = [_forecasts(data, test, method, **own, **more) for more in CENTRES.values()]
            cells = [
                f"{nrmse(test, y):.4f} / {wegstreke(test.y, y, test.latest):.3f}" for y in runs
            ]
            rows.append([name, f"`{method}`", *cells])
    return table(["series", "method", *CENTRES], rows)


def starts(folder: Path) -> str:
    sets = {name: load_series(folder, name) for name in SERIES}
    sets |= {name: load(folder, name) for name in ("concrete", "power_plant")}
    rows = []
    for name, (data, test) in sets.items():
        for method in ONLINE:
            cells = []
            for start in "static", "equal", "random":
                if start == "equal" and not (data.series and method == "neuron"):
                    cells.append("as static")
                    continue
                low, middle, high = np.percentile(
                    [
                        nrmse(test, _forecasts(data, test, method, start=start, seed=s))
                        for s in SEEDS
                    ],
                    [0, 50, 100],
                )
                cells.append(f"{middle:.3f}" + f" ({low:.3f} to {high:.3f})" * int(low < high))
            rows.append([name, f"`{method}`", *cells])
    return table(["data", "method", "static", "equal", "random"], rows)
