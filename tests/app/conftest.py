import shutil

import numpy as np
import pytest
from command_line import Result, write_table

from wavelut.cli import main


@pytest.fixture
def wavelut(capsys):
    """Runs a command in this process, and checks its exit status."""

    def call(*arguments, status=0):
        capsys.readouterr()
        try:
            found = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            found = stop.code
        result = Result(*capsys.readouterr())
        assert found == status, result
        return result

    return call


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    """plant.csv and test.csv for regression, and kinds.csv with three classes."""
    folder = tmp_path_factory.mktemp("tables")
    random = np.random.default_rng(0)
    for name, rows in ("plant", 300), ("test", 60):
        x = random.uniform(-2, 2, (rows, 2)).round(3)
        y = x[:, 0] ** 2 + x[:, 1] + random.normal(0, 0.3, rows)
        write_table(
            folder / f"{name}.csv", {"T (°C)": x[:, 0], "b": x[:, 1], "c": [1] * rows, "y": y}
        )
    x = random.uniform(0, 3, 150).round(2)
    labels = np.array(["=1+1", "-1", "a, b"])[
        (x + random.normal(0, 0.2, 150)).clip(0, 2).astype(int)
    ]
    write_table(folder / "kinds.csv", {"x": x, "kind": labels})
    return folder


@pytest.fixture(scope="session")
def generated(tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated") / "run"
    arguments = [tables / "plant.csv", "--target", "y", "--test", tables / "test.csv", "-o", folder]
    assert main(["run", *map(str, arguments), "--until", "generate"]) == 0
    return folder


@pytest.fixture
def folder(generated, tmp_path):
    """A copy of a run of plant.csv up to `generate`, under an awkward name."""
    return shutil.copytree(generated, tmp_path / "my dir" / "é")
