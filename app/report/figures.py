"""The data of the plots: the key `figures` of report.json, which docs/report.md describes.

Signals are numbered: the inputs, the hidden neurons, then the outputs. A dictionary by kind has
the key "float", and after quantizing also "fixed".
"""

from msgspec import UNSET, Struct, UnsetType

from wavelut.records import Json


class SignalFigures(Struct, omit_defaults=True):
    """`counts` is a histogram of the rows over `range`, and `labels` are those of a category."""

    name: str
    range: list[float] = []
    counts: list[int] = []
    labels: list[str] = []


class TableSteps(Struct):
    """`values` begin at the fractions `starts` of the range. Without those, they are samples."""

    starts: list[float] | None
    values: list[float]


class SynapseFigures(Struct, omit_defaults=True):
    """`spread` is the standard deviation on the rows. Only a synapse that is drawn has more."""

    source: int
    target: int
    spread: float
    curve: list[float] = []
    table: TableSteps | UnsetType | None = UNSET


class TargetFigures(Struct):
    """Some rows' `samples` by kind and as "actual", and a histogram of the residuals by kind."""

    name: str
    samples: dict[str, list[float]]
    edges: list[float]
    counts: dict[str, list[int]]


class RoundingFigures(Struct):
    """Fixed point minus float at the outputs, and each neuron's part of it."""

    rows: int
    rms: float
    rms_by_neuron: list[float]


class RocFigures(Struct):
    """By kind: the area under the curve, and some of its points (false, true positives in %)."""

    positive: str
    areas: dict[str, float]
    curves: dict[str, list[tuple[float, float]]]


class JointFigures(Struct):
    """A network of joints. Its layers are the inputs, the hidden tables by depth, and the votes.

    `tables` counts those of each layer but the first, and `wires[a][b]` the address bits of layer
    `b` that come from layer `a`. `readers` are by input, and `votes` by output.
    """

    tables: list[int]
    wires: list[list[int]]
    readers: list[int]
    votes: list[int]


class Figures(Struct):
    """`made_from` is the hash of the record that holds the network."""

    made_from: str
    growth: list[Json]
    scored_rows: int
    confusion: dict[str, list[list[int]]]
    targets: list[TargetFigures]
    rounding: RoundingFigures | None
    signals: list[SignalFigures]
    synapses: list[SynapseFigures]
    roc: RocFigures | None = None
    joints: JointFigures | None = None
