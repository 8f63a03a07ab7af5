"""The compiled inner loops of training: forward pass, backward pass and Adam.

Every synapse is sampled at its signal's knots once per batch. A row then costs a gather and an
interpolation per synapse, and no exponential.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelut.model.arrays import Floats, Ints
from wavelut.model.compiled import compiled
from wavelut.model.train.basis import HIDDEN_LIMIT, KNOTS

BATCH = 128
LAST = KNOTS - 1
KNOTS_PER_UNIT = LAST / (2 * HIDDEN_LIMIT)
ONE = np.uint32(1)


class RowArrays(NamedTuple):
    """The rows: inputs as positions among the knots, standardized or one-hot targets, weights."""

    positions: NDArray[np.float32]
    targets: Floats
    weights: Floats
    classify: bool


class NetworkArrays(NamedTuple):
    """A network as flat arrays. Neuron `n` owns the synapses `first[n]` to `first[n + 1]`.

    A synapse reads signal `source`, and is a sum of its first `size` shapes (see `basis`) with the
    coefficients `amounts`. `samples` (signals, shapes, knots) holds the shapes of every signal that
    can be read. The outputs are the last neurons.

    Gaussian noise stands in for rounding: `noise` is its standard deviation on each neuron's sum,
    and `blur` that on each input's position.
    """

    first: Ints
    source: Ints
    size: Ints
    amounts: Floats
    bias: Floats
    samples: Floats
    inputs_read: Ints
    noise: Floats
    blur: Floats


class Batches(NamedTuple):
    """Row numbers (batches, BATCH), and where each batch's noise starts in `dither`."""

    rows: Ints
    offsets: Ints
    dither: Floats


class Penalties(NamedTuple):
    """What each synapse adds to the loss, for its logic and for its roughness.

    These are `price * log(step + span)`, where `span` is the range of its values, and `ridge *
    amounts²`.
    """

    price: Floats
    step: Floats
    ridge: Floats


class Work(NamedTuple):
    """One batch: where each signal lies among its knots, and each neuron's sum and gradient."""

    cell: NDArray[np.uint32]
    fraction: Floats
    sums: Floats
    gradient: Floats
    tables: Floats


@compiled
def _workspace(graph: NetworkArrays) -> Work:
    signals, neurons = len(graph.samples), len(graph.bias)
    return Work(
        np.zeros((signals, BATCH), np.uint32),
        np.zeros((signals, BATCH)),
        np.zeros((neurons, BATCH)),
        np.zeros((neurons, BATCH)),
        np.zeros((len(graph.source), KNOTS)),
    )


@compiled
def _sample_tables(graph: NetworkArrays, tables: Floats) -> None:
    table = np.empty(KNOTS)
    for synapse in range(len(graph.source)):
        source = graph.source[synapse]
        table[:] = 0.0
        for shape in range(graph.size[synapse]):
            amount = graph.amounts[synapse, shape]
            for knot in range(KNOTS):
                table[knot] += amount * graph.samples[source, shape, knot]
        for knot in range(KNOTS):
            tables[synapse, knot] = table[knot]


@compiled
def _locate(work: Work, signal: int) -> None:
    """Split the positions that lie in `work.fraction` into cells and fractions."""
    cell, fraction = work.cell[signal], work.fraction[signal]
    for row in range(BATCH):
        position = min(max(fraction[row], 0.0), LAST - 1e-9)
        whole = np.int32(position)
        cell[row] = whole
        fraction[row] = position - whole


@compiled
def _forward(graph: NetworkArrays, work: Work, inputs: int) -> None:
    """Add the synapses to `work.sums`, which arrives holding bias and noise."""
    for neuron in range(len(graph.bias)):
        total = work.sums[neuron]
        for synapse in range(graph.first[neuron], graph.first[neuron + 1]):
            source = graph.source[synapse]
            table, cell, fraction = work.tables[synapse], work.cell[source], work.fraction[source]
            for row in range(BATCH):
                left = table[cell[row]]
                total[row] += left + fraction[row] * (table[np.uint32(cell[row] + ONE)] - left)
        signal = inputs + neuron
        if signal < len(graph.samples):
            for row in range(BATCH):
                work.fraction[signal, row] = (total[row] + HIDDEN_LIMIT) * KNOTS_PER_UNIT
            _locate(work, signal)


