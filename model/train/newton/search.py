"""Grow sketches while they gain, then shrink them under a rising price."""

from functools import partial

import numpy as np

from wavelut.model.compiled import in_parallel
from wavelut.model.train.adam.pricing import OPENING_PRICE
from wavelut.model.train.basis import SHAPES
from wavelut.model.train.folds import Folds
from wavelut.model.train.front import Checkpoint
from wavelut.model.train.growth import Record

from .batch import affordable
from .candidates import NEW_INPUTS, offer, weights_per_neuron
from .network import NewtonNetwork, Space
from .pruning import prune
from .steps import fragility, refine

# A table is searched this way only if descent came within this share of its targets' spread.
QUIET = 0.1
MOST_OUTPUTS = 8
MOST_WEIGHTS = 1100
FIRST_WEIGHTS = 192
# The wide neurons that each round offers, how many of them are deep, and the most narrow ones.
ROUNDS = ((1, 0, 24), (2, 0, 16), (4, 0, 12), (6, 2, 8), *[(8, 4, 4)] * 4)
# Logic must pay: so many LUTs have to lower the loss by its own size. Here the loss counts as
# no less than that of an error of 0.3% of the spread, or noise-free rows would set no end.
LUTS_PER_LOSS = 10_000
FINE_LOSS = 4.5e-6
STEPS = 16
CELLS, MOST_CELLS = 2_000_000, 6_000_000
PRICE_RISE = 2.0
LEAST_GAIN = 0.02
CLEAR_WIN, MOST_FRAGILITY = 0.5, 1.2


def worth_trying(stops: list[Checkpoint]) -> bool:
    problem = stops[0].panel.delivered.problem
    quiet = min(stop.exact.loss for stop in stops) < problem.outputs * QUIET**2 / 2
    small = problem.outputs <= MOST_OUTPUTS and problem.inputs * problem.outputs < MOST_WEIGHTS
    return small and not problem.goal.classify and (quiet or bool(problem.data.series))


def search(rivals: list[Checkpoint], record: Record) -> list[Checkpoint]:
    """Networks for the front, beside the `rivals` that descent found, judged on the same rows."""
    model = rivals[0].panel
    space = Space(model.delivered.problem)
    sketches = [
        NewtonNetwork(space, draft.learning, draft.random.spawn(1)[0]) for draft in model.drafts
    ]
    rival_loss = min(stop.exact.loss for stop in rivals)
    stops = [_grow(Folds(sketches, model.checking), rival_loss, record)]
    price = stops[0].price
    while _ahead(stops[-1], rivals):
        # The first stops are the likeliest to be delivered, so they get the most rows.
        cells, steps = (MOST_CELLS, STEPS // 2) if len(stops) < 3 else (CELLS, 2)
        stops.append(_settle(stops[-1].panel, price, cells, steps))
        price *= PRICE_RISE ** (1 + (len(stops) > 3 and stops[-1].luts > 0.92 * stops[-2].luts))
    return [stop for stop in stops if _trusted(stop, rival_loss)]


def _trusted(stop: Checkpoint, rival_loss: float) -> bool:
    """A fit that leans on single rows must win clearly.

    It can be far off at the next rare event, and the validation rows may hold none.
    """
    if stop.exact.loss < CLEAR_WIN * rival_loss:
        return True
    sketch = stop.panel.delivered.fork()
    return fragility(sketch, affordable(sketch, MOST_CELLS)) < MOST_FRAGILITY


def _ahead(stop: Checkpoint, rivals: list[Checkpoint]) -> bool:
    """Whether shrinking can still give a network that no rival of its size beats."""
    smaller = [rival.exact.loss for rival in rivals if rival.luts <= stop.luts]
    return len(stop.panel.delivered.source) > 0 and stop.exact.loss < 1.2 * min(smaller, default=0)


def _grow(panel: Folds[NewtonNetwork], rival_loss: float, record: Record) -> Checkpoint:
    problem = panel.delivered.problem
    most = min(MOST_WEIGHTS, len(panel.drafts[0].learning) * problem.outputs // 3)
    shapes = min(FIRST_WEIGHTS, most) // (len(problem.usable) * problem.outputs)
    for sketch in panel.drafts:
        sketch.link(problem.usable, np.arange(problem.outputs), int(np.clip(shapes, 1, SHAPES)))
    stops = [_settle(panel, None, CELLS, STEPS)]
    record(stops[0].panel.delivered, stops[0].exact.loss)
    stalls = 0
    for wide, deep, narrow in ROUNDS if len(problem.usable) > 1 else ():
        panel = stops[-1].panel.fork()
        spare = most - max(len(s.weights) + NEW_INPUTS * s.hidden for s in panel.drafts)
        room = spare // weights_per_neuron(panel.delivered)
        if room < 1:
            break
        wide = min(wide, room)
        narrow = min(narrow, 2 * (room - wide))
        in_parallel(partial(offer, wide=wide, deep=deep, narrow=narrow), panel.drafts)
        # A stall may come of fitting the noise of too few rows.
        stop = _settle(panel, None, MOST_CELLS if stalls else CELLS, STEPS)
        record(stop.panel.delivered, stop.exact.loss)
        stalls = stalls + 1 if _merit(stop) > min(map(_merit, stops)) - LEAST_GAIN else 0
        # Where descent stays well ahead, it is the better tool for these rows.
        behind = stop.exact.loss > max(1.2 * rival_loss, stops[-1].exact.loss / 2)
        stops.append(stop)
        if stalls == 2 or (behind and len(stops) > 2):
            break
    return min(stops, key=_merit)


def _merit(stop: Checkpoint) -> float:
    return np.log(stop.exact.loss + FINE_LOSS) + stop.luts / LUTS_PER_LOSS


def _settle(panel: Folds[NewtonNetwork], price: float | None, cells: int, steps: int) -> Checkpoint:
    """A refined copy, without the synapses that do not pay. No `price` is the lowest sensible."""
    panel = panel.fork()
    in_parallel(lambda sketch: refine(sketch, affordable(sketch, cells), steps), panel.drafts)
    if price is None:
        loss = panel.judge().loss
        noise = OPENING_PRICE * loss / len(panel.delivered.learning)
        price = max(noise, (loss + FINE_LOSS) / LUTS_PER_LOSS)
    pruned = in_parallel(lambda s: prune(s, affordable(s, cells), price), panel.drafts)
    return Checkpoint.at(
        Folds([sketch for sketch, _ in pruned], panel.checking), price, pruned[-1][1]
    )
