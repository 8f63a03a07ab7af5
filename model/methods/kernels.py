"""The compiled inner loops of the online rules. They read any wavelet from cubic pieces."""

from functools import cache
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.compiled import compiled
from wavelut.model.wavelets import MAX_REACH, PIECES_PER_UNIT, Wavelet, cubic_pieces

WEIGHTED, MARQUARDT, GRADIENT = range(3)
WEIGHTS, CENTRES, SCALES, ALPHAS = range(4)
# The least normaliser of the stable rules. It equals the bias's own share of the squared Jacobian.
FLOOR = 1.0
# An error of this many standard deviations stops learning, well before anything overflows.
DIVERGED = 1e9
# The log-loss curves at most half as much as the squared error, so its steps can be twice as long.
LOGIT_STRIDE = 2.0


class State(NamedTuple):
    """A network as flat arrays, and the state of its learning rule.

    `parameters` (groups, wavelets) take steps that are scaled by `units`, and stay from `low` to
    `high`. Neuron `n` owns the synapses `first[n]` to `first[n + 1]`. Block `b` is the wavelets
    `blocks[b, 0]` to `blocks[b, 1]`, of neuron `blocks[b, 2]`. The papers' rule (`as_printed`)
    keeps one of the `normalisers` for each group and block, and the stable rule uses only the
    first.
    """

    table: Floats
    parameters: Floats
    units: Floats
    low: Floats
    high: Floats
    biases: Floats
    sources: Ints
    first: Ints
    ranges: Floats
    blocks: Ints
    normalisers: Floats


class RuleSettings(NamedTuple):
    """`constant` is beta, a or eta, by `kind`."""

    kind: int
    constant: float
    as_printed: bool
    learns_bias: bool
    classify: bool
    turning: bool
    steepness: float
    turning_rate: float


@cache
def table_of(wavelet: Wavelet) -> Floats:
    """Cubic pieces (pieces, 8) of the wavelet at alpha 0, and of its derivative by alpha."""

    def at(alpha: float) -> Floats:
        return cubic_pieces(
            lambda t: wavelet.value(t, alpha), lambda t: wavelet.slope(t, alpha), MAX_REACH
        )

    table = np.hstack([at(0.0), at(1.0) - at(0.0)])
    # Subnormal numbers are slow.
    return np.where(np.abs(table) < 1e-30, 0.0, table)


@compiled
def _locate(t: float) -> tuple[np.uint64, float]:
    position = (min(max(t, -MAX_REACH), MAX_REACH - 1e-9) + MAX_REACH) * PIECES_PER_UNIT
    piece = np.int64(position)
    # Even a diverging rule's NaN must stay within the table.
    return np.uint64(piece) % np.uint64(2 * MAX_REACH * PIECES_PER_UNIT), position - piece


@compiled
def _cubic(a: float, b: float, c: float, d: float, u: float) -> tuple[float, float]:
    """A piece's value and its slope by `t`."""
    return a + u * (b + u * (c + u * d)), PIECES_PER_UNIT * (b + u * (2 * c + 3 * u * d))


@compiled
def respond(pieces: Floats, signals: Floats, centres: Floats, scales: Floats, out: Floats) -> None:
    """Fill the first rows of `out` (wavelets, rows) from `signals` (signals, rows)."""
    for signal in range(len(centres)):
        for index in range(centres.shape[1]):
            centre, scale = centres[signal, index], scales[signal, index]
            values, responses = signals[signal], out[signal * centres.shape[1] + index]
            for row in range(len(values)):
                p, u = _locate((values[row] - centre) * scale)
                a, b, c, d = pieces[p, 0], pieces[p, 1], pieces[p, 2], pieces[p, 3]
                responses[row] = _cubic(a, b, c, d, u)[0]


@compiled
def _forward(state: State, signals: Floats, slopes: Floats, jacobian: Floats) -> None:
    """Compute the neurons, each synapse's slope, and the `jacobian` by each parameter."""
    table, parameters, units, ranges = state.table, state.parameters, state.units, state.ranges
    size, inputs = jacobian.shape[1] // len(slopes), len(signals) - len(state.biases)
    for neuron in range(len(state.biases)):
        total = state.biases[neuron]
        for synapse in range(state.first[neuron], state.first[neuron + 1]):
            source = state.sources[synapse]
            x = min(max(signals[source], ranges[source, 0]), ranges[source, 1])
            slope = 0.0
            for k in range(np.uint64(synapse * size), np.uint64((synapse + 1) * size)):
                weight, scale = parameters[WEIGHTS, k], parameters[SCALES, k]
                alpha, gap = parameters[ALPHAS, k], x - parameters[CENTRES, k]
                p, u = _locate(gap * scale)
                base, base_slope = _cubic(table[p, 0], table[p, 1], table[p, 2], table[p, 3], u)
                bend, bend_slope = _cubic(table[p, 4], table[p, 5], table[p, 6], table[p, 7], u)
                value, rise = base + alpha * bend, weight * (base_slope + alpha * bend_slope)
                jacobian[WEIGHTS, k] = value * units[WEIGHTS, k]
                jacobian[CENTRES, k] = -rise * scale * units[CENTRES, k]
                jacobian[SCALES, k] = rise * gap * units[SCALES, k]
                jacobian[ALPHAS, k] = weight * bend * units[ALPHAS, k]
                total += weight * value
                slope += rise * scale
            slopes[synapse] = slope if x == signals[source] else 0.0
        signals[inputs + neuron] = total


