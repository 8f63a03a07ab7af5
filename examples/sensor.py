"""Corrects a thermistor: raw counts of a 12-bit converter go in, and degrees Celsius come out.

Run `python examples/sensor.py`. Further arguments go to `wavelut run`, as in `--until generate`.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

OPTIONS = (
    "--target celsius --input-format counts=fxp-u12/0 --output-format Q8.8 --flags clamped "
    "--name thermistor -o thermistor"
)


def calibration(rows: int) -> np.ndarray:
    """Counts and true temperatures of a 10 kΩ thermistor (B = 3950 K) below a 10 kΩ resistor."""
    random = np.random.default_rng(0)
    celsius = random.uniform(-20, 110, rows)
    ratio = np.exp(3950 * (1 / (celsius + 273.15) - 1 / 298.15))
    counts = np.round(4095 * ratio / (1 + ratio) + random.normal(0, 0.5, rows))
    return np.column_stack([counts, celsius])


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        known, unseen = Path(folder, "calibration.csv"), Path(folder, "unseen.csv")
        for path, rows in zip((known, unseen), np.split(calibration(3000), [2400]), strict=True):
            np.savetxt(path, rows, "%d,%.3f", header="counts,celsius", comments="")
        arguments = ["run", known, "--test", unseen, *OPTIONS.split(), *sys.argv[1:]]
        return subprocess.call([sys.executable, "-m", "wavelut", *arguments])


if __name__ == "__main__":
    sys.exit(main())
