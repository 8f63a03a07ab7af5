"""What the experiments share."""

from pathlib import Path

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.read.tables import read, read_like
from wavelut.model.scores import rmse

LAGS = 9


def load(folder: Path, name: str, **framing: int) -> tuple[Dataset, Dataset]:
    """The training and the test rows. The target is the last column."""
    path = folder / f"{name}.train.csv"
    header = path.read_text(encoding="utf-8").partition("\n")[0]
    data = read(path, header.split(",")[-1], **framing)
    return data, read_like(folder / f"{name}.test.csv", data)


def load_series(folder: Path, name: str) -> tuple[Dataset, Dataset]:
    return load(folder, name, lags=LAGS, horizon=1)


def nrmse(test: Dataset, predictions: Floats) -> float:
    return rmse(predictions - test.y) / float(test.y.std())
