"""Stepwise regression: add or drop the one term that helps most, until none does."""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Mask

from .criteria import aic, pss


class Fit(NamedTuple):
    """`weights` are 0 for the terms that are not `chosen`."""

    chosen: Mask
    weights: Floats
    criterion: float


def stepwise(terms: Floats, gram: Floats, target: Floats, criterion: str, novelty: float) -> Fit:
    """Fit `target` by `terms` (terms, rows), whose products are `gram`. The first always stays.

    A term can enter only if those already chosen leave the share `novelty` of its square open.
    """
    rows, moments, square = len(target), terms @ target, target @ target
    chosen, latest = np.arange(len(terms)) == 0, None
    while True:
        inverse = np.zeros_like(gram)
        inverse[np.ix_(chosen, chosen)] = np.linalg.inv(gram[np.ix_(chosen, chosen)])
        weights = inverse @ moments
        # Row k mixes the terms into the direction that adding or dropping term k gains or loses.
        directions = np.where(chosen[:, None], inverse, np.eye(len(terms)) - gram @ inverse)
        squares = np.einsum("ki,ki->k", directions @ gram, directions)
        allowed = chosen | (squares > novelty * gram.diagonal())
        allowed[0] = False
        # Entry 0 of the scores is the fit as it stands.
        signs = np.where(chosen, -1, 1) * allowed
        shares = signs / np.where(allowed, squares, 1.0)
        gains = directions @ moments
        if criterion == "aic":
            errors = square - weights @ moments - shares * gains**2
            scores = aic(errors / rows, rows, chosen.sum() + signs)
        else:
            moves = directions @ terms
            errors = target - weights @ terms - (shares * gains)[:, None] * moves
            leverages = (terms * (inverse @ terms)).sum(axis=0) + shares[:, None] * moves**2
            scores = pss(errors, leverages) / rows
        if latest and scores[0] >= latest.criterion:
            return latest
        latest = Fit(chosen.copy(), weights, float(scores[0]))
        # Of terms that are equally good but for rounding, take the first, which is the simplest.
        step = np.argmax(scores <= scores.min() + 1e-9 * abs(scores.min()))
        if not allowed[step]:
            return latest
        chosen[step] ^= True
