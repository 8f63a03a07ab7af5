"""Free run: a series model that reads its own earlier results in place of the measured targets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.dataset import Dataset, Series
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network
from wavelut.model.program import MAX_JOINT_BITS, Program
from wavelut.model.series import histories

from .engine import Feedback, evaluate
from .hot_loop import COMPILE_FROM, run_loop

PIECES, ROUGH_PIECES = 2048, 64
# Where a piece's cubic meets its synapse, as fractions of the piece.
NODES = np.linspace(0, 1, 4)


class JointArrays(NamedTuple):
    """A network's joints, of which each neuron's begin at `firsts`. Spare bits are never set."""

    firsts: Ints
    sources: Ints
    thresholds: Floats
    entries: Floats

    @classmethod
    def of(cls, network: Network) -> "JointArrays":
        joints = network.joints
        shape, never = (len(joints), MAX_JOINT_BITS), np.finfo(float).max
        sources, thresholds = np.zeros(shape, np.int64), np.full(shape, never)
        entries = np.zeros((len(joints), 1 << MAX_JOINT_BITS))
        for index, joint in enumerate(joints):
            sources[index, : len(joint.sources)] = joint.sources
            thresholds[index, : len(joint.sources)] = joint.thresholds
            entries[index, : len(joint.entries)] = joint.entries
        firsts = np.cumsum([0] + [len(neuron.joints) for neuron in network.neurons])
        return cls(firsts, sources, thresholds, entries)


def feeds_back(series: Series | None, targets: Sequence[str]) -> bool:
    """Whether a free run has a meaning: the past of a target is among the lagged inputs."""
    return series is not None and any(tap.column in targets for tap in series.taps)


def is_plant(data: Dataset) -> bool:
    """Whether a model of `data` is meant to run free: at horizon 0, from its targets' past."""
    return bool(data.series and not data.series.horizon and feeds_back(data.series, data.targets))


def check_feeds_back(series: Series | None, targets: Sequence[str]) -> Series:
    if series is None:
        raise WavelutError("a free run needs a series: train with --lags")
    if not feeds_back(series, targets):
        raise WavelutError(
            "a free run has nothing to feed back, since this model reads no target's own past: "
            "a target of numbers gets one with --lags TARGET=N"
        )
    return series


def free_run(model: Network | Program, data: Dataset, *, rough: bool = False) -> Floats:
    """Predictions (rows, targets) for the rows of a series, each from the predictions before it.

    Measured targets are read only at the start, and again wherever `data.times` skips a sample.
    A Program's result is decoded, and then encoded on the input port, as a sender would do it.
    A `rough` run is for comparing many networks: it follows their curves less closely.
    """
    series = check_feeds_back(data.series, data.targets)
    assert data.times is not None
    return _run(model, series, data.targets, data.x, data.times, rough)


def free_run_samples(
    model: Network | Program,
    series: Series,
    targets: Sequence[str],
    samples: Floats,
    columns: Sequence[str],
) -> Floats:
    """The same for a table with a row per sample. Rows without a result are NaN.

    Once a run has started, its targets may be NaN. NaN in another column, or in all, is a gap.
    """
    empty = np.isnan(samples)
    fed = np.array([name in targets for name in columns], bool)
    gaps = empty[:, ~fed].any(axis=1) | (empty.all(axis=1) & fed.any())
    # The first results of a run lie `horizon` samples ahead, so all before those must be measured.
    known = ~_any_within(empty[:, fed].any(axis=1), series.warmup, series.horizon - 1)
    full = ~_any_within(gaps, series.warmup, int(series.horizon > 0) - 1)
    full &= ~empty[:, ~fed].any(axis=1)
    rows = np.arange(len(samples))
    started = np.maximum.accumulate(np.where(known & full, rows, -1))
    times = rows[started > np.maximum.accumulate(np.where(full, -1, rows))]
    taps = [tap for tap in series.taps if tap.column in columns]
    x = np.zeros((len(times), len(series.taps)))
    lagged = histories(np.nan_to_num(samples), columns, taps, series.warmup)
    x[:, [series.taps.index(tap) for tap in taps]] = lagged[times]
    results = np.full((len(samples), len(targets)), np.nan)
    results[times] = _run(model, series, targets, x, times)
    return results