@compiled
def _backward(graph: NetworkArrays, work: Work, inputs: int) -> None:
    """From the outputs' rows of `work.gradient`, fill those of the hidden neurons."""
    hidden = len(graph.samples) - inputs
    work.gradient[:hidden] = 0.0
    for neuron in range(len(graph.bias) - 1, -1, -1):
        gradient = work.gradient[neuron]
        if neuron < hidden:
            for row in range(BATCH):
                inside = abs(work.sums[neuron, row]) < HIDDEN_LIMIT
                gradient[row] *= KNOTS_PER_UNIT if inside else 0.0
        for synapse in range(graph.first[neuron], graph.first[neuron + 1]):
            source = graph.source[synapse]
            if source >= inputs:
                table, cell = work.tables[synapse], work.cell[source]
                upstream = work.gradient[source - inputs]
                for row in range(BATCH):
                    slope = table[np.uint32(cell[row] + ONE)] - table[cell[row]]
                    upstream[row] += gradient[row] * slope


@compiled
def _errors(rows: RowArrays, batch: Ints, work: Work) -> None:
    """The gradient, at the outputs, of the batch's mean of half the squared error or log-loss."""
    outputs = rows.targets.shape[1]
    start = len(work.sums) - outputs
    for row in range(BATCH):
        top, total = work.sums[start, row], 0.0
        if rows.classify:
            for neuron in range(start, start + outputs):
                top = max(top, work.sums[neuron, row])
            for neuron in range(start, start + outputs):
                work.sums[neuron, row] = np.exp(work.sums[neuron, row] - top)
                total += work.sums[neuron, row]
        else:
            total = 1.0
        weight = rows.weights[batch[row]] / BATCH
        for output in range(outputs):
            error = work.sums[start + output, row] / total - rows.targets[batch[row], output]
            work.gradient[start + output, row] = weight * error


@compiled
def _predict(
    graph: NetworkArrays, rows: RowArrays, batches: Batches, index: int, work: Work
) -> None:
    batch, offset = batches.rows[index], batches.offsets[index]
    for row in range(BATCH):
        for signal in graph.inputs_read:
            work.fraction[signal, row] = rows.positions[batch[row], signal]
    for signal in graph.inputs_read:
        offset = (offset + BATCH) % (len(batches.dither) - BATCH)
        dither, position = batches.dither[offset:], work.fraction[signal]
        for row in range(BATCH):
            position[row] += graph.blur[signal] * dither[row]
        _locate(work, signal)
    for neuron in range(len(graph.bias)):
        offset = (offset + BATCH) % (len(batches.dither) - BATCH)
        dither, total = batches.dither[offset:], work.sums[neuron]
        for row in range(BATCH):
            total[row] = graph.bias[neuron] + graph.noise[neuron] * dither[row]
    _forward(graph, work, rows.positions.shape[1])


@compiled
def _adam(gradient: float, moments: Floats, index: int, rate: float) -> float:
    mean = moments[0, index] = 0.9 * moments[0, index] + 0.1 * gradient
    square = moments[1, index] = 0.99 * moments[1, index] + 0.01 * gradient * gradient
    return rate * mean / np.sqrt(square + 1e-24)


