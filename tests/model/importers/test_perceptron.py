from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from scipy.special import expit, softmax
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.importers import imitation
from wavelut.options import Options
from wavelut.pipeline.cores import quantize
from wavelut.pipeline.importing import import_perceptron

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
    training = import_perceptron(model, data, **matching)
    assert training.is_exact
    return training.best.network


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
    net = helper.make_graph(nodes, "net", [x], [y], tensors)
    return helper.make_model(net, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])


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
        ((node("MatMul", ["x", "w1"], ["y"]),), "no perceptron.*MatMul node.* Nor does it run"),
        ((node("Relu", ["nothing"], ["y"]),), "'nothing' is missing"),
        ((node("Div", ["x", "zero"], ["z"]), node("MatMul", ["z", "w"], ["y"])), "not finite"),
        ((node("MatMul", ["x", "wide"], ["y"]),), "has 10000 outputs"),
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


def dense(*middle, shape=("rows", 3), opset=20, **constants):
    """Two layers in single precision, with the nodes `middle` from `z` to `h` between them."""
    nodes = [FIRST, *middle, TWO_LAYERS[2]] if len(shape) == 2 else middle
    constants = {"w1": W1, "b1": B1, "w2": W2, "b2": B2} | constants
    arrays = {name: np.asarray(own) for name, own in constants.items()}
    arrays |= {name: own.astype("f") for name, own in arrays.items() if own.dtype.kind == "f"}
    tensors = [numpy_helper.from_array(own, name) for name, own in arrays.items()]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    net = helper.make_graph(nodes, "net", [x], [y], tensors)
    return helper.make_model(net, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])


