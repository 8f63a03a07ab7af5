import numpy as np
import onnx
import pytest
from command_line import report_of, write_table
from skl2onnx import to_onnx
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeRegressor

from wavelut.model.importers import imitation

X = np.random.default_rng(0).uniform(-1, 1, (150, 2))
Y = X[:, 0] ** 2 + X[:, 1]


@pytest.fixture
def imported(wavelut, tmp_path, monkeypatch):
    def run(model):
        monkeypatch.setattr(imitation, "ROWS", 400)
        onnx.save(to_onnx(model.fit(X, Y), X[:1].astype("f")), tmp_path / "model.onnx")
        table = write_table(tmp_path / "t.csv", {"a": X[:, 0], "b": X[:, 1], "y": Y})
        out = tmp_path / "out"
        return out, wavelut(
            "import", tmp_path / "model.onnx", table, "--target", "y", "-o", out
        ).out

    return run


def test_a_tree_is_imitated_and_scored_on_the_given_rows(wavelut, imported):
    out, summary = imported(DecisionTreeRegressor(max_depth=6, random_state=0))
    assert "operator TreeEnsembleRegressor" in " ".join(summary.split())
    wavelut("quantize", out)
    report = report_of(out)
    assert (report["scored"]["on"], report["scored"]["rows"]) == ("given", 150)
    assert report["fixed"]["rmse"] < 0.2 * Y.std()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_later_budget_gets_a_smaller_network_that_verifies(wavelut, imported):
    out, _ = imported(MLPRegressor(hidden_layer_sizes=(32, 8), solver="lbfgs", random_state=0))
    assert "differs from the model" in wavelut("quantize", out, "--max-luts", "100").out
    assert report_of(out)["fixed"]["rmse"] < 0.1 * Y.std()
    wavelut("generate", out)
    wavelut("verify", out, "--stage", "rtl", "--sim", "icarus")
    assert "differs from the model" not in wavelut("quantize", out).out
