"""What both cores compute, bit for bit. Nothing here depends on the folding or on stalls."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wavelut.model.arrays import Ints
from wavelut.model.compiled import compiled

from .arithmetic import (
    CELL_BITS,
    ERROR_LIMIT,
    FACTOR_LIMIT,
    LEARNED_POINT,
    MANTISSA_BITS,
    NORMALISER_LIMIT,
    PULLS,
    RECIPROCAL_POINT,
    RECIPROCALS,
    SLOPE_POINT,
    SQUARE_POINT,
    SQUARE_SHIFT,
    STEP_POINT,
    SUM_POINT,
    UNIT_BITS,
    VALUE_POINT,
    interpolated,
    pulls,
)
from .design import GROUPS, Design, Parameters

WEIGHT, CENTRE, SCALE, ALPHA = range(4)
NORMALISER, SETTLED, SAMPLES = range(3)
BIAS = 4


class _Network(NamedTuple):
    """`wavelets` (groups, wavelets) have `points` bits that predictions do not read."""

    table: Ints
    is_odd: bool
    argument_shift: int
    wavelets: Ints
    points: Ints
    sources: Ints
    ends: Ints
    lows: Ints
    spans: Ints
    biases: Ints


class _Rule(NamedTuple):
    """Per group: whether it is `normalised`, its update's shift and its `bounds`."""

    normalised: Ints
    shifts: Ints
    bounds: Ints
    leak: Ints
    caution_shift: int
    width_bits: int
    warmup: int
    rails: tuple[int, int]
    turning: bool
    pulls: Ints
    pull_shift: int


class _Memory(NamedTuple):
    """The `sensitivities` and the `steps` (samples, groups) that are yet to be applied."""

    scalars: Ints
    sensitivities: Ints
    steps: Ints
    truths: Ints
    cells: Ints


def _flattened(design: Design, parameters: Parameters) -> _Network:
    no_alphas = np.zeros(len(design.sources), np.int64)
    return _Network(
        interpolated(design.wavelet, design.reach),
        design.wavelet == "rasp",
        design.argument_shift,
        np.array([parameters.get(group, no_alphas) for group in GROUPS]),
        np.array(list(map(design.point, (*GROUPS, "bias")))),
        np.array(design.sources, np.int64),
        np.array([0, *(own.stop for own in design.wavelets)]),
        *(parameters[group].copy() for group in ("low", "span", "bias")),
    )


def _saturated(design: Design, totals: Ints) -> Ints:
    return totals.clip([p.low for p in design.outputs], [p.high for p in design.outputs])


def evaluate(design: Design, parameters: Parameters, taps: ArrayLike) -> Ints:
    """Output codes (rows, outputs) for the codes (rows, taps), with parameters that stay."""
    network, taps = _flattened(design, parameters), np.ascontiguousarray(taps, np.int64)
    totals = np.empty((len(taps), len(design.outputs)), np.int64)
    _evaluate(network, taps, totals)
    return _saturated(design, totals)


class CoreModel:
    """A learning core in software. It starts as after a reset, and keeps its state between runs."""

    def __init__(self, design: Design, parameters: Parameters) -> None:
        rule = design.rule
        assert rule
        self.design = design
        self._rule = _Rule(
            np.array([group in rule.normalised for group in GROUPS], np.int64),
            np.array(list(map(design.update_shift, GROUPS))),
            np.array(list(map(design.held, (*GROUPS, "bias")))),
            np.array(rule.leak, np.int64).reshape(-1, 2),
            rule.caution_shift,
            design.width_bits,
            design.warmup,
            (design.outputs[0].low, design.outputs[0].high),
            bool(rule.turning),
            *pulls(*rule.turning or (0, 0)),
        )
        self._memory = _Memory(
            np.zeros(3, np.int64),
            np.zeros((rule.delay + 1, len(GROUPS), len(design.sources)), np.int64),
            np.zeros((rule.delay + 1, len(GROUPS)), np.int64),
            np.zeros(design.horizon or 1, np.int64),
            np.zeros(len(design.taps), np.int64),
        )
        self.commit(parameters)

    def commit(self, parameters: Parameters) -> None:
        """Go on from other parameters. The steps that are pending are lost."""
        self._loaded, self._network = parameters, _flattened(self.design, parameters)
        self._memory.scalars[SETTLED] = 0

    @property
    def parameters(self) -> Parameters:
        """Those that the last prediction used."""
        learned = dict(zip(self.design.groups, self._network.wavelets.copy(), strict=False))
        return self._loaded | learned | {"bias": self._network.biases.copy()}

    def run(self, taps: ArrayLike, truths: ArrayLike, *, frozen: bool = False) -> Ints:
        """Predictions (rows, 1) for the codes (rows, taps), whose true codes are `truths`."""
        taps, truths = np.ascontiguousarray(taps, np.int64), np.array(truths, np.int64).ravel()
        if taps.shape != (len(truths), len(self.design.taps)):
            raise ValueError(f"need a truth and {len(self.design.taps)} taps for each sample")
        totals = np.empty((len(taps), 1), np.int64)
        _learn(self._network, self._rule, self._memory, taps, truths, frozen, totals)
        return _saturated(self.design, totals)


