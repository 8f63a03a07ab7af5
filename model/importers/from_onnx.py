"""An ONNX graph of dense layers as a Perceptron. Nothing in the file is ever run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, external_data_helper, helper, numpy_helper

from wavelut.model.arrays import Floats
from wavelut.model.errors import WavelutError
from wavelut.model.read.layout import MAX_COLUMNS

from .perceptron import Perceptron

MAX_BYTES = 16_000_000
MAX_NODES = 2000
_ACTIVATIONS = {"Sigmoid": "sigmoid", "Tanh": "tanh", "Relu": "relu"}
_JOINS = ("Concat", "FeatureVectorizer")
_ARITHMETIC = ("Gemm", "MatMul", "Add", "Sub", "Mul", "Div", "Scaler", *_JOINS, *_ACTIVATIONS)
_CLOSING = ("Softmax", "LogSoftmax", "ArgMax", "ArrayFeatureExtractor", "ZipMap")
_PLUMBING = ("Constant", "Identity", "Cast", "Flatten", "Reshape")
OPERATORS = _ARITHMETIC + _CLOSING + _PLUMBING
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)


@dataclass(frozen=True)
class _Tensor:
    """A tensor of the graph, as the perceptron that computes it. Arithmetic needs kind `rows`."""

    net: Perceptron
    kind: Literal["rows", "reshaped", "probabilities", "index", "label"] = "rows"


def read_onnx(path: Path) -> Perceptron:
    if not path.is_file():
        raise WavelutError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    _check_bytes(path)
    try:
        graph = onnx.load_model_from_string(path.read_bytes()).graph
    except DecodeError:
        graph = None
    if not graph or not graph.output:
        raise WavelutError(f"{path} is not an ONNX model")
    if len(graph.node) > MAX_NODES:
        raise WavelutError(f"{path} has {len(graph.node):,} nodes; the limit is {MAX_NODES:,}")
    for node in graph.node:
        if node.op_type not in OPERATORS or node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
            raise WavelutError(
                f"{path} has the operator {node.op_type!r}, which cannot be imported; "
                f"those that can are {', '.join(OPERATORS)}"
            )
    place = "a tensor"
    try:
        with np.errstate(all="ignore"):
            known = {tensor.name: _array(tensor, path) for tensor in graph.initializer}
            known |= _inputs([given for given in graph.input if given.name not in known])
            for node in graph.node:
                place = f"the {node.op_type} node {node.name!r}"
                operands = [known[name] for name in node.input if name]
                known[node.output[0]] = _apply(node.op_type, operands, _attributes(node, path))
            place = "its outputs"
            return _result([known[output.name] for output in graph.output])
    except (ValueError, TypeError, LookupError, onnx.checker.ValidationError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise WavelutError(f"{path}: cannot import {place}: {cause}") from None


def _check_bytes(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise WavelutError(f"{path} is too large: the limit is {MAX_BYTES:,} bytes")


def _array(tensor: TensorProto, model: Path) -> Any:
    if external_data_helper.uses_external_data(tensor):
        name = {entry.key: entry.value for entry in tensor.external_data}["location"]
        path = model.parent / name
        if name != path.name or path.is_symlink() or not path.is_file():
            raise WavelutError(
                f"{model} keeps weights in {name!r}, which is not a plain file beside it"
            )
        _check_bytes(path)
        external_data_helper.load_external_data_for_tensor(tensor, str(model.parent))
    return numpy_helper.to_array(tensor)


def _attributes(node: onnx.NodeProto, model: Path) -> dict[str, Any]:
    found = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
    return {k: _array(v, model) if isinstance(v, TensorProto) else v for k, v in found.items()}


def _inputs(inputs: list[onnx.ValueInfoProto]) -> dict[str, Any]:
    """Each of the graph's inputs, as some of the perceptron's."""
    widths = []
    for given in inputs:
        shape = [dimension.dim_value for dimension in given.type.tensor_type.shape.dim]
        if len(shape) not in (1, 2) or shape[-1] < 1:
            raise WavelutError(f"input {given.name!r} must be rows of a fixed number of values")
        widths.append(shape[-1])
    if not 0 < sum(widths) <= MAX_COLUMNS:
        raise WavelutError(f"the network has {sum(widths):,} inputs; the limit is {MAX_COLUMNS:,}")
    names = tuple(given.name for given in inputs) if max(widths) == 1 else ()
    blocks = np.hsplit(np.eye(sum(widths)), np.cumsum(widths[:-1], dtype=int))
    return {
        given.name: _Tensor(Perceptron((), block, np.zeros(block.shape[1]), names=names))
        for given, block in zip(inputs, blocks, strict=True)
    }


def _apply(operator: str, operands: list[Any], attributes: dict[str, Any]) -> Any:
    if operator == "Constant":
        (value,) = attributes.values()
        return np.asarray(value)
    if operator == "Identity":
        return operands[0]
    tensors = [operand for operand in operands if isinstance(operand, _Tensor)]
    if not tensors:
        raise ValueError("it computes with constants alone; fold them when exporting")
    if operator in _PLUMBING:
        return _pass_on(operator, tensors[0], operands[1:], attributes)
    if operator in _CLOSING:
        return _close(operator, tensors[0], operands[0], attributes)
    if any(tensor.kind != "rows" for tensor in tensors):
        raise ValueError("it follows a Softmax, ArgMax or Reshape, which must close the network")
    if operator in _JOINS:
        return _Tensor(_concatenate(tensors, len(operands), attributes.get("axis", 1)))
    if len(tensors) > 1:
        raise ValueError("it joins two branches, and a perceptron is a single chain of layers")
    if tensors[0] is not operands[0] and operator not in ("Add", "Mul", "Sub"):
        raise ValueError("its first operand must be the rows")
    constants = [np.asarray(c, np.float64) for c in operands if not isinstance(c, _Tensor)]
    net = tensors[0].net
    if operator == "Sub" and tensors[0] is not operands[0]:
        operator, net = "Add", net.scaled(-1.0)
    return _Tensor(_compute(operator, net, constants, attributes))


def _compute(
    operator: str, net: Perceptron, constants: Sequence[Floats], attributes: dict[str, Any]
) -> Perceptron:
    def row(values: Any) -> Floats:
        return np.broadcast_to(np.asarray(values, np.float64), (1, net.width))[0]

    match operator:
        case "Add":
            return net.scaled(offset=row(constants[0]))
        case "Sub":
            return net.scaled(offset=-row(constants[0]))
        case "Mul":
            return net.scaled(row(constants[0]))
        case "Div":
            return net.scaled(1 / row(constants[0]))
        case "Scaler":
            centred = net.scaled(offset=-row(attributes.get("offset", 0)))
            return centred.scaled(row(attributes.get("scale", 1)))
        case "MatMul" | "Gemm":
            weights = constants[0].T if attributes.get("transB") else constants[0]
            if attributes.get("transA") or weights.ndim != 2 or len(weights) != net.width:
                raise ValueError(f"its weights do not take rows of {net.width} values")
            net = net.dense(attributes.get("alpha", 1) * weights)
            bias = attributes.get("beta", 1) * constants[1] if constants[1:] else 0
            return net.scaled(offset=row(bias))
    return net.activated(_ACTIVATIONS[operator])


def _concatenate(tensors: list[_Tensor], operands: int, axis: int) -> Perceptron:
    """Input columns side by side, or a probability beside its complement."""
    nets = [tensor.net for tensor in tensors]
    forked = any(net.layers is not nets[0].layers for net in nets)
    if forked or len(nets) < operands or axis not in (1, -1):
        raise ValueError("it joins two branches, and a perceptron is a single chain of layers")
    if sum(net.width for net in nets) > MAX_COLUMNS:
        raise ValueError(f"it joins more than {MAX_COLUMNS:,} values")
    weights, bias = np.hstack([net.weights for net in nets]), np.hstack([net.bias for net in nets])
    return replace(nets[0], weights=weights, bias=bias)


def _pass_on(
    operator: str, tensor: _Tensor, constants: list[Any], attributes: dict[str, Any]
) -> _Tensor:
    if tensor.kind in ("index", "label"):
        return tensor
    if operator == "Cast":
        if attributes["to"] not in _FLOATS:
            raise ValueError("it rounds values to a type other than float or double")
        return tensor
    if operator == "Flatten":
        keeps_rows = attributes.get("axis", 1) in (1, -1)
    else:
        shape = constants[0].tolist()
        keeps_rows = len(shape) == 2 and (shape[1] == tensor.net.width or shape == [0, -1])
    return tensor if keeps_rows else replace(tensor, kind="reshaped")


def _close(operator: str, tensor: _Tensor, first: Any, attributes: dict[str, Any]) -> _Tensor:
    net = tensor.net
    if operator == "ArrayFeatureExtractor":
        if tensor.kind != "index" or first is tensor:
            raise ValueError("it is understood only where it names the class that ArgMax chose")
        return _Tensor(replace(net, labels=tuple(map(str, first.ravel().tolist()))), "label")
    axis = attributes.get("axis", 0 if operator == "ArgMax" else 1)
    if tensor.kind not in ("rows", "probabilities") or axis not in (1, -1) or net.width < 2:
        raise ValueError("it must compare the class scores of each row, along axis 1")
    net = net if net.classifies else net.logits()
    if operator == "ZipMap":
        (labels,) = attributes.values()
        text = (label.decode() if isinstance(label, bytes) else str(label) for label in labels)
        net = replace(net, labels=tuple(text))
    return _Tensor(net, "index" if operator == "ArgMax" else "probabilities")


def _result(outputs: list[Any]) -> Perceptron:
    """The one network behind all outputs, such as a label and its probabilities."""
    if not all(isinstance(output, _Tensor) for output in outputs):
        raise ValueError("one does not depend on the inputs")
    nets = [output.net for output in outputs]
    if any(net.classifies for net in nets):
        nets = [net if net.classifies else net.logits() for net in nets]
    chosen = max(nets, key=lambda net: len(net.labels))
    for net in nets:
        same_layers = list(map(id, net.layers)) == list(map(id, chosen.layers))
        if not (same_layers and np.array_equal(net.weights, chosen.weights, equal_nan=True)):
            raise ValueError("they come from different branches; join them into one layer")
    return chosen
