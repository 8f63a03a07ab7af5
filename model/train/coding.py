"""The signals that training reads in place of the columns, and the way back to the columns.

*Labels* are placed by their effect on the learning rows, so that a smooth synapse can follow them.
A column whose rows crowd into a sliver of its range also gets *zooms*: copies that are clamped to
that sliver. In the finished network a zoom is a hidden neuron.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.wavelets import FUNCTIONS, Bank

MOST_ROWS = 20_000
# A column gets a zoom if a sliver of its range holds this share of the rows, ties not counted.
SLIVER, CROWD = 1 / 256, 0.15
ZOOM = 64
MOST_ZOOMS = 3
# Whole numbers may be labels if there are so many different ones, within this range.
FEWEST_NUMBERS, MOST_NUMBERS, WIDEST_NUMBERS = 12, 256, 1023
ROWS_PER_NUMBER = 3
# Von Neumann's ratio is 2 for effects in no order, and near 0 for those on a curve.
RAGGED = 1.0
# Effects count if the chance that noise gives them is below this.
SIGNIFICANCE = 1e-3
SWEEPS = 4


class Zoom(NamedTuple):
    source: int
    low: float
    high: float


class Places(NamedTuple):
    """The `places` at which training sees each of a column's sorted `values`."""

    values: Floats
    places: Floats


class Coding:
    """`data` has the inputs of the `table`, recoded by its `learning` rows, and then the zooms."""

    def __init__(self, table: Dataset, learning: Ints | None = None) -> None:
        self.table = self.data = table
        self.labels = {} if learning is None else _place_labels(table, learning[:MOST_ROWS])
        plain = [s for s in range(len(table.inputs)) if not (table.series or s in self.labels)]
        self.zooms = [zoom for source in plain for zoom in _zooms(table.x[:, source], source)]
        if self.labels or self.zooms:
            zoomed = [np.clip(table.x[:, source], low, high) for source, low, high in self.zooms]
            x = np.column_stack([table.x, *zoomed])
            for source, (values, places) in self.labels.items():
                x[:, source] = places[np.searchsorted(values, x[:, source])]
            names = tuple(f"\0zoom {number}" for number in range(len(zoomed)))
            self.data = replace(table, inputs=table.inputs + names, x=x)
        self.learned = np.c_[table.x.min(axis=0), table.x.max(axis=0)]

    def outline(self, signal: int) -> Floats:
        """The values that a signal's synapses must tell apart: those that no zoom on it holds."""
        column, inputs = self.data.x[:, signal], len(self.table.inputs)
        source = signal if signal < inputs else self.zooms[signal - inputs].source
        for zoom in self.zooms[max(signal - inputs + 1, 0) :]:
            if zoom.source == source:
                outside = (column < zoom.low) | (column > zoom.high)
                return np.r_[column[outside], column.min(), column.max()]
        return np.ascontiguousarray(column)

    def restore(self, network: Network) -> Network:
        """The same network, which reads `data`, as one that reads the table."""
        inputs, signals = len(self.table.inputs), len(network.ranges)
        ranges, read = network.ranges.copy(), {synapse.source for synapse in network.synapses}
        kept = np.ones(signals, bool)
        neurons = []
        for signal, (source, low, high) in enumerate(self.zooms, inputs):
            kept[signal], ranges[signal] = signal in read, (low, high)
            if signal in read:
                neurons.append(Neuron(0.0, (Synapse(source, Bank.single("identity"), np.ones(1)),)))
        numbers, tents = np.cumsum(kept) - 1, {}
        for source, (values, _) in self.labels.items():
            ones = np.ones(len(values))
            tents[source] = Bank(values, ones, ones, FUNCTIONS["triangular"])
            ranges[source] = values[[0, -1]]
        for neuron in network.neurons:
            bias, synapses = neuron.bias, []
            for synapse in neuron.synapses:
                if synapse.source in tents:
                    effects = synapse(self.labels[synapse.source].places)
                    # A number that no row held then has the mean effect.
                    bias += float(effects.mean())
                    synapse = Synapse(
                        synapse.source, tents[synapse.source], effects - effects.mean()
                    )
                synapses.append(replace(synapse, source=int(numbers[synapse.source])))
            neurons.append(Neuron(bias, tuple(synapses)))
        names = self.table.inputs, network.targets, network.classes
        return Network(*names, tuple(neurons), ranges[kept], self.learned)


def may_hold_labels(table: Dataset) -> list[int]:
    """The inputs with more than two labels, and those whose whole numbers could be labels."""
    found = []
    for source, name in enumerate(table.columns):
        column = table.x[:MOST_ROWS, source]
        if name in table.categories:
            found += [source] * (len(table.categories[name]) > 2)
        elif not table.series and (column == column.round()).all():
            column = table.x[:, source]
            most = min(MOST_NUMBERS, len(table) / ROWS_PER_NUMBER)
            narrow = np.ptp(column) <= WIDEST_NUMBERS and (column == column.round()).all()
            found += [source] * bool(narrow and FEWEST_NUMBERS <= len(np.unique(column)) <= most)
    return found


