"""Grow sketches while they gain, then shrink them under a rising price."""

import numpy as np

from ..axis import SHAPES
from ..compiled import in_parallel
from ..front import Stop
from ..growth import Record
from ..panel import Panel
from ..pricing import OPENING_PRICE
from .newton import affordable_rows, refine
from .offers import offer, weights_per_neuron
from .sketch import Sketch, Space
from .surgery import prune

# A table is searched this way only if descent came within this share of its targets' spread.
QUIET = 0.1
MOST_OUTPUTS = 8
MOST_WEIGHTS = 1100
FIRST_WEIGHTS = 192
# The neurons that each round offers, and how many of them are deep.
ROUNDS = ((0, 0), (3, 0), (4, 0), (6, 2), (8, 4), (8, 4), (8, 4), (8, 4))
# Logic must pay: so many LUTs have to lower the loss by its own size. Here the loss counts as
# no less than that of an error of a thousandth of the spread, or noise-free rows would set no end.
LUTS_PER_LOSS = 10_000
FINE_LOSS = 0.5e-6
STEPS = 20
GROWTH_CELLS, FINAL_CELLS = 2_000_000, 8_000_000
PRICE_RISE = 2.0
LEAST_GAIN = 0.02


def worth_trying(stops: list[Stop]) -> bool:
    problem = stops[0].panel.delivered.problem
    quiet = min(stop.exact.loss for stop in stops) < problem.outputs * QUIET**2 / 2
    small = problem.outputs <= MOST_OUTPUTS and problem.inputs * problem.outputs < MOST_WEIGHTS
    return small and not problem.goal.classify and (quiet or bool(problem.data.series))


def search(rivals: list[Stop], record: Record) -> list[Stop]:
    """Networks for the front, beside the `rivals` that descent found, judged on the same rows."""
    model = rivals[0].panel
    space = Space(model.delivered.problem)
    sketches = [Sketch(space, draft.learning, draft.random.spawn(1)[0]) for draft in model.drafts]
    best_rival = min(stop.exact.loss for stop in rivals)
    stops = [_grow(Panel(sketches, model.checking), best_rival, record)]
    cells = FINAL_CELLS
    price = stops[0].price
    while _ahead(stops[-1], rivals):
        stops.append(_settle(stops[-1].panel, price, cells))
        price = PRICE_RISE * price * (PRICE_RISE if stops[-1].luts > 0.8 * stops[-2].luts else 1)
        cells = max(cells // 2, GROWTH_CELLS)
    return stops


def _ahead(stop: Stop, rivals: list[Stop]) -> bool:
    """Whether shrinking can still give a network that no rival of its size beats."""
    smaller = [rival.exact.loss for rival in rivals if rival.luts <= stop.luts]
    return len(stop.panel.delivered.source) > 0 and stop.exact.loss < 1.2 * min(smaller, default=0)


def _grow(panel: Panel[Sketch], rival_loss: float, record: Record) -> Stop:
    problem = panel.delivered.problem
    most = min(MOST_WEIGHTS, len(panel.drafts[0].learning) * problem.outputs // 3)
    shapes = min(FIRST_WEIGHTS, most) // (len(problem.usable) * problem.outputs)
    for sketch in panel.drafts:
        sketch.link(problem.usable, np.arange(problem.outputs), int(np.clip(shapes, 1, SHAPES)))
    stops: list[Stop] = []
    loss, stalls = rival_loss, 0
    for count, deep in ROUNDS:
        room = min((most - len(s.weights)) // weights_per_neuron(s) for s in panel.drafts)
        if count and (room < 1 or len(problem.usable) < 2):
            break

        def extend(sketch: Sketch, count: int = min(count, room), deep: int = deep) -> None:
            if count > 0:
                offer(sketch, count, deep)
            sketch.damping = max(sketch.damping, 1e-5)
            refine(sketch, affordable_rows(sketch, GROWTH_CELLS), STEPS)

        panel = panel.fork()
        in_parallel(extend, panel.drafts)
        loss = min(loss, panel.judge().loss)
        stops.append(_settle(panel, _opening_price(panel, loss), GROWTH_CELLS))
        panel = stops[-1].panel
        record(panel.delivered, stops[-1].exact.loss)
        before = min(map(_merit, stops[:-1]), default=np.inf)
        stalls = stalls + 1 if _merit(stops[-1]) > before - LEAST_GAIN else 0
        # Where descent is still far ahead, it is the better tool for these rows.
        behind = len(stops) > 2 and stops[-1].exact.loss > max(
            rival_loss, 0.5 * stops[-2].exact.loss
        )
        if stalls == 2 or behind:
            break
    return min(stops, key=_merit)


def _merit(stop: Stop) -> float:
    return np.log(stop.exact.loss + FINE_LOSS) + stop.luts / LUTS_PER_LOSS


def _opening_price(panel: Panel[Sketch], loss: float) -> float:
    noise = OPENING_PRICE * loss / len(panel.delivered.learning)
    return max(noise, (loss + FINE_LOSS) / LUTS_PER_LOSS)


def _settle(panel: Panel[Sketch], price: float, cells: int) -> Stop:
    pruned = in_parallel(lambda s: prune(s.fork(), affordable_rows(s, cells), price), panel.drafts)
    return Stop.at(Panel([sketch for sketch, _ in pruned], panel.checking), price, pruned[-1][1])
