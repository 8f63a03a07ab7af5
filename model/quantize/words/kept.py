"""The ports of an earlier core, which a new one keeps."""

from dataclasses import dataclass, replace

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.port import Port
from wavelut.model.program import Output, Program
from wavelut.model.read.layout import listing

from .conversion import Rewriter, with_inputs

# A port that cut off the ends of its first data may cut off this share of their span more.
_SLACK = 0.05


@dataclass(frozen=True)
class KeptPorts:
    """`results` are the outputs without the flags. Only a series has a `horizon`."""

    inputs: tuple[Port, ...]
    results: tuple[Port, ...]
    horizon: int | None = None
    warmup: int = 0

    def restricted(self, data: Dataset) -> Dataset:
        """`data` with only the columns that have a port, and with labels numbered as on those."""
        ports = {port.column: port for port in self.inputs}
        kept = [index for index, column in enumerate(data.columns) if column in ports]
        if not kept:
            raise WavelutError(f"--like: the table has none of the inputs {listing([*ports])}")
        x, categories = data.x[:, kept], {}
        for values, column in zip(x.T, (data.columns[index] for index in kept), strict=True):
            labels, known = data.categories.get(column, ()), ports[column].classes
            if unknown := [label for label in labels if label not in known]:
                raise WavelutError(f"--like: port {column!r} has no code for {listing(unknown)}")
            if labels:
                values[:] = np.array([known.index(label) for label in labels])[values.astype(int)]
                categories[column] = known
        series = data.series and replace(data.series, taps=(*(data.series.taps[k] for k in kept),))
        inputs = tuple(data.inputs[index] for index in kept)
        return replace(data, inputs=inputs, x=x, series=series, categories=categories)

    def check(self, data: Dataset) -> None:
        """Refuse rows for which no core can have these ports, and say what stands in the way."""
        self._check_series(data)
        targets = tuple(dict.fromkeys(port.column for port in self.results))
        if data.targets != targets:
            raise WavelutError(f"--like: its targets are {listing(targets)}: give those")
        first = self.results[0]
        classes = first.classes or [port.label for port in self.results if port.label is not None]
        if first.holds_a_value == bool(data.classes):
            raise WavelutError("--like: one of the two gives classes, and the other numbers")
        if classes and sorted(classes) != sorted(data.classes):
            raise WavelutError(
                f"--like: its classes are {listing(classes)}, "
                f"and the table's are {listing(data.classes)}"
            )
        ports = {port.column: port for port in self.inputs}
        labels = {column: port.classes for column, port in ports.items() if port.classes}
        if set(data.columns) != set(ports) or data.categories != labels:
            raise WavelutError(
                f"--like: its inputs are {listing([*ports])}, and this model learned from other "
                "columns or labels: train with --like, and with the same --lags for a series"
            )
        columns = np.array(data.columns)
        values = [data.x[:, columns == column] for column in ports]
        values += list(data.y.T) if first.holds_a_value else []
        misfits = list(filter(None, map(_misfit, self.inputs + self.results, values)))
        if misfits:
            raise WavelutError(f"--like: the data does not fit the formats: {'; '.join(misfits)}")

    def _check_series(self, data: Dataset) -> None:
        found = (data.series.horizon, data.series.warmup) if data.series else (None, 0)
        if found != (self.horizon, self.warmup):
            kept, given = (
                "no series" if horizon is None else f"horizon {horizon} and warm-up {warmup}"
                for horizon, warmup in ((self.horizon, self.warmup), found)
            )
            raise WavelutError(
                f"--like: it has {kept}, and this run has {given}: "
                "give the same --lags and --horizon as before"
            )

    def applied(self, program: Program) -> Program:
        """`program`, which was quantized for the words of these ports, with exactly these ports."""
        words = {port.column: (port.scale, port.offset) for port in self.inputs}
        if len(program.results) != len(self.results) or any(
            words.get(port.column) != (port.scale, port.offset) for port in program.inputs
        ):
            raise WavelutError("this core was made for other ports: give `quantize` `like` too")
        program = with_inputs(program, self.inputs)
        steps, outputs = Rewriter(program.operations, program.ranges), []
        for output, port in zip(program.results, self.results, strict=True):
            code, own = output.source, output.port
            if (own.classes, own.label) != (port.classes, port.label):
                raise WavelutError(f"--like: port {port.column!r} has its classes in another order")
            if not (port.classes or port.holds_a_value):
                # A score's offset is a whole number of steps.
                code, shift = steps.scaled(port.column, code, own.scale / port.scale)
                if shift > 0:
                    wide = Port(port.column, steps.ranges[code].width + shift + 1, signed=True)
                    code = steps.convert(code, shift, wide, saturate=False)
                step = port.scale * 2.0 ** min(shift, 0)
                code = steps.offset(port.column, code, round((own.offset - port.offset) / step))
                code = steps.convert(code, min(shift, 0), port, saturate=True)
            outputs.append(Output(code, port))
        flags = program.outputs[len(outputs) :]
        return Program(tuple(steps.operations), (*outputs, *flags), program.series)


def _misfit(port: Port, values: Floats) -> str | None:
    fits = port.holds(values)
    if port.span and not port.holds(np.array(port.span)).all():
        low, high = port.span
        fits |= np.abs(values - (low + high) / 2) <= (0.5 + _SLACK) * (high - low)
    if fits.all():
        return None
    return (
        f"{port.column!r} runs from {values.min():.6g} to {values.max():.6g}, "
        f"and its port holds {port.limits[0]:.6g} to {port.limits[1]:.6g}"
    )