def _any_within(marked: ArrayLike, before: int, after: int) -> Mask:
    """For each row, whether one from `before` it to `after` it is marked or precedes the table."""
    counts = np.r_[0, np.cumsum(marked)]
    rows = np.arange(len(counts) - 1)
    first, end = (np.clip(edge, 0, len(rows)) for edge in (rows - before, rows + after + 1))
    return (counts[end] > counts[first]) | (rows < before)


def _run(
    model: Network | Program,
    series: Series,
    targets: Sequence[str],
    x: Floats,
    times: Ints,
    rough: bool = False,
) -> Floats:
    rows = np.arange(len(times), dtype=np.int64)
    restarts = np.diff(times, prepend=times[:1]) != 1
    links = [
        (targets.index(column), lag + series.horizon) if column in targets else (0, 0)
        for column, lag in series.taps
    ]
    outputs, distances = np.array(links, np.int64).T.copy()
    feedback = Feedback(outputs, distances, rows - np.maximum.accumulate(rows * restarts))
    if isinstance(model, Program):
        return evaluate(model.unrolled, x, [tap.name for tap in series.taps], feedback)
    return _in_float(model, x, feedback, rough)


def _in_float(network: Network, x: Floats, feedback: Feedback, rough: bool) -> Floats:
    """Synapses are Python functions, so the loop reads each as cubic pieces over its range."""
    synapses, pieces = network.synapses, ROUGH_PIECES if rough else PIECES
    fractions = ((np.arange(pieces)[:, None] + NODES) / pieces).ravel()
    to_powers = np.linalg.inv(np.vander(NODES)).T
    cubics = np.empty((len(synapses), pieces, len(NODES)))
    for cubic, synapse in zip(cubics, synapses, strict=True):
        low, high = network.ranges[synapse.source]
        cubic[:] = synapse(low + (high - low) * fractions).reshape(pieces, -1) @ to_powers
    results = np.empty((len(x), network.output_count))
    run_loop(
        _propagate,
        COMPILE_FROM if rough else len(x) * (network.synapse_count + x.shape[1]),
        np.array([neuron.bias for neuron in network.neurons], np.float64),
        np.cumsum([0] + [len(neuron.synapses) for neuron in network.neurons]),
        np.array([synapse.source for synapse in synapses], np.int64),
        cubics,
        JointArrays.of(network),
        np.array(network.ranges, np.float64, order="C"),
        np.array(x, np.float64, order="C"),
        feedback,
        results,
    )
    return results


def _propagate(
    biases: Floats,
    first_synapses: Ints,
    sources: Ints,
    cubics: Floats,
    joints: JointArrays,
    ranges: Floats,
    x: Floats,
    feedback: Feedback,
    results: Floats,
) -> None:
    inputs, (fed_outputs, distances, ages) = x.shape[1], feedback
    signals, pieces = np.empty(inputs + len(biases)), cubics.shape[1]
    for row in range(len(x)):
        for column in range(inputs):
            if 0 < distances[column] <= ages[row]:
                signals[column] = results[row - distances[column], fed_outputs[column]]
            else:
                signals[column] = x[row, column]
        for neuron in range(len(biases)):
            total = biases[neuron]
            for synapse in range(first_synapses[neuron], first_synapses[neuron + 1]):
                source = sources[synapse]
                low, high = ranges[source, 0], ranges[source, 1]
                position = 0.0
                if high > low and signals[source] > low:
                    position = min((signals[source] - low) / (high - low), 1.0) * pieces
                piece = min(int(position), pieces - 1)
                value = 0.0
                for power in range(4):
                    value = value * (position - piece) + cubics[synapse, piece, power]
                total += value
            for joint in range(joints.firsts[neuron], joints.firsts[neuron + 1]):
                address = 0
                for bit, source in enumerate(joints.sources[joint]):
                    value = min(max(signals[source], ranges[source, 0]), ranges[source, 1])
                    address += int(value >= joints.thresholds[joint, bit]) << bit
                total += joints.entries[joint, address]
            signals[inputs + neuron] = total
        results[row] = signals[len(signals) - results.shape[1] :]
