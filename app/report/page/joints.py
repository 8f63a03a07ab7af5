"""A network of joints, layer by layer. It may have thousands, so none is drawn on its own."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from wavelut.model.network import Network
from wavelut.report.content import DataSummary
from wavelut.report.figures import JointFigures
from wavelut.report.plots.chart import MARGIN, ROW, bars, titled
from wavelut.report.plots.drawing import BLUE, GREEN, INK, ORANGE, PAPER, Dots, Line, Plot, Text

MOST_BARS = 16
LAYER_WIDTH, LEAST_WIDTH, ARCH, WIDEST_LINE, DOT = 120, 460, 30, 16, 46


def measured(network: Network) -> JointFigures:
    inputs, hidden = len(network.inputs), network.hidden_count
    layers = [0] * inputs
    for neuron in network.neurons[:hidden]:
        layers.append(1 + max((layers[source] for source in neuron.sources), default=0))
    last = max(layers) + 1
    layers += [last] * network.output_count
    wires, readers = np.zeros((last + 1, last + 1), int), [0] * len(layers)
    sizes = Counter[int]()
    for layer, neuron in zip(layers[inputs:], network.neurons, strict=True):
        sizes[layer] += len(neuron.joints)
        for source in neuron.sources:
            wires[layers[source], layer] += 1
            readers[source] += 1
    return JointFigures(
        tables=[sizes[layer] for layer in range(1, last + 1)],
        wires=wires.tolist(),
        readers=readers[:inputs],
        votes=[len(neuron.joints) for neuron in network.neurons[hidden:]],
    )


def plots(data: DataSummary, joints: JointFigures) -> Iterator[Plot]:
    yield _layers(joints)
    for name, title, caption, names, counts in (
        ("inputs", "The inputs that are read most", "Address bits", data.inputs, joints.readers),
        ("votes", "Votes for each output", "Votes", data.classes or data.targets, joints.votes),
    ):
        ranked = sorted(zip(names, counts, strict=True), key=lambda row: -row[1])
        rows = [(own, [count]) for own, count in ranked[:MOST_BARS] if count]
        if len(rows) > 1:
            shown = f"{len(rows)} of {len(names):,}" if len(rows) < len(names) else "all"
            yield Plot(name, bars(title, rows, style=",d"), f"{caption}, for {shown} of them.")


def _layers(joints: JointFigures) -> Plot:
    counts = [sum(map(bool, joints.readers)), *joints.tables]
    names = ["inputs read", *(f"layer {k}" for k in range(1, len(counts) - 1)), "votes"]
    drawing = titled("The network", {}, max(LAYER_WIDTH * len(counts), LEAST_WIDTH))
    xs = (np.arange(len(counts)) + 0.5) * drawing.width / len(counts)
    y = drawing.height + max(ARCH * (len(counts) - 2), 0) + DOT / 2
    along, most = np.linspace(0, math.pi, 33), np.max(joints.wires)
    for (first, second), wires in np.ndenumerate(joints.wires):
        if wires:
            across = xs[first] + (xs[second] - xs[first]) * (1 - np.cos(along)) / 2
            rise = (second - first > 1) * ARCH * (second - first - 0.5) * np.sin(along)
            points = np.column_stack([across, y - rise]).tolist()
            tip = f"{names[first]} → {names[second]}: {wires:,} address bits"
            drawing.add(Line(points, "#47648f", 1 + WIDEST_LINE * wires / most, 0.4, tip=tip))
    colours = [GREEN, *[BLUE] * (len(counts) - 2), ORANGE]
    for x, name, count, colour in zip(xs.tolist(), names, counts, colours, strict=True):
        drawing.add(
            Dots([(x, y)], colour, DOT),
            Text(x, y, f"{count:,}", "middle", PAPER, bold=True),
            Text(x, y + DOT / 2 + ROW / 1.5, name, "middle", INK),
        )
    drawing.height = y + DOT / 2 + ROW + MARGIN
    caption = (
        "Each table reads up to six bits: comparisons of inputs with thresholds, or earlier "
        "tables. An output counts its votes. The wider a line, the more bits it stands for."
    )
    return Plot("network", drawing, caption)
