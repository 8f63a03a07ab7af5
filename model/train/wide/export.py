"""Trained joint tables as a Network, without the wires and tables that have no effect."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints, Mask, address_of
from wavelut.model.network import JointSynapse, Network, Neuron
from wavelut.model.train.problem import Problem

from .comparisons import Comparisons
from .descent import JointTables

# The sites that counting takes for each vote, beside its table.
COUNTING_SITES = 0.85


class TruthTable(NamedTuple):
    """A truth table over different `wires`, all of which matter. A constant has none."""

    wires: tuple[int, ...]
    entries: Mask


def as_network(
    tables: JointTables, comparisons: Comparisons, problem: Problem, gain: float
) -> Network:
    """The network whose standardized outputs are `gain` times those of `tables`."""
    table, goal, first = problem.coding.table, problem.goal, len(comparisons)
    constants: dict[int, bool] = {}
    functions = []
    for signal, (wires, leanings) in enumerate(
        zip(tables.wires, tables.leanings, strict=True), first
    ):
        functions.append(function := reduced(wires.tolist(), leanings > 0, constants))
        if not function.wires:
            constants[signal] = bool(function.entries[0])
    hidden: list[Neuron] = []

    def as_hidden(joint: JointSynapse) -> tuple[int, float]:
        hidden.append(Neuron(0.0, (), (joint,)))
        return len(table.inputs) + len(hidden) - 1, 0.5

    @cache
    def compared(wire: int) -> tuple[int, float]:
        """The signal and the threshold that give a wire's bit. Unread tables are never reached."""
        if wire >= first:
            return as_hidden(joint_of(functions[wire - first], 1.0))
        source = int(comparisons.source[wire])
        low, high = float(comparisons.low[wire]), float(comparisons.high[wire])
        if np.isinf(high):
            return source, low
        return as_hidden(JointSynapse((source, source), (low, high), np.array([0.0, 1, 0, 0])))

    def joint_of(function: TruthTable, step: float) -> JointSynapse:
        sources, thresholds = zip(*map(compared, function.wires), strict=True)
        return JointSynapse(sources, thresholds, step * function.entries)

    outputs = []
    for output, spread in enumerate(gain * goal.spread):
        own = [functions[index] for index in np.flatnonzero(tables.votes == output)]
        always = sum(bool(each.entries[0]) for each in own if not each.wires)
        bias = goal.centre[output] + spread * (tables.bias[output] + tables.step * always)
        joints = tuple(joint_of(each, spread * tables.step) for each in own if each.wires)
        outputs.append(Neuron(float(bias), (), joints))
    ranges: Floats = np.r_[comparisons.ranges, np.tile([0.0, 1.0], (len(hidden), 1))]
    return Network(table.inputs, table.targets, table.classes, (*hidden, *outputs), ranges)


def reduced(wires: Sequence[int], entries: Mask, constants: dict[int, bool]) -> TruthTable:
    """The table `entries` over `wires`, of which some may be equal, and some are `constants`."""
    kept = [wire for wire in dict.fromkeys(wires) if wire not in constants]
    addresses: Ints = np.arange(1 << len(kept))
    bits = {wire: addresses >> slot & 1 for slot, wire in enumerate(kept)}
    read = [bits[wire] if wire in bits else 0 * addresses + constants[wire] for wire in wires]
    entries = entries[address_of(read)]
    for slot in reversed(range(len(kept))):
        halves = entries.reshape(-1, 2, 1 << slot)
        if (halves[:, 0] == halves[:, 1]).all():
            entries = halves[:, 0].ravel()
            del kept[slot]
    return TruthTable(tuple(kept), entries)


def estimated_sites(network: Network) -> float:
    """On six-input LUTs. An input with one threshold needs no comparison if its port is a code."""
    inputs, joints = len(network.inputs), network.joints
    pairs = {pair for each in joints for pair in zip(each.sources, each.thresholds, strict=True)}
    compared = [source for source, _ in pairs if source < inputs]
    tables = sum(len(joint.sources) > 1 for joint in joints)
    votes = len(joints) - network.hidden_count
    return len(compared) - len(set(compared)) + tables + COUNTING_SITES * votes
