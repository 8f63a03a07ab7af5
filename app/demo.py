"""`python -m wavelut.demo FOLDER` writes scikit-learn's breast-cancer data as two tables."""

import csv
import io
import sys
from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from .folder import Folder


def write_tables(path: Path) -> None:
    data = load_breast_cancer()
    rows = [
        [*x, data.target_names[y]] for x, y in zip(data.data.tolist(), data.target, strict=True)
    ]
    split = train_test_split(rows, test_size=0.3, stratify=data.target, random_state=0)
    with Folder(path).locked() as folder:
        for name, part in zip(("train", "test"), split, strict=True):
            text = io.StringIO()
            csv.writer(text).writerows([[*data.feature_names, "diagnosis"], *part])
            folder.put(f"breast_cancer.{name}.csv", text.getvalue().encode())
        folder.commit()


if __name__ == "__main__":
    write_tables(Path(sys.argv[1]))