def _place_labels(table: Dataset, rows: Ints) -> dict[int, Places]:
    """Place each label by its effect beside the other inputs, which only `rows` have a say in."""
    sources = may_hold_labels(table)
    if not sources:
        return {}
    y = np.eye(len(table.classes))[table.labels[rows]] if table.classes else _unit(table.y[rows])
    y = y - y.mean(axis=0)
    values = {source: np.unique(table.x[:, source]) for source in sources}
    codes = {source: np.searchsorted(values[source], table.x[rows, source]) for source in sources}
    named = [source for source in sources if table.columns[source] in table.categories]
    labelled = named + [s for s in sources if s not in named and _is_ragged(codes[s], y)]
    if not labelled:
        return {}

    # Backfitting: a line in the other inputs and each column's effects take turns on the residual.
    others = np.c_[_unit(np.delete(table.x[rows], labelled, axis=1)), np.ones(len(rows))]
    solver = np.linalg.pinv(others.T @ others, hermitian=True) @ others.T
    effects = {source: np.zeros((len(values[source]), y.shape[1])) for source in labelled}
    for _ in range(SWEEPS):
        y -= others @ (solver @ y)
        for source in labelled:
            y += effects[source][codes[source]]
            effects[source] = _effects(codes[source], y, len(values[source]))
            y -= effects[source][codes[source]]

    placed = {}
    for source in labelled:
        # Labels without an effect of their own go by name, as the reader's order has seen all rows.
        names = np.array(table.categories.get(table.columns[source], ()))
        keys = names[values[source].astype(int)] if len(names) else values[source]
        places = np.argsort(np.argsort(keys)) / len(keys)
        if effects[source].any():
            direction = np.linalg.svd(effects[source], full_matrices=False)[2][0]
            along = effects[source] @ direction * np.sign(direction[np.abs(direction).argmax()])
            places = along / np.ptp(along) + 1e-3 * places
        placed[source] = Places(values[source], places)
    return placed


def _effects(codes: Ints, y: Floats, count: int) -> Floats:
    """Each label's mean of `y`, shrunk as far as it may be noise, or all 0 if they all may be."""
    members = sparse.csr_array((np.ones(len(codes)), (codes, range(len(codes)))), (count, len(y)))
    sizes, sums = members.sum(axis=1)[:, None], members @ (y - y.mean(axis=0))
    seen = np.count_nonzero(sizes)
    between = np.sum(sums**2 / np.maximum(sizes, 1))
    within = max(len(y) * y.var(axis=0).sum() - between, 1e-12 * between) + 1e-300
    ratio = between / max(seen - 1, 1) / (within / max(len(y) - seen, 1))
    if not fdtrc(seen - 1, len(y) - seen, ratio) < SIGNIFICANCE:
        return np.zeros_like(sums)
    return sums / (sizes + len(y) / seen / (ratio - 1))


def _is_ragged(codes: Ints, y: Floats) -> bool:
    """Whether the numbers have an effect, and neighbours are no more alike in it than any two."""
    sizes = np.bincount(codes)
    effects, sizes = _effects(codes, y, len(sizes))[sizes > 0], sizes[sizes > 0]
    steps = np.minimum(sizes[1:], sizes[:-1]) @ np.diff(effects, axis=0) ** 2
    # Under a weak effect the noise alone makes steps, each of twice its variance.
    chance = 2 * len(sizes) * y.var(axis=0).sum()
    return bool(steps.sum() - chance > RAGGED * np.sum(sizes @ effects**2))


def _unit(values: Floats) -> Floats:
    """Columns with a mean of 0 and a deviation of 1. Dividing first keeps huge squares finite."""
    values = values / np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)


def _zooms(column: Floats, source: int) -> list[Zoom]:
    """Ever narrower windows on the crowded part. Each width is a power of two, so it is a shift."""
    sample = column[:: 1 + len(column) // MOST_ROWS]
    values = np.unique(sample)
    zooms: list[Zoom] = []
    width = 2 ** np.ceil(np.log2(np.ptp(column) or 1.0))
    while len(zooms) < MOST_ZOOMS:
        ends = np.searchsorted(values, values + SLIVER * width)
        start = int(np.argmax(ends - np.arange(len(values))))
        if ends[start] - start < max(CROWD * len(sample), FEWEST_NUMBERS):
            break
        centre, width = values[start] + SLIVER * width / 2, width / ZOOM
        low = np.floor(max(centre - width / 2, values[0]) / width * 8) * width / 8
        zooms.append(Zoom(source, float(low), float(low + width)))
        values = values[(values >= low) & (values <= low + width)]
    return zooms
