"""Forecasts a chaotic signal: the x of the Lorenz system, ten samples ahead, from its last eight.

Run `python examples/forecast.py`. Further arguments go to `wavelut run`, as in `--until generate`.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.integrate import odeint

OPTIONS = (
    "--target x --lags 8 --horizon 10 --max-luts 600 --flags warmup,clamped --name lorenz -o lorenz"
)


def lorenz(samples: int) -> np.ndarray:
    """x at 50 samples per unit of time, from when it has reached the attractor, with some noise."""

    def slope(state: np.ndarray, time: float) -> list[float]:
        x, y, z = state
        return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]

    path = odeint(slope, [1, 1, 1], np.arange(samples + 500) / 50)[500:]
    return path[:, 0] + np.random.default_rng(0).normal(0, 0.01, samples)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        past, future = Path(folder, "past.csv"), Path(folder, "future.csv")
        for path, x in zip((past, future), np.split(lorenz(5000), [4000]), strict=True):
            np.savetxt(path, x, "%.5f", header="x", comments="")
        arguments = ["run", past, "--test", future, *OPTIONS.split(), *sys.argv[1:]]
        return subprocess.call([sys.executable, "-m", "wavelut", *arguments])


if __name__ == "__main__":
    sys.exit(main())