@compiled
def _clamped(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


@compiled
def _moved(value: int, change: int, low: int, high: int) -> int:
    """A change that would cross a bound is not made."""
    return value + change if low <= value + change <= high else value


@compiled
def _factor(value: int) -> int:
    return _clamped(value, -FACTOR_LIMIT - 1, FACTOR_LIMIT)


@compiled
def _rounded(value: int, shift: int) -> int:
    return value + (1 << shift - 1) >> shift


@compiled
def _magnitude(value: int) -> int:
    return ~value if value < 0 else value


@compiled
def _total(network: _Network, neuron: int, signals: Ints, traces: Ints) -> int:
    """A neuron's sum. `traces` (4, wavelets) get what learning needs of each wavelet.

    These are its value, its derivatives by `t` and by alpha, and the signal's distance from its
    centre.
    """
    wavelets, points, table = network.wavelets, network.points, network.table
    last, total = len(table) - 1, 0
    for k in range(np.uint64(network.ends[neuron]), np.uint64(network.ends[neuron + 1])):
        gap = signals[network.sources[k]] - (wavelets[CENTRE, k] >> points[CENTRE])
        t = gap * (wavelets[SCALE, k] >> points[SCALE]) >> network.argument_shift
        at = np.uint64(min(_magnitude(t), last))
        value, slope, bend = table[at, 0], table[at, 1], table[at, 2]
        if network.is_odd:
            value = ~value if t < 0 else value
        else:
            alpha = wavelets[ALPHA, k] >> points[ALPHA]
            value += alpha * bend >> VALUE_POINT
            slope += alpha * table[at, 3] >> VALUE_POINT
            slope = -slope if t < 0 else slope
        traces[0, k], traces[1, k], traces[2, k], traces[3, k] = value, slope, bend, gap
        total += (wavelets[WEIGHT, k] >> points[WEIGHT]) * value >> VALUE_POINT - SUM_POINT
    return (network.biases[neuron] >> points[BIAS]) + _rounded(total, SUM_POINT)


@compiled
def _evaluate(network: _Network, taps: Ints, totals: Ints) -> None:
    lows, spans = network.lows, network.spans
    signals, traces = np.zeros(len(spans), np.int64), np.zeros_like(network.wavelets)
    for row in range(len(taps)):
        for tap in range(len(lows)):
            signals[tap] = _clamped(taps[row, tap] - lows[tap], 0, spans[tap])
        for neuron in range(len(network.biases)):
            total, signal = _total(network, neuron, signals, traces), len(lows) + neuron
            if signal < len(spans):
                signals[signal] = _clamped(total, 0, spans[signal])
            else:
                totals[row, signal - len(spans)] = total


@compiled
def _update(network: _Network, rule: _Rule, sensitivities: Ints, steps: Ints) -> None:
    for group in range(4):
        if network.points[group]:
            values, own, step = network.wavelets[group], sensitivities[group], steps[group]
            shift, low, high = rule.shifts[group], rule.bounds[group, 0], rule.bounds[group, 1]
            for k in range(len(values)):
                values[k] = _moved(values[k], _rounded(step * own[k], shift), low, high)
    change, (low, high) = steps[WEIGHT] << LEARNED_POINT - STEP_POINT, rule.bounds[BIAS]
    network.biases[0] = _moved(network.biases[0], change, low, high)


@compiled
def _has_moved(signals: Ints, cells: Ints) -> bool:
    for tap in range(len(signals)):
        if abs((signals[tap] >> CELL_BITS) - cells[tap]) > 1:
            for each in range(len(signals)):
                cells[each] = signals[each] >> CELL_BITS
            return True
    return False


@compiled
def _sense(network: _Network, rule: _Rule, traces: Ints, moved: bool, sensitivities: Ints) -> int:
    """Fill in the sensitivities, each in its group's unit, and return the sum of their squares."""
    wavelets, points = network.wavelets, network.points
    for k in range(traces.shape[1]):
        sensitivities[WEIGHT, k] = traces[0, k]
        sensitivities[CENTRE, k] = sensitivities[SCALE, k] = sensitivities[ALPHA, k] = 0
        if moved:
            weight = wavelets[WEIGHT, k] >> LEARNED_POINT
            scale = wavelets[SCALE, k] >> points[SCALE]
            rise = _factor(weight * traces[1, k] >> SLOPE_POINT)
            sensitivities[CENTRE, k] = _factor(-(rise * scale >> 2 * UNIT_BITS - VALUE_POINT))
            shift = rule.width_bits + UNIT_BITS - VALUE_POINT
            sensitivities[SCALE, k] = _factor(rise * traces[3, k] >> shift)
            sensitivities[ALPHA, k] = _factor(weight * traces[2, k] >> UNIT_BITS)
    # The bias has a sensitivity of 1, which keeps the normaliser from vanishing.
    square = 1 << SQUARE_POINT
    for group in range(4):
        if rule.normalised[group]:
            for k in range(traces.shape[1]):
                top = _magnitude(sensitivities[group, k]) >> SQUARE_SHIFT
                square += top * (top + 1)
    return square


@compiled
def _step(error: int, divisor: int) -> int:
    exponent = 0
    while divisor >> SQUARE_POINT + 1 + exponent:
        exponent += 1
    mantissa = divisor >> SQUARE_POINT - MANTISSA_BITS + exponent & (1 << MANTISSA_BITS) - 1
    product = _clamped(error, -ERROR_LIMIT - 1, ERROR_LIMIT) * RECIPROCALS[mantissa]
    return _factor(product << STEP_POINT - RECIPROCAL_POINT >> exponent)


@compiled
def _learn(
    network: _Network,
    rule: _Rule,
    memory: _Memory,
    taps: Ints,
    truths: Ints,
    frozen: bool,
    totals: Ints,
) -> None:
    scalars, pending = memory.scalars, len(memory.steps)
    learns_shapes = bool(network.points[CENTRE:BIAS].any())
    signals, traces = np.zeros(taps.shape[1], np.int64), np.zeros_like(network.wavelets)
    for row in range(len(taps)):
        turn = scalars[SAMPLES] % pending
        sensitivities, steps = memory.sensitivities[turn], memory.steps[turn]
        learns = not frozen and scalars[SAMPLES] >= rule.warmup
        if learns and scalars[SETTLED] >= pending:
            _update(network, rule, sensitivities, steps)
        scalars[SETTLED] = scalars[SETTLED] + 1 if learns else 0

        for tap in range(len(signals)):
            signals[tap] = _clamped(taps[row, tap] - network.lows[tap], 0, network.spans[tap])
        total = _total(network, 0, signals, traces)
        totals[row, 0] = total

        moved = learns_shapes and _has_moved(signals, memory.cells)
        square = _sense(network, rule, traces, moved, sensitivities)
        remembered = scalars[NORMALISER]
        normaliser = remembered + square
        for term in range(len(rule.leak)):
            normaliser -= rule.leak[term, 0] * (remembered >> rule.leak[term, 1])
        scalars[NORMALISER] = min(normaliser, NORMALISER_LIMIT)
        divisor = max(scalars[NORMALISER], square << rule.caution_shift)
        steps[:] = _step(truths[row] - total, divisor)
        if rule.turning:
            oldest = scalars[SAMPLES] % len(memory.truths)
            latest, memory.truths[oldest] = memory.truths[oldest], truths[row]
            lead = min(_magnitude(total - latest) >> rule.pull_shift, PULLS - 1)
            steps[CENTRE] = np.sign(truths[row] - latest) * rule.pulls[lead]
        if truths[row] in rule.rails:
            steps[:] = 0
        scalars[SAMPLES] += 1
