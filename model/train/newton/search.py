"""Grow networks by second-order steps while they improve, then shrink them at a rising price."""

from functools import partial

import numpy as np

from wavelut.model.compiled import in_parallel
from wavelut.model.train.adam.pricing import OPENING_PRICE
from wavelut.model.train.basis import SHAPES
from wavelut.model.train.folds import Folds
from wavelut.model.train.front import Checkpoint
from wavelut.model.train.growth import Record

from .candidates import NEW_INPUTS, add_candidates, weights_per_neuron
from .network import NewtonNetwork, Space
from .pruning import prune
from .steps import draw_batch, leave_one_out_ratio, refine

# A table gets this search only if Adam's RMSE is below this share of the targets' deviation.
LOW_NOISE = 0.1
MOST_OUTPUTS = 8
MOST_WEIGHTS = 1100
FIRST_WEIGHTS = 192
# For each round: its wide candidates, how many of those are deep, and the most narrow ones.
ROUNDS = ((1, 0, 24), (2, 0, 16), (4, 0, 12), (6, 2, 8), *[(8, 4, 4)] * 4)
# The lowest price is the loss divided by this many LUTs. `LOSS_FLOOR` is added to that loss, or
# noise-free data would justify any amount of logic. It is the loss of an error of 0.3% of the
# targets' standard deviation.
LUTS_PER_LOSS = 10_000
LOSS_FLOOR = 4.5e-6
STEPS = 16
CELLS, MOST_CELLS = 2_000_000, 6_000_000
PRICE_FACTOR = 2.0
LEAST_GAIN = 0.02
CLEAR_WIN, MAX_LEAVE_ONE_OUT_RATIO = 0.5, 1.2


def worth_trying(checkpoints: list[Checkpoint]) -> bool:
    problem = checkpoints[0].folds.delivered.problem
    low_noise = min(each.exact.loss for each in checkpoints) < problem.outputs * LOW_NOISE**2 / 2
    small = problem.outputs <= MOST_OUTPUTS and problem.inputs * problem.outputs < MOST_WEIGHTS
    return small and not problem.goal.classify and (low_noise or bool(problem.data.series))


def search(rivals: list[Checkpoint], record: Record) -> list[Checkpoint]:
    """Networks for the front, validated on the same rows as the `rivals` that Adam found."""
    first = rivals[0].folds
    space = Space(first.delivered.problem)
    nets = [NewtonNetwork(space, d.learning, d.random.spawn(1)[0]) for d in first.nets]
    rival_loss = min(rival.exact.loss for rival in rivals)
    checkpoints = [_grow(Folds(nets, first.checking), rival_loss, record)]
    price = checkpoints[0].price
    while _ahead(checkpoints[-1], rivals):
        # The first checkpoints are the likeliest to be delivered, so they get the most rows.
        cells, steps = (MOST_CELLS, STEPS // 2) if len(checkpoints) < 3 else (CELLS, 2)
        checkpoints.append(_converge(checkpoints[-1].folds, price, cells, steps))
        barely_shrank = len(checkpoints) > 3 and checkpoints[-1].luts > 0.92 * checkpoints[-2].luts
        price *= PRICE_FACTOR ** (1 + barely_shrank)
    return [checkpoint for checkpoint in checkpoints if _trusted(checkpoint, rival_loss)]


def _trusted(checkpoint: Checkpoint, rival_loss: float) -> bool:
    """Whether to keep a checkpoint. A fit that depends on single rows must beat Adam clearly.

    Such a fit can be far off at the next rare event, and the validation rows may hold none.
    """
    if checkpoint.exact.loss < CLEAR_WIN * rival_loss:
        return True
    net = checkpoint.folds.delivered.fork()
    return leave_one_out_ratio(net, draw_batch(net, MOST_CELLS)) < MAX_LEAVE_ONE_OUT_RATIO


def _ahead(checkpoint: Checkpoint, rivals: list[Checkpoint]) -> bool:
    """Whether shrinking can still give a network that no rival of its size beats."""
    smaller = [rival.exact.loss for rival in rivals if rival.luts <= checkpoint.luts]
    is_close = checkpoint.exact.loss < 1.2 * min(smaller, default=0)
    return is_close and len(checkpoint.folds.delivered.source) > 0


def _grow(folds: Folds[NewtonNetwork], rival_loss: float, record: Record) -> Checkpoint:
    problem = folds.delivered.problem
    most = min(MOST_WEIGHTS, len(folds.nets[0].learning) * problem.outputs // 3)
    shapes = min(FIRST_WEIGHTS, most) // (len(problem.usable) * problem.outputs)
    for net in folds.nets:
        net.link(problem.usable, np.arange(problem.outputs), int(np.clip(shapes, 1, SHAPES)))
    checkpoints = [_converge(folds, None, CELLS, STEPS)]
    record(checkpoints[0].folds.delivered, checkpoints[0].exact.loss)
    stalls = 0
    for wide, deep, narrow in ROUNDS if len(problem.usable) > 1 else ():
        folds = checkpoints[-1].folds.fork()
        spare = most - max(len(s.weights) + NEW_INPUTS * s.hidden for s in folds.nets)
        room = spare // weights_per_neuron(folds.delivered)
        if room < 1:
            break
        wide = min(wide, room)
        narrow = min(narrow, 2 * (room - wide))
        in_parallel(partial(add_candidates, wide=wide, deep=deep, narrow=narrow), folds.nets)
        # A stall may come of fitting the noise of too few rows.
        checkpoint = _converge(folds, None, MOST_CELLS if stalls else CELLS, STEPS)
        record(checkpoint.folds.delivered, checkpoint.exact.loss)
        stalled = _score(checkpoint) > min(map(_score, checkpoints)) - LEAST_GAIN
        stalls = stalls + 1 if stalled else 0
        # Where descent stays well ahead, it is the better tool for these rows.
        behind = checkpoint.exact.loss > max(1.2 * rival_loss, checkpoints[-1].exact.loss / 2)
        checkpoints.append(checkpoint)
        if stalls == 2 or (behind and len(checkpoints) > 2):
            break
    return min(checkpoints, key=_score)


def _score(checkpoint: Checkpoint) -> float:
    return np.log(checkpoint.exact.loss + LOSS_FLOOR) + checkpoint.luts / LUTS_PER_LOSS


def _converge(
    folds: Folds[NewtonNetwork], price: float | None, cells: int, steps: int
) -> Checkpoint:
    """A refined and pruned copy of the networks. Without a `price`, the lowest one is used."""
    folds = folds.fork()
    in_parallel(lambda net: refine(net, draw_batch(net, cells), steps), folds.nets)
    if price is None:
        loss = folds.validate().loss
        noise = OPENING_PRICE * loss / len(folds.delivered.learning)
        price = max(noise, (loss + LOSS_FLOOR) / LUTS_PER_LOSS)
    pruned = in_parallel(lambda s: prune(s, draw_batch(s, cells), price), folds.nets)
    nets, luts = zip(*pruned, strict=True)
    return Checkpoint.at(Folds(list(nets), folds.checking), price, luts[-1])