@compiled
def _backward(sources: Ints, first: Ints, slopes: Floats, shares: Floats, outputs: int) -> None:
    """Back-propagate: from the outputs' entries of `shares`, fill those of the hidden neurons."""
    inputs = len(shares) - len(first) + 1
    for signal in range(len(shares) - outputs):
        shares[signal] = 0.0
    for neuron in range(len(first) - 2, -1, -1):
        for synapse in range(first[neuron], first[neuron + 1]):
            if sources[synapse] >= inputs:
                shares[sources[synapse]] += shares[inputs + neuron] * slopes[synapse]


@compiled
def _stride(rule: RuleSettings, square: float, remembered: float) -> tuple[float, float]:
    """The step size for `error * J`, given `square` = ‖J‖², and the new normaliser."""
    if rule.kind == GRADIENT:
        limited = not rule.as_printed and rule.constant * square > 1
        return 1 / square if limited else rule.constant, remembered
    normaliser = square + rule.constant * (remembered if rule.kind == WEIGHTED else 1.0)
    return 1 / max(normaliser, 1e-30 if rule.as_printed else FLOOR), normaliser


@compiled
def _errors(outputs: Floats, targets: Floats, classify: bool, errors: Floats) -> float:
    """Fill `errors` with the unit vector along the error, and return the error's length."""
    peak, total, square = outputs.max(), 0.0, 0.0
    if classify:
        for index in range(len(outputs)):
            total += np.exp(outputs[index] - peak)
    for index in range(len(outputs)):
        answer = np.exp(outputs[index] - peak) / total if classify else outputs[index]
        errors[index] = targets[index] - answer
        square += errors[index] ** 2
    length = np.sqrt(square)
    for index in range(len(outputs)):
        errors[index] = errors[index] / length if length > 1e-100 else 1.0 * (index == 0)
    return length * (LOGIT_STRIDE if classify else 1.0)


@compiled
def learn(
    state: State,
    rule: RuleSettings,
    x: Floats,
    y: Floats,
    weights: Floats,
    latest: Floats,
    out: Floats,
) -> bool:
    """Learn the rows in turn. `out` gets each row's forecast from before it was learned.

    With several outputs, the error is the length of the error vector, and the Jacobian is that of
    the outputs projected onto it. Returns False if the rule diverges.
    """
    parameters, units, blocks = state.parameters, state.units, state.blocks
    inputs, outputs, neurons = x.shape[1], y.shape[1], len(state.biases)
    signals, slopes = np.zeros(inputs + neurons), np.zeros(len(state.sources))
    shares, turns = np.zeros(len(signals)), np.zeros(len(signals))
    answers, errors, pulls = signals[-outputs:], shares[-outputs:], turns[-outputs:]
    jacobian, squares = np.zeros(parameters.shape), np.zeros(state.normalisers.shape)
    for row in range(len(x)):
        for column in range(inputs):
            signals[column] = x[row, column]
        _forward(state, signals, slopes, jacobian)
        error = weights[row] * _errors(answers, y[row], rule.classify, errors)
        for output in range(outputs):
            out[row, output] = answers[output]
            if abs(answers[output]) > DIVERGED:
                return False
            if rule.turning:
                lead = np.tanh(rule.steepness * (answers[output] - latest[row, output]))
                pulls[output] = np.sign(y[row, output] - latest[row, output]) * (1 - lead * lead)
        if neurons > outputs:
            _backward(state.sources, state.first, slopes, shares, outputs)
            if rule.turning:
                _backward(state.sources, state.first, slopes, turns, outputs)

        total = 0.0
        for block in range(len(blocks)):
            for group in range(4):
                square = 0.0
                if group != CENTRES or not rule.turning:
                    for k in range(np.uint64(blocks[block, 0]), np.uint64(blocks[block, 1])):
                        square += jacobian[group, k] ** 2
                squares[group, block] = square * shares[inputs + blocks[block, 2]] ** 2
                total += squares[group, block]
        stride = 0.0
        if not rule.as_printed:
            for neuron in range(neurons * rule.learns_bias):
                total += shares[inputs + neuron] ** 2
            stride, state.normalisers[0, 0] = _stride(rule, total, state.normalisers[0, 0])
            for neuron in range(neurons * rule.learns_bias):
                state.biases[neuron] += stride * error * shares[inputs + neuron]

        for block in range(len(blocks)):
            signal = inputs + blocks[block, 2]
            for group in range(4):
                if rule.as_printed:
                    stride, state.normalisers[group, block] = _stride(
                        rule, squares[group, block], state.normalisers[group, block]
                    )
                step = stride * error * shares[signal]
                if group == CENTRES and rule.turning:
                    step = rule.turning_rate * rule.steepness * turns[signal]
                for k in range(np.uint64(blocks[block, 0]), np.uint64(blocks[block, 1])):
                    moved = parameters[group, k] + step * jacobian[group, k] * units[group, k]
                    low, high = state.low[group, k], state.high[group, k]
                    parameters[group, k] = min(max(moved, low), high)
    return True
