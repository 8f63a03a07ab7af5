"""The network as a diagram: a column of signals for each layer, and a line for each synapse."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from wavelut.report.content import DataSummary
from wavelut.report.figures import Figures, SynapseFigures
from wavelut.report.plots.chart import MARGIN, titled
from wavelut.report.plots.drawing import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    PAPER,
    Dots,
    Line,
    Place,
    Plot,
    Text,
    fitted,
    text_width,
)

WIDTH, LAYER_WIDTH, LABEL_WIDTH = 1000, 70, 170
LEAST_HEIGHT, MOST_HEIGHT, ROW, LEAST_ROW = 120, 760, 30, 14
MAX_LINES = 2000
KINDS = {"input": GREEN, "hidden neuron": BLUE, "output": ORANGE}
# A synapse is drawn as an S-curve. Its points lie closest at the ends, where it bends most.
ALONG = (1 - np.cos(np.linspace(0, np.pi, 17))) / 2
EASED = ALONG**2 * (3 - 2 * ALONG)


def diagram(data: DataSummary, figures: Figures) -> Plot:
    names = [signal.name for signal in figures.signals]
    inputs, outputs = len(data.inputs), len(data.classes or data.targets)
    layers = _layers(figures.synapses, inputs, len(names) - outputs, len(names))
    left, right = (
        MARGIN + 20 + min(max((text_width(names[s]) for s in layer), default=0), LABEL_WIDTH)
        for layer in (layers[0], layers[-1])
    )
    tallest = max(map(len, layers))
    width = max(
        min(WIDTH, 110 * len(layers) + max(250, 30 * tallest)),
        left + right + LAYER_WIDTH * len(layers),
    )
    drawing = titled("The network", KINDS if len(layers) > 2 else {}, width)
    height = max(min(ROW * tallest, MOST_HEIGHT), LEAST_ROW * tallest, LEAST_HEIGHT)
    places = {
        signal: (x, drawing.height + height * (row + 0.5) / len(layer))
        for x, layer in zip(np.linspace(left, width - right, len(layers)), layers, strict=True)
        for row, signal in enumerate(layer)
    }
    drawing.height += height + MARGIN
    drawing.add(*_lines(figures.synapses, places, names))
    for number, layer in enumerate(layers):
        colour = GREEN if not number else ORANGE if layer is layers[-1] else BLUE
        size = min(22.0, height / max(len(layer), 1) - 2) if colour == BLUE else 12.0
        for signal in layer:
            (x, y), name = places[signal], names[signal]
            drawing.add(Dots([(x, y)], PAPER, size + 3), Dots([(x, y)], colour, size, tip=name))
            if colour == BLUE:
                drawing.add(Text(x, y, name, "middle", PAPER, 0.43 * size, tip=name))
            else:
                x, shown = x + (12 if number else -12), fitted(name, LABEL_WIDTH)
                drawing.add(Text(x, y, shown, "start" if number else "end", INK, tip=name))
    caption = "A line is a synapse. The heavier it is, the more of its neuron's sum it moves."
    if len(figures.synapses) > MAX_LINES:
        caption += f" The heaviest {MAX_LINES:,} of {len(figures.synapses):,} are drawn."
    if unused := inputs - len(layers[0]):
        caption += f" Inputs that are not read, and not drawn: {unused:,}."
    return Plot("network", drawing, caption)


def _layers(
    synapses: list[SynapseFigures], inputs: int, first_output: int, signals: int
) -> list[list[int]]:
    """The inputs that are read, the hidden neurons by depth, and the outputs."""
    sources = defaultdict(list)
    for synapse in synapses:
        sources[synapse.target].append(synapse.source)
    depths = [0] * inputs
    for neuron in range(inputs, first_output):
        depths.append(1 + max((depths[source] for source in sources[neuron]), default=0))
    read = sorted({synapse.source for synapse in synapses if synapse.source < inputs})
    hidden = [[s for s, own in enumerate(depths) if own == d + 1] for d in range(max(depths))]
    layers = [read, *hidden]
    heights: dict[int, float] = {}
    for before, layer in pairwise(layers):
        # Sort neurons by the mean height of their sources, so that fewer lines cross.
        heights |= {signal: (row + 0.5) / len(before) for row, signal in enumerate(before)}
        layer.sort(key=lambda neuron: np.mean([heights[s] for s in sources[neuron]] or [0.5]))
    return [*layers, list(range(first_output, signals))]


def _lines(
    synapses: list[SynapseFigures], places: dict[int, Place], names: list[str]
) -> list[Line]:
    largest: dict[int, float] = defaultdict(float)
    for synapse in synapses:
        largest[synapse.target] = max(largest[synapse.target], synapse.spread)
    weighted = sorted((s.spread / (largest[s.target] or 1), s.source, s.target) for s in synapses)[
        -MAX_LINES:
    ]
    ink = min(1.0, (60 / max(len(weighted), 1)) ** 0.4)
    lines = []
    for weight, source, target in weighted:
        (x0, y0), (x1, y1) = places[source], places[target]
        points = np.column_stack([x0 + (x1 - x0) * ALONG, y0 + (y1 - y0) * EASED]).tolist()
        opacity, tip = ink * (0.25 + 0.45 * weight), f"{names[source]} → {names[target]}"
        lines.append(Line(points, "#47648f", 0.7 + 2 * ink * weight, opacity, tip=tip))
    return lines
