"""Newton's part in the search: a few candidates at a time, fitted by second-order steps."""

from functools import partial

import numpy as np

from wavelut.model.compiled import in_parallel
from wavelut.model.train.adam.pricing import OPENING_PRICE
from wavelut.model.train.basis import SHAPES
from wavelut.model.train.folds import Checkpoint, Folds
from wavelut.model.train.growth import LOSS_FLOOR, Optimiser

from .candidates import NEW_INPUTS, add_candidates, weights_per_neuron
from .passes import SmoothSpace
from .pruning import prune
from .steps import draw_batch, leave_one_out_ratio, refine

# The error, as a share of the targets' deviation, below which first-order steps are too slow.
LOW_NOISE = 0.1
MOST_OUTPUTS = 8
MOST_WEIGHTS = 1100
FIRST_WEIGHTS = 192
# For each round: its wide candidates, how many of those are deep, and the most narrow ones.
ROUNDS = ((1, 0, 24), (2, 0, 16), (4, 0, 12), (6, 2, 8), *[(8, 4, 4)] * 4)
# The lowest price is the loss divided by this many LUTs.
LUTS_PER_LOSS = 10_000
STEPS = 16
CELLS, MOST_CELLS = 2_000_000, 6_000_000
CLEAR_WIN, MAX_LEAVE_ONE_OUT_RATIO = 0.5, 1.2


class Newton(Optimiser):
    least_gain, patience, luts_per_loss, price_factor = 0.02, 2, LUTS_PER_LOSS, 2.0

    def start(self, folds: Folds) -> list[Checkpoint]:
        folds = folds.blank(SmoothSpace).fork()
        for net in folds.nets:
            usable, outputs = net.problem.usable, net.problem.outputs
            shapes = min(FIRST_WEIGHTS, _most_weights(folds)) // (len(usable) * outputs)
            net.connect(usable, np.arange(outputs), int(np.clip(shapes, 1, SHAPES)))
        return [_converge(folds, None, CELLS, STEPS)]

    def extend(self, parent: Checkpoint, number: int, stalls: int) -> list[Checkpoint]:
        if number == len(ROUNDS):
            return []
        folds, (wide, deep, narrow) = parent.folds.fork(), ROUNDS[number]
        used = max(len(net.weights) + NEW_INPUTS * net.hidden for net in folds.nets)
        room = (_most_weights(folds) - used) // weights_per_neuron(folds.delivered)
        if room < 1 or len(folds.delivered.problem.usable) < 2:
            return []
        wide = min(wide, room)
        narrow = min(narrow, 2 * (room - wide))
        in_parallel(partial(add_candidates, wide=wide, deep=deep, narrow=narrow), folds.nets)
        # A stall may come of fitting the noise of too few rows.
        return [_converge(folds, None, MOST_CELLS if stalls else CELLS, STEPS)]

    def cheapen(self, parent: Checkpoint, path: list[Checkpoint], price: float) -> Checkpoint:
        # The first checkpoints are the likeliest to be delivered, so they get the most rows. The
        # very first only refines what growth left, at its price.
        cells, steps = (MOST_CELLS, STEPS // 2) if len(path) < 2 else (CELLS, 2)
        folds = (path[-1] if path else parent).folds
        return _converge(folds, price / self.price_factor, cells, steps)


def worth_trying(checkpoints: list[Checkpoint]) -> bool:
    """Whether second-order steps may beat the `checkpoints` of Adam and of the simple models."""
    problem = checkpoints[0].folds.delivered.problem
    line = min(each.exact.loss for each in checkpoints if each.simple)
    descent = min(each.exact.loss for each in checkpoints if not each.simple)
    low_noise = min(line, descent) < problem.outputs * LOW_NOISE**2 / 2
    # Descent is slow to find weights that cancel. They do so where a line is well ahead of it, and
    # in most series that need curves.
    cancelling = line < 0.8 * descent or (bool(problem.data.series) and descent < 0.95 * line)
    small = problem.outputs <= MOST_OUTPUTS and problem.inputs * problem.outputs < MOST_WEIGHTS
    return small and not problem.goal.classify and (low_noise or cancelling)


def _most_weights(folds: Folds) -> int:
    return min(MOST_WEIGHTS, int(folds.nets[0].evidence) * folds.delivered.problem.outputs // 3)


def is_sound(checkpoint: Checkpoint, rival_loss: float) -> bool:
    """Whether to keep a checkpoint. A fit that depends on single rows must beat Adam clearly.

    Such a fit can be far off at the next rare event, and the validation rows may hold none.
    """
    if checkpoint.exact.loss < CLEAR_WIN * rival_loss:
        return True
    net = checkpoint.folds.delivered.fork()
    return leave_one_out_ratio(net, draw_batch(net, MOST_CELLS)) < MAX_LEAVE_ONE_OUT_RATIO


def _converge(folds: Folds, price: float | None, cells: int, steps: int) -> Checkpoint:
    """A refined and pruned copy of the networks. Without a `price`, the lowest one is used."""
    folds = folds.fork()
    in_parallel(lambda net: refine(net, draw_batch(net, cells), steps), folds.nets)
    if price is None:
        loss = folds.validate().loss
        noise = OPENING_PRICE * loss / folds.delivered.evidence
        price = max(noise, (loss + LOSS_FLOOR) / LUTS_PER_LOSS)
    pruned = in_parallel(lambda s: prune(s, draw_batch(s, cells), price), folds.nets)
    nets, luts = zip(*pruned, strict=True)
    return Checkpoint.at(Folds(list(nets), folds.checking), price, luts[-1])
