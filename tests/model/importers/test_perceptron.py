from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from scipy.special import expit, softmax
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline

from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.importers.perceptron import to_network
from wavelut.pipeline.methods import load_perceptron

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
node = helper.make_node
RANDOM = np.random.default_rng(0)
UNIT = RANDOM.normal(size=(200, 3))
X = UNIT * [0.1, 30, 2] + [5, -400, 0]
COLUMNS = ("a", "b", "c")
W1, B1, W2, B2 = (RANDOM.normal(size=shape) for shape in ((4, 3), 4, (2, 4), 2))


def regression(y, x=X):
    y = np.reshape(y, (len(x), -1))
    return Dataset(COLUMNS, ("y", "z")[: y.shape[1]], x, y)


def classification(labels, x=X):
    classes, indices = np.unique(labels, return_inverse=True)
    return Dataset(COLUMNS, ("y",), x, np.c_[indices].astype(float), tuple(map(str, classes)))


def imported(model, data, **matching):
    return to_network(load_perceptron(model), data, note=print, **matching)


def fitted(kind, y, activation="relu", scaler=preprocessing.StandardScaler):
    mlp = kind(
        hidden_layer_sizes=(5, 3),
        activation=activation,
        solver="lbfgs",
        max_iter=60,
        random_state=1,
    )
    return make_pipeline(scaler(), mlp).fit(X, y)


def saved(model, folder, **how):
    onnx.save(model, folder / "model.onnx", **how)
    return folder / "model.onnx"


def graph(*nodes, **constants):
    """A model from `x` to `y`."""
    constants = {"w1": W1, "b1": B1, "w2": W2, "b2": B2} | constants
    x = helper.make_tensor_value_info("x", TensorProto.DOUBLE, ["rows", 3])
    y = helper.make_tensor_value_info("y", TensorProto.DOUBLE, None)
    tensors = [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    return helper.make_model(helper.make_graph(nodes, "net", [x], [y], tensors))


FIRST = node("Gemm", ["x", "w1", "b1"], ["z"], transB=1)
HIDDEN = FIRST, node("Tanh", ["z"], ["h"])
TWO_LAYERS = *HIDDEN, node("Gemm", ["h", "w2", "b2"], ["y"], transB=1)
OUTPUTS = np.tanh(UNIT @ W1.T + B1) @ W2.T + B2


@pytest.mark.parametrize(
    ("activation", "scaler", "targets"),
    [
        ("relu", preprocessing.StandardScaler, 1),
        ("logistic", preprocessing.MinMaxScaler, 2),
        ("tanh", preprocessing.RobustScaler, 1),
        ("identity", preprocessing.MaxAbsScaler, 1),
    ],
)
def test_a_regressor_gives_scikit_learn_s_values(tmp_path, activation, scaler, targets):
    y = (UNIT[:, 1:] + np.sin(UNIT[:, :2]))[:, -targets:].squeeze()
    model = fitted(MLPRegressor, y, activation, scaler)
    expected = model.predict(X).reshape(len(X), -1)
    assert imported(model, regression(y)).predict(X) == pytest.approx(expected, abs=1e-9)
    path = saved(to_onnx(model, X[:1].astype(np.float32)), tmp_path)
    assert imported(path, regression(y)).predict(X) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("labels", [("no", "yes"), (3, 10), ("x", "y", "z"), (0, 1, 2)])
@pytest.mark.parametrize("zipmap", [True, False])
def test_a_classifier_gives_scikit_learn_s_probabilities(tmp_path, labels, zipmap):
    y = np.array(labels)[UNIT[:, : len(labels)].argmax(axis=1)]
    model = fitted(MLPClassifier, y, "tanh")
    path = saved(to_onnx(model, X[:1].astype(np.float32), options={"zipmap": zipmap}), tmp_path)
    for source in model, path:
        logits = imported(source, classification(y)).predict(X)
        assert softmax(logits, axis=1) == pytest.approx(model.predict_proba(X), abs=1e-3)


def test_inputs_and_classes_are_matched_by_name(tmp_path):
    y = np.array(["x", "y", "z"])[UNIT.argmax(axis=1)]
    model = fitted(MLPClassifier, y, "tanh")
    data = classification(y)
    data = replace(data, inputs=COLUMNS[::-1], x=X[:, ::-1], y=2 - data.y, classes=("z", "y", "x"))
    expected = model.predict(X).tolist()

    def predicted(source, **matching):
        best = imported(source, data, **matching).predict(data.x).argmax(axis=1)
        return [data.classes[index] for index in best]

    assert predicted(model, inputs=COLUMNS) == expected
    assert predicted(model) != expected
    model.steps[0][1].feature_names_in_ = np.array(COLUMNS, object)
    assert predicted(model) == expected
    columns = [(name, FloatTensorType([None, 1])) for name in COLUMNS]
    assert predicted(saved(to_onnx(model, initial_types=columns), tmp_path)) == expected


def test_numbered_classes_are_the_sorted_labels_unless_told_otherwise():
    model = fitted(MLPClassifier, (UNIT[:, 0] > 0).astype(int))
    data = classification(np.where(UNIT[:, 0] > 0, "benign", "malignant"))
    with pytest.raises(WavelutError, match=r"no better than a constant.*--classes"):
        imported(model, data)
    logits = imported(model, data, classes=["malignant", "benign"]).predict(X)
    assert np.array_equal(logits.argmax(axis=1), 1 - model.predict(X))


def test_gemm_layers_with_a_scaler_of_arithmetic_and_a_closing_sigmoid(tmp_path):
    model = graph(
        node("Constant", [], ["mean"], value=numpy_helper.from_array(np.array([[5, -400, 0.0]]))),
        node("Sub", ["x", "mean"], ["centred"]),
        node("Div", ["centred", "spread"], ["unit"]),
        node("Flatten", ["unit"], ["flat"]),
        node("Gemm", ["flat", "w1", "b1"], ["z"], transB=1, alpha=2.0, beta=0.5),
        node("Relu", ["z"], ["h"]),
        node("Gemm", ["h", "w2"], ["logit"]),
        node("Sigmoid", ["logit"], ["y"]),
        spread=[0.1, 30, 2],
        w2=W2.T[:, :1],
    )
    path = saved(model, tmp_path)
    logit = np.maximum(2 * UNIT @ W1.T + B1 / 2, 0) @ W2.T[:, :1]
    assert imported(path, regression(expit(logit))).predict(X) == pytest.approx(expit(logit))
    logits = imported(path, classification(logit[:, 0] > 0)).predict(X)
    assert np.diff(logits) == pytest.approx(logit)


def test_a_network_without_its_scaler_is_refused():
    y = UNIT.sum(axis=1)
    with pytest.raises(WavelutError, match=r"no better than a constant.*scaling"):
        imported(fitted(MLPRegressor, y)[-1], regression(y))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ((FIRST, node("LeakyRelu", ["z"], ["y"])), "operator 'LeakyRelu'"),
        ((*HIDDEN, node("Add", ["z", "h"], ["y"])), "Add node '': it joins two branches"),
        ((FIRST, node("Softmax", ["z"], ["h"]), TWO_LAYERS[2]), "Gemm .* follows a Softmax"),
        ((FIRST, node("ArgMax", ["z"], ["y"])), "ArgMax .* along axis 1"),
        ((FIRST, node("Cast", ["z"], ["y"], to=TensorProto.INT32)), "Cast .* rounds values"),
        ((FIRST, node("Div", ["b1", "z"], ["y"])), "Div .* first operand"),
        ((node("MatMul", ["x", "w1"], ["y"]),), "do not take rows of 3 values"),
        ((node("Relu", ["nothing"], ["y"]),), "'nothing' is missing"),
        ((node("Div", ["x", "zero"], ["z"]), node("MatMul", ["z", "w"], ["y"])), "not finite"),
        ((node("MatMul", ["x", "wide"], ["y"]),), "too large"),
        ((FIRST, node("Softmax", ["z"], ["y"])), "is a classifier: add --task classification"),
        ((FIRST, node("Relu", ["z"], ["y"])), "has 4 outputs, and the targets are 'y', 'z'"),
    ],
)
def test_other_graphs_are_refused(tmp_path, nodes, message):
    model = graph(*nodes, zero=0.0, w=np.ones((3, 2)), wide=np.ones((3, 10_000)))
    with pytest.raises(WavelutError, match=message):
        imported(saved(model, tmp_path), regression(OUTPUTS, UNIT))


