"""`python -m wavelut.demo FOLDER` writes the tables that the manual's examples read.

The breast-cancer tables are scikit-learn's copy of the Wisconsin data. The others are made up here.
"""

import csv
import io
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from .folder import Folder

Table = tuple[str, Sequence[str], Sequence[Sequence[object]]]


def _breast_cancer() -> Iterator[Table]:
    data = load_breast_cancer()
    rows = [
        [*x, data.target_names[y]] for x, y in zip(data.data.tolist(), data.target, strict=True)
    ]
    split = train_test_split(rows, test_size=0.3, stratify=data.target, random_state=0)
    for name, part in zip(("train", "test"), split, strict=True):
        yield f"breast_cancer.{name}.csv", [*data.feature_names, "diagnosis"], part


def _plant() -> Iterator[Table]:
    """A turbine's power, by temperature, vacuum, air pressure and humidity."""
    random = np.random.default_rng(0)
    x = random.uniform([2, 25, 995, 25], [36, 80, 1030, 100], (505, 4))
    heat, vacuum, _, humidity = x.T
    power = 470 - 28 * np.tanh((heat - 17) / 12) - 0.3 * vacuum - 0.004 * heat * humidity
    rows = np.c_[x, power + random.normal(0, 3, len(x))].round(2)
    header = ["AT", "V", "AP", "RH", "PE"]
    yield "plant.csv", header, rows[:400].tolist()
    yield "plant.test.csv", header, rows[400:500].tolist()
    yield "new.csv", header[:-1], rows[500:, :-1].tolist()


def _signal() -> Iterator[Table]:
    """A resonator behind an amplifier that saturates: `u` drives it, and `y` is its response."""
    random = np.random.default_rng(0)
    u = lfilter([0.5], [1, -0.7], random.normal(size=800))
    y = lfilter([0.4], [1, -1.2, 0.55], np.tanh(1.5 * u) + random.normal(0, 0.1, len(u)))
    rows = np.c_[u, y].round(3)
    yield "signal.csv", ["u", "y"], rows[:600].tolist()
    yield "signal.test.csv", ["u", "y"], rows[600:].tolist()


def write_tables(path: Path) -> None:
    with Folder(path).locked() as folder:
        for name, header, rows in *_breast_cancer(), *_plant(), *_signal():
            text = io.StringIO()
            csv.writer(text).writerows([header, *rows])
            folder.put(name, text.getvalue().encode())
        folder.commit()


if __name__ == "__main__":
    write_tables(Path(sys.argv[1]))