def answers(model, x=UNIT):
    """ONNX Runtime's, for a row at a time unless the model takes two."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    shape = [own if isinstance(own, int) else 1 for own in session.get_inputs()[0].shape]
    batches = x.astype("f").reshape(-1, *shape)
    return np.vstack([session.run(None, {"x": own})[0].reshape(shape[0], -1) for own in batches])


PLAIN = "LeakyRelu Elu Selu Celu Gelu Mish Softplus Softsign HardSigmoid HardSwish Abs Sin"
EXPORTS = {name: dense(node(name, ["z"], ["h"])) for name in PLAIN.split()} | {
    "relu6": dense(node("Clip", ["z", "low", "high"], ["h"]), low=0.0, high=1.5),
    "prelu": dense(node("PRelu", ["z", "slopes"], ["h"]), slopes=[0.1, 0.2, -0.3, 0.0]),
    "silu": dense(node("Sigmoid", ["z"], ["s"]), node("Mul", ["z", "s"], ["h"])),
    "gelu by erf": dense(
        node("Div", ["z", "root"], ["t"]),
        node("Erf", ["t"], ["e"]),
        node("Add", ["e", "one"], ["f"]),
        node("Mul", ["z", "f"], ["g"]),
        node("Mul", ["g", "half"], ["h"]),
        root=2**0.5,
        one=1.0,
        half=0.5,
    ),
    "reshaped by its own shape": dense(
        node("Shape", ["z"], ["shape"]),
        node("Gather", ["shape", "first"], ["rows"]),
        node("Concat", ["rows", "rest"], ["cube"], axis=0),
        node("Reshape", ["z", "cube"], ["folded"]),
        node("Transpose", ["folded"], ["turned"], perm=[0, 2, 1]),
        node("Tanh", ["turned"], ["t"]),
        node("Flatten", ["t"], ["h"]),
        first=[0],
        rest=[2, 2],
    ),
    "a fixed batch": dense(
        node("Reshape", ["z", "flat"], ["r"]),
        node("Relu", ["r"], ["h"]),
        flat=[2, -1],
        shape=(2, 3),
    ),
    "convolutions": dense(
        node("Sub", ["x", "mean"], ["c"]),
        node("Conv", ["c", "k1", "b1"], ["z"]),
        node("Relu", ["z"], ["h"]),
        node("Conv", ["h", "k2", "b2"], ["o"]),
        node("Flatten", ["o"], ["y"]),
        shape=("rows", 1, 1, 3),
        mean=np.full((1, 1, 1, 3), 0.1),
        k1=W1.reshape(4, 1, 1, 3),
        k2=W2.reshape(2, 4, 1, 1),
    ),
}
EXPORTS |= {
    f"normalization and dropout in opset {opset}": dense(
        node("BatchNormalization", ["z", "gain", "b1", "b1", "gain"], ["n"], momentum=0.9),
        node("Relu", ["n"], ["r"]),
        node("Dropout", ["r"], ["h"]),
        gain=[0.5, 1, 1.5, 2],
        opset=opset,
    )
    for opset in (13, 20)
}


@pytest.mark.parametrize("name", EXPORTS)
def test_what_exporters_write_gives_onnx_runtime_s_values(tmp_path, name):
    expected = answers(EXPORTS[name])
    network = imported(saved(EXPORTS[name], tmp_path), regression(expected, UNIT))
    assert network.predict(UNIT) == pytest.approx(expected, abs=1e-4)
    assert network.depth == 2


def test_no_inner_signal_saturates_while_the_inputs_are_in_range():
    # The rows lie near a diagonal, and far from most corners.
    x = UNIT[:, :1] + 0.1 * UNIT
    mlp = MLPRegressor(hidden_layer_sizes=(8, 8, 8), solver="lbfgs", max_iter=60, random_state=0)
    mlp.fit(x, np.sin(x[:, 0]) + 10 * (x[:, 1] - x[:, 2]))
    network = imported(mlp, regression(mlp.predict(x), x))
    anywhere = np.random.default_rng(1).uniform(-3, 4, (2000, 3)).clip(0, 1)
    anywhere = x.min(axis=0) + np.ptp(x, axis=0) * anywhere
    assert network.predict(anywhere)[:, 0] == pytest.approx(mlp.predict(anywhere), abs=0.01)


def test_the_core_does_not_saturate_either(tmp_path):
    w1, w2 = [[1.0, 1, 0], [1, -1, 0]], [[1, 0.25]]
    model = dense(node("Relu", ["z"], ["h"]), w1=w1, b1=[0.0, 0], w2=w2, b2=[0.0])
    x = np.random.default_rng(0).random((400, 3))
    data = regression(answers(model, x), x).take(x[:, 0] + x[:, 1] < 1.2)
    core = quantize(import_perceptron(saved(model, tmp_path), data), data)
    assert core.program.predict([[0.9, 0.9, 0]], COLUMNS)[0, 0] == pytest.approx(1.8, abs=0.01)


@pytest.mark.parametrize("classes", [None, ["0", "1", "2"]])
def test_the_table_may_lack_a_class(tmp_path, classes):
    model = graph(node("MatMul", ["x", "w"], ["z"]), node("Softmax", ["z"], ["y"]), w=np.eye(3))
    rows = UNIT[UNIT.argmax(axis=1) != 1]
    data = classification(rows.argmax(axis=1), rows)
    core = quantize(import_perceptron(saved(model, tmp_path), data, classes=classes), data)
    assert core.point.network.classes == ("0", "1", "2")
    assert core.program.predict(np.eye(3), COLUMNS).argmax(axis=1).tolist() == [0, 1, 2]


@pytest.fixture
def few_lessons(monkeypatch):
    monkeypatch.setattr(imitation, "ROWS", 600)


@pytest.mark.parametrize("kind", ["trees", "trees in ONNX", "a classifier in ONNX"])
def test_any_other_model_is_imitated(tmp_path, few_lessons, kind):
    y, notes = np.abs(UNIT[:, 0]) + UNIT[:, 1], []
    if classifies := "classifier" in kind:
        model, data = SVC().fit(UNIT, np.where(y > 1, "hot", "cold")), classification(y > 1, UNIT)
        data = replace(data, classes=("cold", "hot"))
    else:
        model, data = GradientBoostingRegressor(random_state=0).fit(UNIT, y), regression(y, UNIT)
    given = saved(to_onnx(model, UNIT[:1].astype("f")), tmp_path) if "ONNX" in kind else model
    training = import_perceptron(given, data, note=notes.append)
    found = quantize(training, data).program.predict(data)
    assert "not taken over weight by weight" in notes[-2] and "600 made-up rows" in notes[-1]
    if classifies:
        assert np.mean(np.array(data.classes)[found.argmax(axis=1)] == model.predict(UNIT)) > 0.95
    else:
        assert np.std(found[:, 0] - model.predict(UNIT)) < 0.15 * np.std(y)


def test_a_budget_too_small_for_the_weights_gets_a_smaller_network(few_lessons):
    y = np.tanh(UNIT[:, 0]) + 0.5 * UNIT[:, 1] + RANDOM.normal(0, 0.05, len(UNIT))
    mlp = MLPRegressor(hidden_layer_sizes=(32, 16), solver="lbfgs", max_iter=30, random_state=0)
    data = regression(y, UNIT)
    core = quantize(import_perceptron(mlp.fit(UNIT, y), data), data, Options(max_luts=80))
    assert core.luts <= 80 and core.check_rows.max() < len(data)
    assert np.std(core.program.predict(data)[:, 0] - mlp.predict(UNIT)) < 0.1 * np.std(y)


def test_made_up_rows_keep_correlations_signs_and_levels():
    x = np.c_[UNIT[:, 0], UNIT[:, 0] + 0.1 * UNIT[:, 1], np.exp(UNIT[:, 2]), UNIT[:, 1] > 0]
    rows = imitation.rows_like(x, 2000)
    assert np.corrcoef(rows.T)[0, 1] > 0.97 and rows[:, 2].min() >= 0
    assert set(rows[:, 3]) == {0, 1} and len(np.unique(rows[:, 0])) == 2000
