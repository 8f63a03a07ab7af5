"""An ONNX file as a graph with its weights, and as a model that ONNX Runtime answers for."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, external_data_helper, helper

from wavelut.model.arrays import Floats
from wavelut.model.errors import WavelutError
from wavelut.model.read.layout import MAX_COLUMNS

from .matching import BlackBox

MAX_BYTES = 200_000_000
MAX_NODES = 2000
BLOCK_ROWS = 1024
FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)


def load(path: Path) -> onnx.ModelProto:
    if not path.is_file():
        raise WavelutError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    _check_bytes(path)
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        model = None
    if not model or not model.graph.output:
        raise WavelutError(f"{path} is not an ONNX model")
    if len(model.graph.node) > MAX_NODES:
        raise WavelutError(
            f"{path} has {len(model.graph.node):,} nodes; the limit is {MAX_NODES:,}"
        )
    constants = (entry.t for node in model.graph.node for entry in node.attribute)
    for tensor in filter(
        external_data_helper.uses_external_data, [*model.graph.initializer, *constants]
    ):
        name = {entry.key: entry.value for entry in tensor.external_data}.get("location", "")
        weights = path.parent / name
        if name != weights.name or weights.is_symlink() or not weights.is_file():
            raise WavelutError(
                f"{path} keeps weights in {name!r}, which is not a plain file beside it"
            )
        _check_bytes(weights)
        try:
            external_data_helper.load_external_data_for_tensor(tensor, str(path.parent))
        except (ValueError, onnx.checker.ValidationError) as error:
            raise WavelutError(f"{weights} cannot be read: {error}") from None
        tensor.data_location = TensorProto.DEFAULT
        del tensor.external_data[:]
    return model


def _check_bytes(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise WavelutError(f"{path} is too large: the limit is {MAX_BYTES:,} bytes")


class GraphInputs:
    """The graph's inputs, which together are one row. `shapes` are those for a single row.

    `batch` is the number of rows that the graph takes at once, or 0 for any.
    """

    def __init__(self, graph: onnx.GraphProto) -> None:
        constants = {tensor.name for tensor in graph.initializer}
        self.given = [given for given in graph.input if given.name not in constants]
        self.shapes: list[tuple[int, ...]] = []
        self.batch = 1
        for given in self.given:
            shape = [max(own.dim_value, 0) for own in given.type.tensor_type.shape.dim]
            if (
                not shape
                or 0 in shape[1:]
                or given.type.tensor_type.elem_type == TensorProto.STRING
            ):
                raise WavelutError(f"input {given.name!r} must be rows of a fixed count of numbers")
            if len(shape) > 1 or not shape[0]:
                self.batch, shape[0] = shape[0], 1
            self.shapes.append(tuple(shape))
        self.widths = [int(np.prod(shape, dtype=float)) for shape in self.shapes]
        if not 0 < (count := sum(self.widths)) <= MAX_COLUMNS:
            raise WavelutError(f"the network has {count:,} inputs; the limit is {MAX_COLUMNS:,}")
        self.names = tuple(given.name for given in self.given) if max(self.widths) == 1 else ()

    def split(self, x: Floats) -> list[Floats]:
        return np.hsplit(x, np.cumsum(self.widths[:-1], dtype=int))


def labels_in(values: Any) -> tuple[str, ...]:
    return tuple(own.decode() if isinstance(own, bytes) else str(own) for own in values)


def as_black_box(path: Path, obstacle: str) -> BlackBox:
    """A graph that gives a label answers with that, and any other with its numbers."""
    import onnxruntime

    model = load(path)
    inputs, graph = GraphInputs(model.graph), model.graph
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 4
    entries = (entry for node in graph.node for entry in node.attribute)
    listed = [helper.get_attribute_value(e) for e in entries if e.name.startswith("classlabels")]
    labels = labels_in(listed[0]) if listed else ()

    def run(x: Floats) -> list[np.ndarray]:
        rows = np.resize(x, (inputs.batch or len(x), x.shape[1]))
        feeds = {}
        for given, shape, part in zip(inputs.given, inputs.shapes, inputs.split(rows), strict=True):
            kind = helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type)
            feeds[given.name] = part.reshape(-1, *shape[1:]).astype(kind)
        outputs = [own for own in session.run(None, feeds) if isinstance(own, np.ndarray)]
        return [own.reshape(len(rows), -1)[: len(x)] for own in outputs]

    def scores(outputs: list[np.ndarray]) -> Floats:
        numbers = [own for own in outputs if own.dtype.kind == "f"]
        chosen = [own for own in outputs if own.dtype.kind != "f"]
        if labels and chosen:
            return chosen[0].astype(str) == np.array(labels)
        if not numbers:
            raise ValueError("it gives no scores, and does not list its classes")
        return numbers[0] if chosen else np.hstack(numbers)

    def answer(x: Floats) -> Floats:
        step = inputs.batch or BLOCK_ROWS
        try:
            blocks = [scores(run(x[start : start + step])) for start in range(0, len(x), step)]
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise cannot_run(error) from None
        return np.vstack(blocks).astype(np.float64)

    def cannot_run(error: Exception) -> WavelutError:
        return WavelutError(f"{path} is no perceptron, since {obstacle}. Nor does it run: {error}")

    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), settings, ["CPUExecutionProvider"]
        )
    except Exception as error:
        raise cannot_run(error) from None
    count = sum(inputs.widths)
    width = answer(np.ones((1, count))).shape[1]
    closing = {node.op_type for node in graph.node if graph.output[0].name in node.output}
    classifies = bool(labels or closing & {"Softmax", "LogSoftmax", "ArgMax"})
    return BlackBox(answer, count, width, obstacle, classifies, inputs.names, labels)
