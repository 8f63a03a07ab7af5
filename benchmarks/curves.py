"""Curves to a worst-case error beside designs by hand, for docs/curves.md: curves.py DATA_FOLDER"""

import csv
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from harness import judge, machine, publish, table, wavelut
from numpy.polynomial.polynomial import polyval

FAMILIES = {"xcup": (), "ice40": ("--part", "ice40hx8k")}

# Millivolts of a type K thermocouple, below and above 0 °C: NIST Monograph 175 (ITS-90).
COLD = (
    *(0.0, 0.394501280250e-1, 0.236223735980e-4, -0.328589067840e-6, -0.499048287770e-8),
    *(-0.675090591730e-10, -0.574103274280e-12, -0.310888728940e-14, -0.104516093650e-16),
    *(-0.198892668780e-19, -0.163226974860e-22),
)
HOT = (
    *(-0.176004136860e-1, 0.389212049750e-1, 0.185587700320e-4, -0.994575928740e-7),
    *(0.318409457190e-9, -0.560728448890e-12, 0.560750590590e-15, -0.320207200030e-18),
    *(0.971511471520e-22, -0.121047212750e-25),
)
BUMP = 0.1185976, -0.1183432e-3, 126.9686


class Case(NamedTuple):
    """The core is made from the rows `given`, and judged on the rows `judged`."""

    name: str
    given: Path
    judged: Path
    word: str
    max_error: float
    by_hand: dict[str, int]


def written(path: Path, *columns: np.ndarray) -> Path:
    header = ",".join([*"xz"[: len(columns) - 1], "y"])
    np.savetxt(path, np.column_stack(columns), "%.12g", ",", header=header, comments="")
    return path


def thermocouple(folder: Path) -> Case:
    """A microvolt to the code, from -8 mV on."""
    celsius = np.linspace(-200, 1372, 157_201)
    hot = polyval(celsius, HOT) + BUMP[0] * np.exp(BUMP[1] * (celsius - BUMP[2]) ** 2)
    codes = 1000 * (8 + np.where(celsius < 0, polyval(celsius, COLD), hot))
    x = np.arange(np.ceil(codes[0]), codes[-1])
    rows = written(folder / "thermocouple.csv", x, np.interp(x, codes, celsius))
    return Case("type K thermocouple", rows, rows, "UQ16.0", 0.1, {})


def angle(folder: Path) -> Case:
    """In right angles. It learns from a grid, and is judged on other codes, many of them small."""

    def rows(name: str, x: np.ndarray) -> Path:
        x = x[np.hypot(*x.T) >= 256]
        return written(folder / name, *x.T, np.arctan2(x[:, 1], x[:, 0]) / (np.pi / 2))

    random = np.random.default_rng(0)
    grid = 15 * np.indices((274, 274)).reshape(2, -1).T
    others = random.integers(0, 4096, (50_000, 2)) >> random.integers(0, 5, (50_000, 2))
    return Case("atan2", rows("grid.csv", grid), rows("others.csv", others), "UQ12.0", 2 / 4096, {})


def data_sheet(folder: Path) -> Case:
    """A 10 kΩ thermistor below 10 kΩ, by Steinhart and Hart's equation, with a row every 5 K."""
    codes = np.linspace(50, 4050, 400_001)
    logs = np.log(10_000 * codes / (4096 - codes))
    celsius = 1 / (1.129148e-3 + 2.34125e-4 * logs + 8.76741e-8 * logs**3) - 273.15
    listed = np.arange(-40, 126, 5)
    readings = np.interp(listed, celsius[::-1], codes[::-1])
    x = np.arange(np.ceil(readings.min()), readings.max())
    between = written(folder / "between.csv", x, np.interp(x, codes, celsius))
    sheet = written(folder / "sheet.csv", readings, listed)
    return Case("thermistor from 34 rows", sheet, between, "UQ12.0", 0.1, {})


def cases(data: Path, folder: Path) -> Iterator[Case]:
    with (data / "curves/index.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            rows = data / "curves" / f"{row['name']}.csv.gz"
            by_hand = {family: int(row[f"by_hand_{family}"]) for family in FAMILIES}
            word, error = row["input_format"], float(row["max_error"])
            yield Case(row["name"], rows, rows, word, error, by_hand)
    yield from (make(folder) for make in (thermocouple, angle, data_sheet))


def measure(data: Path, case: Case, family: str, run: Path) -> dict[str, Any]:
    """The judge's findings, and the CPU `seconds` up to `generate`."""
    before = os.times()
    bound = "--input-format", case.word, "--max-error", case.max_error, "--monotonic"
    how = "-o", run, "--until", "generate", *FAMILIES[family]
    wavelut("run", case.given, "--target", "y", *bound, *how)
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    return judge(data, run / "rtl", case.judged, family) | {"seconds": seconds}


def row(case: Case, found: dict[str, dict[str, Any]]) -> list[str]:
    def worst(key: str) -> float:
        return max(own.get(key, 0) for own in found.values())

    if worst("reversals"):
        raise RuntimeError(f"{case.name} turns back")
    sizes = [
        f"{found[family]['sites']} ({case.by_hand[family]})" if case.by_hand else ""
        for family in FAMILIES
    ]
    sizes[0] = sizes[0] or str(found["xcup"]["sites"])
    errors = f"{case.max_error:.3g}", f"{worst('max_error'):.3g}"
    return [case.name, case.word, *errors, *sizes, f"{worst('seconds'):.0f}"]


def measured(data: Path, folder: Path) -> Iterator[tuple[Case, dict[str, dict[str, Any]]]]:
    """Each case with its findings by family. Its runs stay in `folder`, as NAME-FAMILY."""
    for case in cases(data, folder):
        runs = {family: folder / f"{case.name}-{family}" for family in case.by_hand or ["xcup"]}
        yield case, {family: measure(data, case, family, run) for family, run in runs.items()}


def show(rows: list[list[str]]) -> None:
    header = ["curve", "input", "bound", "largest error", "UltraScale+", "iCE40", "seconds"]
    publish("curves.md", "curves", f"{table(header, rows)}\n\nSeconds are CPU time on {machine()}.")


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        show([row(*own) for own in measured(data, Path(folder))])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
