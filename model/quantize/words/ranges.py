"""The range of each input within which the result holds: the data's, or one that the user gave."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network
from wavelut.model.port import Port, width_of
from wavelut.model.program import Program
from wavelut.model.read.layout import listing

from .conversion import with_inputs

Ranges = Mapping[str, tuple[float, float]]


def stated_ranges(texts: Sequence[str], data: Dataset) -> dict[str, tuple[float, float]]:
    """The ranges in texts such as `COL=LOW:HIGH`, by column."""
    numeric = [name for name in dict.fromkeys(data.columns) if name not in data.categories]
    ranges: dict[str, tuple[float, float]] = {}
    for text in texts:
        column, _, ends = map(str.strip, text.rpartition("="))
        try:
            low, high = map(float, ends.split(":"))
        except ValueError:
            low = high = math.nan
        if not (column and -math.inf < low < high < math.inf):
            raise WavelutError(f"--input-range takes COL=LOW:HIGH, with LOW < HIGH, not {text!r}")
        if column not in numeric:
            raise WavelutError(
                f"--input-range: {column!r} is no input of numbers; choose from {listing(numeric)}"
            )
        if ranges.setdefault(column, (low, high)) != (low, high):
            raise WavelutError(f"--input-range {text!r} is a second range for the same column")
        least, most = data_ranges(data)[column]
        if high < least or low > most:
            raise WavelutError(
                f"--input-range {text!r} holds no row: the values run from {least:g} to {most:g}"
            )
    return ranges


def data_ranges(data: Dataset) -> dict[str, tuple[float, float]]:
    """The least and the greatest value of each input column, over all its lags."""
    lows, highs, columns = data.x.min(axis=0), data.x.max(axis=0), np.array(data.columns)
    own = {name: columns == name for name in data.columns}
    return {name: (float(lows[at].min()), float(highs[at].max())) for name, at in own.items()}


def within(network: Network, columns: Sequence[str], seen: Ranges, stated: Ranges) -> Network:
    """`network`, whose inputs come from `columns`, for the `stated` ranges and else those `seen`.

    A straight line is followed to the ends of a stated range. A curve is followed as far as
    training took it, since wavelets say nothing beyond.
    """
    ranges = network.ranges.copy()
    curved = {synapse.source for synapse in network.synapses if synapse.slope is None}
    for index, column in enumerate(columns):
        if column in stated:
            ends = [*stated[column], *seen[column]]
            reach = ranges[index] if index in curved else (-math.inf, math.inf)
            ranges[index] = np.clip([min(ends), max(ends)], *reach)
    learned = np.array([stated.get(column, seen[column]) for column in columns])
    return replace(network, ranges=ranges, learned=learned)


def widened(program: Program, ranges: Ranges) -> Program:
    """`program`, with more bits on each input port that does not hold its range."""

    def holding(port: Port) -> Port:
        if port.column not in ranges:
            return port
        ends = [math.floor((end - port.offset) / port.scale + 0.5) for end in ranges[port.column]]
        low, high = min(port.low, *ends), max(port.high, *ends)
        return replace(port, width=width_of(low, high), signed=low < 0)

    ports = tuple(map(holding, program.inputs))
    return program if ports == program.inputs else with_inputs(program, ports)
