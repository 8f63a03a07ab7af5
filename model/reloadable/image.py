"""A register image: the parameters of one network, and what the codes on the ports then mean."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset, Tap
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.port import Port
from wavelut.model.wavelets import FUNCTIONS, Bank

from .arithmetic import UNIT_BITS, VALUE_POINT
from .design import Design, Parameters
from .registers import register_map

FORMAT = 1
# What a code of a hidden neuron is worth in a network that is read back.
HIDDEN_SCALE = 2.0**-UNIT_BITS


@dataclass(frozen=True, eq=False)
class Image:
    """`ports` and `outputs` are the design's, unless the network has other columns."""

    design: Design
    parameters: Parameters
    ports: tuple[Port, ...]
    outputs: tuple[Port, ...]

    @property
    def inputs(self) -> tuple[Port, ...]:
        """The format of each tap, under its name in a Dataset."""
        if self.design.horizon is None:
            return self.ports
        taps = [(self.ports[port], lag) for port, lag in self.design.taps]
        return tuple(replace(port, column=Tap(port.column, lag).name) for port, lag in taps)

    @property
    def unrolled(self) -> "Image":
        """As for a Program. `inputs` and `predict` already take each row with its own history."""
        return self

    def finished(self, class_output: str) -> "Image":
        """As for a Program. A classifier always gives scores."""
        return self

    @property
    def words(self) -> list[int]:
        return register_map(self.design).words(self.parameters)

    def encode(self, x: ArrayLike, columns: Sequence[str]) -> Ints:
        """The codes (rows, taps) for values `x` whose columns have the given names.

        A tap that `x` lacks gets the code 0, which suits one that the network does not read.
        """
        x = np.asarray(x, np.float64)
        codes = np.zeros((len(x), len(self.design.taps)), np.int64)
        for index, port in enumerate(self.inputs):
            if port.column in columns:
                codes[:, index] = port.encode(x[:, columns.index(port.column)])
        return codes

    def predict(self, x: ArrayLike, columns: Sequence[str]) -> Floats:
        """Decoded outputs (rows, outputs), without learning."""
        from .reference import evaluate

        codes = evaluate(self.design, self.parameters, self.encode(x, columns))
        return np.column_stack(list(map(Port.decode, self.outputs, codes.T)))

    def stream(self, data: Dataset) -> tuple[Ints, Ints]:
        """The codes (rows, ports) on the input ports, and the true codes, for the rows in turn.

        A port of a series takes each row's newest sample. At horizon 0 that of a target is the
        row's outcome, which the core reads only from the next sample on.
        """
        values = dict(zip(data.inputs, data.x.T, strict=True))
        if self.design.horizon is not None:
            outcomes = dict(zip(data.targets, data.y.T, strict=False))
            newest = {port.column: values.get(Tap(port.column, 0).name) for port in self.ports}
            values = outcomes | {name: own for name, own in newest.items() if own is not None}
        codes = np.zeros((len(data), len(self.ports)), np.int64)
        for index, port in enumerate(self.ports):
            if port.column in values:
                codes[:, index] = port.encode(values[port.column])
        return codes, self.outputs[0].encode(data.y[:, 0])

    def learn(self, data: Dataset) -> tuple[Floats, "Image"]:
        """What a learning core predicts for the rows in turn, and the image that it ends with.

        The core starts from a reset and takes their `stream`, so a series' history starts empty.
        """
        codes, learned = self.follow(*self.stream(data))
        return self.outputs[0].decode(codes), learned

    def follow(self, codes: ArrayLike, truths: ArrayLike) -> tuple[Ints, "Image"]:
        """As `learn`, in codes: for any samples (rows, ports) after a reset, and their truths."""
        from .reference import CoreModel

        learner, codes = CoreModel(self.design, self.parameters), np.asarray(codes, np.int64)
        taps = [np.pad(codes[:, port], (lag, 0))[: len(codes)] for port, lag in self.design.taps]
        results = learner.run(np.column_stack(taps), truths)
        return results, replace(self, parameters=learner.parameters)

    def network(self, like: Network) -> Network:
        """The float network that these parameters stand for, with the columns of `like`."""
        design, taps = self.design, self.inputs
        values = {group: codes >> design.point(group) for group, codes in self.parameters.items()}
        hidden = [Port("", 1, scale=HIDDEN_SCALE)] * design.hidden_count
        signals = [like.inputs.index(port.column) for port in taps]
        signals += range(len(like.inputs), len(like.inputs) + design.hidden_count)
        ranges = np.r_[like.ranges[: len(like.inputs)], np.zeros((design.hidden_count, 2))]
        formats, lows = [*taps, *hidden], np.pad(values["low"], (0, design.hidden_count))
        for signal, port, low, span in zip(signals, formats, lows, values["span"], strict=True):
            ranges[signal] = port.decode([low, low + span])
        alphas = values.get("alpha", np.zeros(len(design.sources))) / (1 << VALUE_POINT)
        scales = values["scale"] / 2.0 ** (design.width_bits + UNIT_BITS)
        biases, neurons, start = values["bias"], [], 0
        for own, bias, port in zip(design.neurons, biases, [*hidden, *self.outputs], strict=True):
            synapses = []
            for source, count in own:
                part = slice(start, start := start + count)
                centres = formats[source].decode(lows[source] + values["centre"][part])
                shapes = centres, scales[part] / formats[source].scale, alphas[part]
                bank = Bank(*shapes, FUNCTIONS[design.wavelet])
                synapses.append(Synapse(signals[source], bank, port.scale * values["weight"][part]))
            neurons.append(Neuron(float(port.decode(bias)), tuple(synapses)))
        return replace(like, neurons=tuple(neurons), ranges=ranges)

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "identity": self.design.identity,
            "inputs": list(map(asdict, self.ports)),
            "outputs": list(map(asdict, self.outputs)),
            "words": self.words,
        }

    @classmethod
    def from_json(cls, design: Design, stored: dict[str, Any]) -> "Image":
        """Only `words` must be there."""
        if stored.get("identity", design.identity) != design.identity:
            raise WavelutError("it belongs to another core")
        ports, outputs = (
            msgspec.convert(stored.get(key, getattr(design, key)), tuple[Port, ...])
            for key in ("inputs", "outputs")
        )
        return cls(design, register_map(design).parameters(stored["words"]), ports, outputs)
