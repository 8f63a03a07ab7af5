"""An ONNX graph of dense layers as a Perceptron.

The graph is followed for a single row. What a linear operator does is found by trying it on unit
vectors, and elementwise ones are composed, so neither needs code of its own: onnx's reference
implementation knows them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from .activations import Activation
from .onnx_file import FLOATS, GraphInputs, labels_in, load
from .perceptron import MAX_WEIGHTS, NotExact, Perceptron

# Linear in all operands together, and linear in any one of them.
_LINEAR = {"Add", "Sub", "Sum", "Mean", "Neg", "Concat", "FeatureVectorizer"}
_BILINEAR = {"Mul", "MatMul", "Gemm"}
_LINEAR_IN_FIRST = {"Div", "Conv", "BatchNormalization", "Scaler", "LinearRegressor", "Slice"}
_LINEAR_IN_FIRST |= {"Gather", "ArrayFeatureExtractor", "Transpose", "ReduceSum", "ReduceMean"}
_LINEAR_IN_FIRST |= {"AveragePool", "GlobalAveragePool", "Pad"}
_RESHAPING = {"Reshape", "Flatten", "Squeeze", "Unsqueeze"}
_ELEMENTWISE = {"Relu", "LeakyRelu", "PRelu", "ThresholdedRelu", "Elu", "Selu", "Celu", "Gelu"}
_ELEMENTWISE |= {"Sigmoid", "HardSigmoid", "HardSwish", "Swish", "Mish", "Softplus", "Softsign"}
_ELEMENTWISE |= {"Tanh", "Atan", "Asinh", "Erf", "Sin", "Cos", "Exp", "Log", "Sqrt", "Reciprocal"}
_ELEMENTWISE |= {"Abs", "Neg", "Sign", "Clip", "Shrink", "Min", "Max", "Pow", "Where", "Not"}
_ELEMENTWISE |= {"Add", "Sub", "Mul", "Div", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}
_CLOSING = {"Softmax", "LogSoftmax", "ArgMax", "ZipMap"}
_PASSING = {"Identity", "Dropout", "Cast", "CastLike"}
_OPERATORS = _LINEAR | _BILINEAR | _LINEAR_IN_FIRST | _RESHAPING | _ELEMENTWISE | _CLOSING
_OPERATORS |= _PASSING | {"Constant", "Shape"}

Operator = Callable[[list[Any]], Any]


@dataclass(frozen=True)
class _Tensor:
    """A tensor of the graph, as the perceptron that computes its elements.

    It is also the elementwise `curve` of the perceptron `base`. So the two operands of `x * Erf(x)`
    are known to be functions of the same sums. Arithmetic needs the kind `rows`.
    """

    net: Perceptron
    shape: tuple[int, ...]
    base: Perceptron
    curve: Activation = lambda sums: sums
    kind: Literal["rows", "probabilities", "index", "label"] = "rows"

    @classmethod
    def of(cls, net: Perceptron, shape: tuple[int, ...]) -> "_Tensor":
        return cls(net, shape, net)


def read_onnx(path: Path) -> Perceptron:
    model = load(path)
    graph, inputs = model.graph, GraphInputs(model.graph)
    for node in graph.node:
        if node.op_type not in _OPERATORS or node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
            raise NotExact(f"it has the operator {node.op_type}")
    opsets = {"": 13, "ai.onnx.ml": 1} | {own.domain: own.version for own in model.opset_import}
    place = "a tensor"
    try:
        known = {own.name: _precise(numpy_helper.to_array(own)) for own in graph.initializer}
        blocks = inputs.split(np.eye(sum(inputs.widths)))
        for given, shape, block in zip(inputs.given, inputs.shapes, blocks, strict=True):
            net = Perceptron((), block, np.zeros(block.shape[1]), names=inputs.names)
            known[given.name] = _Tensor.of(net, shape)
        with np.errstate(all="ignore"):
            for node in graph.node:
                place = f"the {node.op_type} node {node.name!r}"
                operands: list[Any] = [known[name] if name else None for name in node.input]
                if node.op_type == "Reshape" and inputs.batch > 1 and len(operands[1]):
                    first, *others = operands[1]
                    operands[1] = np.array([1 if first == inputs.batch else first, *others])
                known[node.output[0]] = _apply(node, _operator(node, opsets), operands)
            place = "its outputs"
            return _result([known[output.name] for output in graph.output])
    except (ValueError, TypeError, LookupError, RuntimeError, AssertionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise NotExact(f"of {place}: {cause}") from None


def _precise(values: Any) -> Any:
    values = np.asarray(values)
    return values.astype(np.float64) if values.dtype.kind == "f" else values


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}


def _operator(node: onnx.NodeProto, opsets: dict[str, int]) -> Operator:
    """The node as a function of arrays."""

    def normalized(operands: list[Any]) -> Any:
        x, *channels = operands
        scale, bias, mean, variance = (own.reshape(-1, *[1] * (x.ndim - 2)) for own in channels)
        return (x - mean) * scale / np.sqrt(
            variance + _attributes(node).get("epsilon", 1e-5)
        ) + bias

    # The reference learns a normalization's statistics anew, and broadcasts slopes its own way.
    if node.op_type == "BatchNormalization":
        return normalized
    if node.op_type == "PRelu":
        return lambda operands: np.where(operands[0] < 0, operands[0] * operands[1], operands[0])
    if node.op_type in _CLOSING:
        return lambda operands: None
    evaluator = ReferenceEvaluator(
        helper.make_graph([node], "node", [], [onnx.ValueInfoProto(name=node.output[0])]), opsets
    )

    def evaluate(operands: list[Any]) -> Any:
        (result,) = evaluator.run(None, dict(zip(node.input, operands, strict=True)))
        return _precise(result)

    return evaluate


def _apply(node: onnx.NodeProto, operator: Operator, operands: list[Any]) -> Any:
    name, tensors = node.op_type, [own for own in operands if isinstance(own, _Tensor)]
    zeros = [np.zeros(own.shape) if isinstance(own, _Tensor) else own for own in operands]
    if name == "Shape" or not tensors or (name == "CastLike" and operands[0] is not tensors[0]):
        return operator(zeros)
    first = tensors[0]
    if name in _CLOSING or (name == "ArrayFeatureExtractor" and first.kind == "index"):
        return _close(node, first, operands[0])
    if name in _PASSING or first.kind in ("index", "label"):
        if name not in _PASSING | _RESHAPING:
            raise ValueError("it computes with the index of a class")
        if name == "Cast" and first.kind == "rows" and _attributes(node)["to"] not in FLOATS:
            raise ValueError("it rounds values to a type other than float or double")
        return first
    if name in _RESHAPING:
        return replace(first, shape=operator(zeros).shape)
    if any(tensor.kind != "rows" for tensor in tensors):
        raise ValueError("it follows a Softmax, which must close the network")
    is_linear = name in _LINEAR and all(own.net.layers is first.net.layers for own in tensors)
    is_linear |= len(tensors) == 1 and name in _BILINEAR
    is_linear |= len(tensors) == 1 and name in _LINEAR_IN_FIRST and operands[0] is first
    shape = operator(zeros).shape
    is_curve = name in _ELEMENTWISE and all(own.base is first.base for own in tensors)
    is_curve &= all(np.prod(shape) == own.net.width for own in tensors)
    if not is_curve:
        if not is_linear:
            raise ValueError("it joins two branches, and a perceptron is a single chain of layers")
        return _Tensor.of(_linear(operator, operands, zeros), shape)
    curve = _composed(operator, operands)
    if is_linear:
        return _Tensor(_linear(operator, operands, zeros), shape, first.base, curve)
    if len(tensors) == 1 and first.net.layers is first.base.layers:
        # Scaling belongs to the sums, so that the activation stays a plain one.
        plain = [_Tensor.of(first.net, first.shape) if own is first else own for own in operands]
        return _Tensor(first.net.activated(_composed(operator, plain)), shape, first.base, curve)
    return _Tensor(first.base.activated(curve), shape, first.base, curve)


def _linear(operator: Operator, operands: list[Any], zeros: list[Any]) -> Perceptron:
    origin = operator(zeros).ravel()
    parts = []
    for at, tensor in enumerate(operands):
        if isinstance(tensor, _Tensor):
            if tensor.net.width * len(origin) > 100 * MAX_WEIGHTS:
                raise ValueError("it is too large")
            units = np.eye(tensor.net.width).reshape(-1, *tensor.shape)
            tried = [operator([*zeros[:at], unit, *zeros[at + 1 :]]).ravel() for unit in units]
            parts.append((tensor.net, np.array(tried) - origin))
    weights = np.sum([net.weights @ matrix for net, matrix in parts], axis=0)
    bias = sum(net.bias @ matrix for net, matrix in parts) + origin
    return replace(parts[0][0], weights=weights, bias=bias)


def _composed(operator: Operator, operands: list[Any]) -> Activation:
    def curve(sums: Any) -> Any:
        values = [
            own.curve(sums).reshape(len(sums), *own.shape) if isinstance(own, _Tensor) else own
            for own in operands
        ]
        return operator(values).reshape(sums.shape)

    return curve


def _close(node: onnx.NodeProto, tensor: _Tensor, first: Any) -> _Tensor:
    net, name, attributes = tensor.net, node.op_type, _attributes(node)
    if name == "ArrayFeatureExtractor":
        net = replace(net, labels=labels_in(first.ravel().tolist()))
        return replace(tensor, net=net, kind="label")
    axis = attributes.get("axis", 0 if name == "ArgMax" else -1)
    if tensor.kind not in ("rows", "probabilities") or not 1 < net.width == tensor.shape[axis]:
        raise ValueError("it must compare the class scores of each row")
    net = net if net.classifies else net.logits()
    if name == "ZipMap":
        (labels,) = attributes.values()
        net = replace(net, labels=labels_in(labels))
    return replace(tensor, net=net, kind="index" if name == "ArgMax" else "probabilities")


def _result(outputs: list[Any]) -> Perceptron:
    """The one network behind all outputs: a label and its probabilities, or several targets."""
    if not all(isinstance(output, _Tensor) for output in outputs):
        raise ValueError("one does not depend on the inputs")
    nets = [output.net for output in outputs]
    if classifies := any(net.classifies for net in nets):
        nets = [net if net.classifies else net.logits() for net in nets]
    chosen = max(nets, key=lambda net: len(net.labels))
    for net in nets:
        same_layers = list(map(id, net.layers)) == list(map(id, chosen.layers))
        if not same_layers or (classifies and not np.array_equal(net.weights, chosen.weights)):
            raise ValueError("they come from different branches")
    if classifies:
        return chosen
    weights, bias = np.hstack([net.weights for net in nets]), np.hstack([net.bias for net in nets])
    return replace(chosen, weights=weights, bias=bias)