def test_other_models_and_columns_are_refused(tmp_path):
    data = regression(UNIT[:, 0])
    (text := tmp_path / "table.csv").write_text("a,b\n1,2\n")
    for model, message in [
        (text, "is not an ONNX model"),
        (tmp_path / "absent.onnx", "does not exist"),
        (MLPRegressor(), "MLPRegressor is not fitted"),
        (PCA(), "cannot import PCA"),
        (fitted(MLPRegressor, UNIT[:, 0], scaler=PCA), "cannot import the step PCA"),
        (fitted(MLPClassifier, UNIT > 0), "several labels per row"),
    ]:
        with pytest.raises(WavelutError, match=message):
            imported(model, data)
    model = fitted(MLPRegressor, UNIT[:, 0])
    with pytest.raises(WavelutError, match="has 3 inputs, but there are 2 columns"):
        imported(model, data, inputs=["a", "b", "a"])
    with pytest.raises(WavelutError, match="no input 'd'"):
        imported(model, data, inputs=["a", "b", "d"])


def test_external_weights_are_read_only_from_beside_the_model(tmp_path):
    (folder := tmp_path / "my dir" / "é").mkdir(parents=True)
    external = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    path, data = saved(graph(*TWO_LAYERS), folder, **external), regression(OUTPUTS, UNIT)
    assert imported(path, data).predict(UNIT) == pytest.approx(OUTPUTS)
    outside = (folder / "weights").rename(folder.parent / "weights")
    (folder / "weights").symlink_to(outside)
    for location in "weights", "../weights", str(outside):
        model = onnx.load(path, load_external_data=False)
        for tensor in model.graph.initializer:
            next(e for e in tensor.external_data if e.key == "location").value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(WavelutError, match="not a plain file beside it"):
            imported(path, data)
