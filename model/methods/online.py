"""Wavelet neurons that learn one sample at a time, alone or in layers."""

import math
from copy import deepcopy
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.train.basis import HIDDEN_LIMIT
from wavelut.model.train.checks import check_trainable
from wavelut.model.train.problem import Goal, column_ranges
from wavelut.model.training import Training
from wavelut.model.wavelets import Bank, wavelet_named

from . import kernels
from .graph import rescaled
from .options import GROUPS, ONLINE_RULES, LayersOptions, NeuronOptions
from .outcome import conclude
from .start import first_neurons
from .task import Task

MAX_WAVELETS = 100_000
START_ROWS = 1000
# Unless the passes are given, there are enough for this many samples.
NEURON_SAMPLES = 50_000
LAYERS_SAMPLES = 300_000
CHECKPOINTS = 20
# Widths stay within this factor of their start.
WIDTH_FREEDOM = 4.0
UNBOUNDED = 1e30


class Learner:
    """A wavelet neuron per output, or with LayersOptions a network of them, that learns online.

    `data` fixes the columns, their ranges and the start, and is not learned.

        learner = Learner(data, NeuronOptions(wavelet="rasp"))
        forecasts = learner.partial_fit(data.x, data.y)
    """

    def __init__(
        self,
        data: Dataset,
        options: NeuronOptions,
        *,
        seed: int | np.random.Generator = 0,
        class_weights: Floats | None = None,
    ) -> None:
        if options.rule not in ONLINE_RULES:
            raise WavelutError(f"the rule {options.rule} is not an online rule")
        check_trainable(data)
        goal = Goal.of(data, None)
        self._columns, self._centre, self._spread = data.take(slice(0)), goal.centre, goal.spread
        weights = np.ones(len(goal.centre)) if class_weights is None else class_weights
        self._class_weights = weights / weights.max()
        hidden = options.hidden if isinstance(options, LayersOptions) else ()
        ranges, usable = column_ranges(data.x)
        sizes = np.array([len(usable), *hidden, len(goal.centre)])
        if (count := options.wavelets * sizes[:-1] @ sizes[1:]) > MAX_WAVELETS:
            raise WavelutError(f"that makes {count:,} wavelets, and the limit is {MAX_WAVELETS:,}")
        rows = slice(None, None, 1 + len(data) // START_ROWS)
        random = np.random.default_rng(seed)
        neurons = first_neurons(
            data.take(rows), goal.targets[rows], ranges, usable, hidden, options, random
        )
        ranges = np.r_[ranges, np.tile([-HIDDEN_LIMIT, HIDDEN_LIMIT], (sum(hidden), 1))]
        self._wavelet = wavelet_named(options.wavelet)
        self._state = _flattened(neurons, ranges, options)
        kind = ONLINE_RULES.index(options.rule)
        self._rule = kernels.RuleSettings(
            kind,
            float((options.forgetting, options.damping, options.rate)[kind]),
            options.as_printed,
            "weights" in options.learn,
            goal.classify,
            options.turning_points,
            float(options.steepness),
            float(options.turning_rate),
        )

    def partial_fit(self, x: ArrayLike, y: ArrayLike, latest: ArrayLike | None = None) -> Floats:
        """Learn the rows in turn, and return what was predicted for each just before it.

        `x` is (rows, inputs) and `y` is (rows, targets), with indices for classes. The
        turning-point rule also needs the targets' `latest` known values, shaped like `y`.
        """
        columns = self._columns
        x = _table(x, "x", len(columns.inputs))
        y = _table(y, "y", len(columns.targets), len(x))
        if self._rule.turning and (latest is None or columns.classes):
            raise WavelutError("the turning-point rule needs a series of numbers: give lags")
        if columns.classes:
            if not np.isin(y, range(len(columns.classes))).all():
                raise WavelutError(f"y must hold class indices below {len(columns.classes)}")
            labels = y[:, 0].astype(np.int64)
            targets, weights = np.eye(len(columns.classes))[labels], self._class_weights[labels]
        else:
            targets, weights = (y - self._centre) / self._spread, np.ones(len(y))
        known = targets
        if self._rule.turning and latest is not None:
            known = (_table(latest, "latest", y.shape[1], len(y)) - self._centre) / self._spread
        if np.abs(targets).max(initial=0) > kernels.DIVERGED / 1e3:
            raise WavelutError("y lies over a million standard deviations from the first rows")
        forecasts = np.empty(targets.shape)
        finished = kernels.learn(self._state, self._rule, x, targets, weights, known, forecasts)
        if not (finished and np.isfinite(self._state.parameters).all()):
            raise WavelutError("the rule diverged: take smaller steps, or do without as_printed")
        return self._centre + self._spread * forecasts

    def predict(self, x: ArrayLike) -> Floats:
        """Targets or class scores (rows, outputs), without learning."""
        return self.network().predict(_table(x, "x", len(self._columns.inputs)))

    def network(self) -> Network:
        """A copy of the network as it is now."""
        state, columns, outputs = self._state, self._columns, len(self._centre)
        by_synapse = state.parameters.reshape(4, len(state.sources), -1).swapaxes(0, 1).copy()
        banks = (Bank(c, s, a, self._wavelet) for _, c, s, a in by_synapse)
        synapses = [*map(Synapse, state.sources.tolist(), banks, by_synapse[:, kernels.WEIGHTS])]
        by_neuron = (tuple(synapses[start:end]) for start, end in pairwise(state.first))
        neurons = list(map(Neuron, state.biases.tolist(), by_neuron))
        neurons[-outputs:] = map(rescaled, neurons[-outputs:], self._spread, self._centre)
        names = columns.inputs, columns.targets, columns.classes
        return Network(*names, tuple(neurons), state.ranges.copy())


def _table(values: ArrayLike, name: str, columns: int, rows: int | None = None) -> Floats:
    """`values` as (rows, columns). A single row or column may be flat."""
    table = np.array(values, np.float64, order="C", ndmin=1)
    if table.ndim == 1 and columns in (1, len(table)):
        table = table.reshape(-1, columns)
    if table.shape != (len(table) if rows is None else rows, columns):
        wanted = f"({'rows' if rows is None else rows}, {columns})"
        raise WavelutError(f"{name} must have the shape {wanted}, not {table.shape}")
    if not np.isfinite(table).all():
        raise WavelutError(f"{name} holds values that are not finite")
    return table


def _flattened(neurons: list[Neuron], ranges: Floats, options: NeuronOptions) -> kernels.State:
    synapses = [synapse for neuron in neurons for synapse in neuron.synapses]
    by_synapse = [[s.weights, s.bank.centres, s.bank.scales, s.bank.alphas] for s in synapses]
    parameters = np.hstack(by_synapse)
    sources = np.array([synapse.source for synapse in synapses])
    counts = [len(neuron.synapses) for neuron in neurons]
    first, owners = np.r_[0, np.cumsum(counts)], np.arange(len(neurons))
    ones = np.ones(parameters.shape[1])
    if options.as_printed:
        units = np.ones_like(parameters)
        low, high = parameters - UNBOUNDED, parameters + UNBOUNDED
        ends, owners = np.arange(len(synapses) + 1), np.repeat(owners, counts)
    else:
        scales = parameters[kernels.SCALES]
        least, most = ranges[np.repeat(sources, options.wavelets)].T
        units = np.array([ones, 1 / scales, scales, ones])
        low = np.array([-UNBOUNDED * ones, least - 1 / scales, scales / WIDTH_FREEDOM, 0 * ones])
        high = np.array([UNBOUNDED * ones, most + 1 / scales, scales * WIDTH_FREEDOM, ones])
        ends = first
    units[[group not in options.learn for group in GROUPS]] = 0
    return kernels.State(
        kernels.table_of(wavelet_named(options.wavelet)),
        parameters,
        units,
        low,
        high,
        np.array([neuron.bias for neuron in neurons]),
        sources,
        first,
        ranges,
        np.column_stack([options.wavelets * ends[:-1], options.wavelets * ends[1:], owners]),
        np.ones((4, len(owners))),
    )


def passes_for(options: NeuronOptions, rows: int) -> int:
    samples = LAYERS_SAMPLES if isinstance(options, LayersOptions) else NEURON_SAMPLES
    return options.passes or max(round(samples / rows), 1)


def run_passes(
    learner: Learner, rows: Dataset, passes: int, shuffle: np.random.Generator | None
) -> None:
    """Pass over the `rows`, in their own order or each time in a new one."""
    together = max(NEURON_SAMPLES // len(rows), 1)
    for done in range(0, passes, together):
        order = np.tile(np.arange(len(rows)), (min(together, passes - done), 1))
        batch = rows.take((shuffle.permuted(order, axis=1) if shuffle else order).ravel())
        learner.partial_fit(batch.x, batch.y, batch.latest)


def fit_online(task: Task, options: NeuronOptions) -> Training:
    """The methods `neuron` and `layers`."""
    data = task.data
    learning, checking = data.take(task.learning), data.take(task.checking)
    learner = Learner(data, options, seed=task.random, class_weights=task.class_weights)
    passes, done = passes_for(options, len(data)), 0
    least, best = math.inf, learner
    while done < passes:
        more = min(math.ceil(passes / CHECKPOINTS), passes - done)
        run_passes(learner, learning, more, None if data.series else task.random)
        done += more
        criterion = task.goal.criterion(learner.predict(checking.x), task.checking)
        task.say(f"pass {done} of {passes}: checking loss {criterion:.4g}")
        if options.passes or criterion < least:
            least, best = criterion, deepcopy(learner)
    forecasts = None
    if data.series and task.learning[-1] < task.checking[0]:
        # The newest rows matter most to a rule that forgets, so the last pass goes on to the end.
        forecasts = best.predict(checking.x)
        run_passes(best, checking, 1, None)
    return conclude(best.network(), data, task.checking, task.class_weights, forecasts=forecasts)
