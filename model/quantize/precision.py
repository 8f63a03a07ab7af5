"""Where the bits go: each signal's word and noise, and what fixed point costs in all."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.port import Port
from wavelut.model.program import Input, Sum, Window
from wavelut.model.scores import rmse

MOST_ROWS = 10_000
# The signals of a large core are compared on fewer rows, for this many results of all operations.
MOST_VALUES = 8_000_000
# The standard errors on either side of a 95% confidence interval.
CONFIDENCE = 1.96


@dataclass(frozen=True)
class SignalPrecision:
    """A number of the fxpmath type `format` stands for `offset + scale * number`.

    `sqnr_db` is the float signal's variance over the mean square of fixed point's distance from it.
    It is None if either is zero, and for an input of joints.
    """

    name: str
    kind: str
    format: str
    scale: float
    offset: float
    sqnr_db: float | None


@dataclass(frozen=True)
class Precision:
    """`gap` is fixed point's RMSE or log-loss minus float's, from `low` to `high` at 95%."""

    signals: list[SignalPrecision]
    gap: float
    low: float
    high: float


def precision(core: Core, data: Dataset) -> Precision:
    """Compare a core with its float network, on up to 10,000 rows spread over `data`."""
    rows = data.take(slice(None, None, -(-len(data) // MOST_ROWS)))
    fixed, exact = core.program.predict(rows.x, rows.inputs), core.point.network.predict(rows.x)
    unit = 1.0 if rows.classes else rmse(fixed - rows.y) or 1.0
    fixed_losses, losses = (_losses(outputs, rows, unit) for outputs in (fixed, exact))
    gaps = fixed_losses - losses
    ends = gaps.mean() + CONFIDENCE * gaps.std() / math.sqrt(len(gaps)) * np.array([0, -1, 1])
    if not rows.classes:
        ends = unit * (np.sqrt(np.maximum(losses.mean() + ends, 0)) - np.sqrt(losses.mean()))
    return Precision(list(_signals(core, rows)), *ends.tolist())


def _losses(outputs: Floats, rows: Dataset, unit: float) -> Floats:
    if rows.classes:
        return np.logaddexp.reduce(outputs, axis=1) - outputs[np.arange(len(rows)), rows.labels]
    return (((outputs - rows.y) / unit) ** 2).mean(axis=1)


def _signals(core: Core, rows: Dataset) -> Iterator[SignalPrecision]:
    network, program = core.point.network, core.program.unrolled
    rows = rows.take(slice(None, None, -(-len(rows) * len(program.operations) // MOST_VALUES)))
    trace, exact = program.trace(program.encode(rows.x, rows.inputs)), network.signals(rows.x)
    inputs = len(network.inputs)
    hidden = {f"n{index + 1}": inputs + index for index in range(network.hidden_count)}
    for position, step in enumerate(program.operations):
        if isinstance(step, Input):
            signal = exact[network.inputs.index(step.port.column)]
            found = _signal(step.port, "input", step.port.decode(trace[position]), signal)
            # Joints only compare an input with thresholds, to which its port adds no noise.
            yield replace(found, sqnr_db=None) if network.has_joints else found
        elif isinstance(step, Window) and step.name in hidden:
            total = program.operations[step.source]
            if isinstance(total, Sum) and total.meaning:
                (level, unit), cell = total.meaning, 1 << step.shift
                word = Port(step.name, step.bits, False, unit * cell, level + unit * (cell - 1) / 2)
                signal = np.clip(exact[hidden[step.name]], *network.ranges[hidden[step.name]])
                yield _signal(word, "neuron", word.decode(trace[position]), signal)
    for output, signal in zip(program.results, exact[-network.output_count :], strict=True):
        yield _signal(output.port, "output", output.port.decode(trace[output.source]), signal)


def _signal(word: Port, kind: str, fixed: Floats, exact: Floats) -> SignalPrecision:
    spread, noise = rmse(exact - exact.mean()), rmse(fixed - exact)
    sqnr = 20 * math.log10(spread / noise) if np.ptp(exact) and noise else None
    plain = word.exponent is not None
    # fxpmath's own name would load that library into every run.
    name = f"fxp-{'s' if word.signed else 'u'}{word.width}/{-(word.exponent or 0)}"
    scaling = (1.0, 0.0) if plain else (float(word.scale), float(word.offset))
    return SignalPrecision(word.label or word.column, kind, name, *scaling, sqnr)
