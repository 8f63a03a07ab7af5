"""Port formats (words) that the user fixes, also with a converter's gain and offset.

The network and the rows are converted to port codes before quantizing, so gain and offset end up in
the tables and cost no logic.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.port import Port
from wavelut.model.program import Program
from wavelut.model.quantize.agreement import with_port_rounding
from wavelut.model.read.layout import listing
from wavelut.model.training import Point, Training

from .conversion import Unit, in_units, on_ports

MAX_WORD_BITS = 48
EVERY_COLUMN = ""
# fxpmath reads a prefix of any text, and takes Q15 for a whole number of 15 bits.
_NOTATION = re.compile(r"fxp-[su]\d{1,3}/-?\d{1,2}|(u?q|s|u)\d{1,2}\.\d{1,2}", re.I | re.ASCII)
# With this much room above a column's range, its highest value does not round into a further bit.
_HEADROOM = 1 + 2**-8


def by_column(texts: Sequence[str]) -> dict[str, str]:
    """The formats of texts such as `COL=FORMAT`. One without a column is for EVERY_COLUMN."""
    formats: dict[str, str] = {}
    for text in texts:
        # Both a column's name and a format may hold an equals sign.
        found = re.fullmatch(rf"(?i)(?:(.*?)=)??\s*((?:{_NOTATION.pattern})\s*(?:,.*)?)", text)
        column, word = found.groups("")[:2] if found else text.split(",")[0].rpartition("=")[::2]
        if formats.setdefault(column.strip(), word) != word:
            raise WavelutError(f"{text!r} is a second format for the same column")
    return formats


def parse_format(column: str, text: str) -> Port:
    """The port for a format such as `fxp-s16/15`, `Q1.15` or `fxp-u12/0,gain=0.8,offset=-1650`."""
    from fxpmath import Fxp

    notation, *extras = "".join(text.split()).split(",")
    if not _NOTATION.fullmatch(notation):
        raise WavelutError(
            f"{text!r} is not a number format: write fxp-s16/15 or Q1.15 for a signed word of 16 "
            "bits with 15 behind the point, or fxp-u12/0,gain=G,offset=O for a converter"
        )
    numbers: dict[str, float] = {}
    for extra in extras:
        key, _, number = extra.lower().partition("=")
        try:
            numbers[key] = math.nan if key in numbers else float(number)
        except ValueError:
            numbers[key] = math.nan
        if key not in ("gain", "offset") or not math.isfinite(numbers[key]):
            raise WavelutError(f"{text!r}: {extra!r} is not one gain=NUMBER or one offset=NUMBER")
    word = Fxp(None, dtype=notation)
    scale = numbers.get("gain", 1.0) * 2.0**-word.n_frac
    if not 1 <= word.n_word <= MAX_WORD_BITS or not 1e-150 < abs(scale) < 1e150:
        raise WavelutError(
            f"{text!r}: a word has 1 to {MAX_WORD_BITS} bits, and a step from 1e-150 to 1e150"
        )
    return Port(column, word.n_word, bool(word.signed), scale, numbers.get("offset", 0.0))


@dataclass(frozen=True)
class Words:
    """The ports that the user has fixed, by column, and `notes` on rows that they cannot hold."""

    inputs: dict[str, Port]
    outputs: dict[str, Port]
    notes: tuple[str, ...] = ()

    @classmethod
    def parse(
        cls, data: Dataset, input_formats: Mapping[str, str], output_formats: Mapping[str, str]
    ) -> "Words":
        """Formats by column, or under EVERY_COLUMN for all the others."""
        if output_formats and data.classes:
            raise WavelutError("--output-format is for numbers, and this core gives a class")
        for column in input_formats.keys() & data.categories.keys():
            raise WavelutError(f"--input-format is for numbers, and {column!r} holds labels")
        numeric = [column for column in data.columns if column not in data.categories]
        inputs = _ports("--input-format", input_formats, numeric)
        return cls.of(data, inputs, _ports("--output-format", output_formats, data.targets))

    @classmethod
    def of(cls, data: Dataset, inputs: dict[str, Port], outputs: dict[str, Port]) -> "Words":
        notes = [_fit(port, data.x[:, data.columns.index(name)]) for name, port in inputs.items()]
        notes += [_fit(port, data.y[:, data.targets.index(name)]) for name, port in outputs.items()]
        return cls(inputs, outputs, tuple(filter(None, notes)))

    def deliver(
        self, deliver: Callable[..., Core], training: Training, data: Dataset, **options: Any
    ) -> Core:
        """Call `deliver` with these arguments, and give its core these words as ports.

        With `ports="codes"` every other input gets a scale and an offset, the same at every lag.
        """
        ports = options.get("ports", "binary")
        if not (self.inputs or self.outputs or (data.series and ports == "codes")):
            return deliver(training, data, **options)
        for note in self.notes:
            (options.get("progress") or (lambda message: None))(note)
        columns = {name: self._input(data, name, ports) for name in dict.fromkeys(data.columns)}
        inputs = dict(zip(data.inputs, map(columns.__getitem__, data.columns), strict=True))
        before = [Unit(word.scale, word.offset) for word in inputs.values()]
        results = [self.outputs.get(target, Unit()) for target in data.targets]
        after = [Unit(word.scale, word.offset) for word in results]

        def converted(point: Point, before: list[Unit], after: list[Unit]) -> Point:
            outputs = after * max(len(data.classes), 1)
            return replace(point, network=in_units(point.network, before, outputs))

        def ported(program: Program) -> Program:
            return on_ports(program, inputs, self.outputs)

        points = {p: converted(p, before, after) for p in (training.best, *training.front)}
        x = [
            word.encode(values) if isinstance(word, Port) else word.of(values)
            for word, values in zip(inputs.values(), data.x.T, strict=True)
        ]
        y = [unit.of(values) for unit, values in zip(after, data.y.T, strict=True)]
        front = tuple(points[point] for point in training.front)
        coded_training = replace(training, best=points[training.best], front=front)
        if training.simple:
            coded_training = replace(
                coded_training, simple=converted(training.simple, before, after)
            )
        coded_data = replace(data, x=np.column_stack(x).astype(np.float64), y=np.column_stack(y))
        for name in options.keys() & {"estimate", "measure", "fits"}:
            options[name] = lambda program, judge=options[name]: judge(ported(program))
        quantize = partial(deliver, coded_training, coded_data, **options | {"ports": "binary"})

        def restored(core: Core) -> Core:
            point = converted(core.point, [u.inverse for u in before], [u.inverse for u in after])
            bounds = core.output_bounds * np.abs([unit.scale for unit in after])
            core = replace(core, program=ported(core.program), point=point, output_bounds=bounds)
            return rescored(core, training, data)

        inner = quantize()
        core, tolerance = restored(inner), options.get("tolerance", math.inf)
        # Rounding at the ports uses up part of the tolerance, and only now is that part known.
        left = tolerance - (core.error_increase - inner.error_increase)
        by_tolerance = not (options.get("max_luts") or options.get("bits"))
        if by_tolerance and 0 < left < inner.error_increase <= tolerance:
            return restored(quantize(tolerance=0.8 * left))
        return core

    def rounded(self, data: Dataset) -> Dataset:
        """`data` with the values that these input ports can carry."""
        x = data.x.copy() if self.inputs else data.x
        for values, column in zip(x.T, data.columns, strict=True):
            if port := self.inputs.get(column):
                values[:] = port.decode(port.encode(values))
        return replace(data, x=x)

    def _input(self, data: Dataset, column: str, ports: str) -> Port | Unit:
        if column in self.inputs:
            return self.inputs[column]
        values = data.x[:, np.array(data.columns) == column]
        if ports != "codes" or column in data.categories or not np.ptp(values):
            return Unit()
        return Unit(float(np.ptp(values)) * _HEADROOM, float(values.min()))


def _ports(option: str, formats: Mapping[str, str], columns: Sequence[str]) -> dict[str, Port]:
    names = list(dict.fromkeys(columns))
    for column in formats:
        if column != EVERY_COLUMN and column not in names:
            raise WavelutError(
                f"{option}: there is no port {column!r}; choose from {listing(names)}"
            )
    texts = {name: formats.get(name, formats.get(EVERY_COLUMN)) for name in names}
    return {name: parse_format(name, text) for name, text in texts.items() if text is not None}


def _fit(port: Port, values: Floats) -> str | None:
    """A note if the port saturates some values. One that loses the column is refused."""
    codes = port.encode(values)
    outside = int(np.count_nonzero(~port.holds(values)))
    low, high = port.limits
    spans = (
        f"its format holds {low:.6g} to {high:.6g} in steps of {abs(port.scale):.6g}, "
        f"and its values run from {values.min():.6g} to {values.max():.6g}"
    )
    # An earlier core's port has a span. It may saturate most rows, beyond its last threshold.
    if (2 * outside > len(values) and not port.span) or (np.ptp(values) and not np.ptp(codes)):
        raise WavelutError(f"column {port.column!r} does not fit: {spans}; check gain and offset")
    return f"{port.column!r} saturates in {outside:,} rows: {spans}" if outside else None


def rescored(core: Core, training: Training, data: Dataset) -> Core:
    """`core` with bounds and an error increase that include the rounding at its ports."""
    from wavelut.model.train.problem import Goal

    network, goal = core.point.network, Goal.of(data, training.class_weights)
    rows = np.arange(len(data)) if training.folds else training.validation
    both = core.program.predict(data.x[rows], data.inputs), network.predict(data.x[rows])
    criteria = (goal.criterion(found, rows) + core.point.training_gap for found in both)
    increase = goal.error_increase(*criteria)
    return replace(with_port_rounding(core, data.x[core.check_rows]), error_increase=increase)