@compiled
def descend(
    graph: NetworkArrays,
    rows: RowArrays,
    batches: Batches,
    penalties: Penalties,
    rates: Floats,
    pace: Floats,
) -> None:
    """One step of Adam per batch, in place. A shape's learning rate is `rates * pace`."""
    inputs = rows.positions.shape[1]
    work = _workspace(graph)
    moments = np.zeros((len(graph.source), 2, graph.amounts.shape[1]))
    bias_moments = np.zeros((2, len(graph.bias)))
    pulls = np.empty(KNOTS)
    slopes = np.empty(graph.amounts.shape[1])
    for step in range(len(batches.rows)):
        # The moments start at zero: leaving the mean's bias uncorrected makes a short warm-up.
        rate = rates[step] * np.sqrt(1 - 0.99 ** (step + 1))
        _sample_tables(graph, work.tables)
        _predict(graph, rows, batches, step, work)
        _errors(rows, batches.rows[step], work)
        _backward(graph, work, inputs)
        for neuron in range(len(graph.bias)):
            gradient = work.gradient[neuron]
            graph.bias[neuron] -= _adam(gradient.sum(), bias_moments, neuron, rate)
            for synapse in range(graph.first[neuron], graph.first[neuron + 1]):
                source = graph.source[synapse]
                cell, fraction = work.cell[source], work.fraction[source]
                pulls[:] = 0.0
                for row in range(BATCH):
                    right = gradient[row] * fraction[row]
                    pulls[cell[row]] += gradient[row] - right
                    pulls[np.uint32(cell[row] + ONE)] += right
                price, value_step = penalties.price[synapse], penalties.step[synapse]
                _add_penalty(work.tables[synapse], price, value_step, pulls)
                size, amounts = graph.size[synapse], graph.amounts[synapse]
                for shape in range(size):
                    slope = 2 * penalties.ridge[synapse, shape] * amounts[shape]
                    for knot in range(KNOTS):
                        slope += pulls[knot] * graph.samples[source, shape, knot]
                    slopes[shape] = slope
                own = moments[synapse]
                for shape in range(size):
                    amounts[shape] -= _adam(slopes[shape], own, shape, rate * pace[shape])


@compiled
def _span(table: Floats) -> tuple[float, float]:
    """A table's mean, and a smooth measure of its range that is exact for a ramp."""
    mean, fourth = table.sum() / KNOTS, 0.0
    for knot in range(KNOTS):
        fourth += (table[knot] - mean) ** 4
    return mean, np.sqrt(np.sqrt(80 * fourth / KNOTS)) + 1e-12


@compiled
def spans(tables: Floats) -> Floats:
    found = np.empty(len(tables))
    for index in range(len(tables)):
        found[index] = _span(tables[index])[1]
    return found


@compiled
def _add_penalty(table: Floats, price: float, step: float, pulls: Floats) -> None:
    """Add the gradient of `price * log(step + span)` to `pulls`."""
    mean, width = _span(table)
    factor = price / (step + width) * 80 / (KNOTS * width**3)
    common = 0.0
    for knot in range(KNOTS):
        common += (table[knot] - mean) ** 3
    for knot in range(KNOTS):
        pulls[knot] += factor * ((table[knot] - mean) ** 3 - common / KNOTS)


@compiled
def evaluate(graph: NetworkArrays, rows: RowArrays, batches: Batches) -> Floats:
    """The outputs (batches, outputs, BATCH)."""
    work = _workspace(graph)
    outputs = rows.targets.shape[1]
    results = np.empty((len(batches.rows), outputs, BATCH))
    _sample_tables(graph, work.tables)
    for index in range(len(batches.rows)):
        _predict(graph, rows, batches, index, work)
        for output in range(outputs):
            for row in range(BATCH):
                results[index, output, row] = work.sums[output - outputs, row]
    return results


@compiled
def measure(
    graph: NetworkArrays, rows: RowArrays, batches: Batches, probes: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each synapse's table, the loss's curvature at each knot, and the share of the rows there.

    `probes` (batches, outputs, BATCH) are random output errors whose covariance is the curvature of
    the loss. Back-propagated and squared, they estimate that curvature at every neuron.
    """
    work = _workspace(graph)
    outputs = rows.targets.shape[1]
    curvature = np.zeros((len(graph.source), KNOTS))
    mass = np.zeros((len(graph.samples), KNOTS))
    _sample_tables(graph, work.tables)
    for index in range(len(batches.rows)):
        _predict(graph, rows, batches, index, work)
        for output in range(outputs):
            for row in range(BATCH):
                work.gradient[output - outputs, row] = probes[index, output, row]
        _backward(graph, work, rows.positions.shape[1])
        for neuron in range(len(graph.bias)):
            for synapse in range(graph.first[neuron], graph.first[neuron + 1]):
                source = graph.source[synapse]
                for row in range(BATCH):
                    knot = work.cell[source, row] + (work.fraction[source, row] > 0.5)
                    curvature[synapse, knot] += work.gradient[neuron, row] ** 2
        for signal in range(len(mass)):
            for row in range(BATCH):
                mass[signal, work.cell[signal, row] + (work.fraction[signal, row] > 0.5)] += 1
    return work.tables, curvature / batches.rows.size, mass / batches.rows.size
