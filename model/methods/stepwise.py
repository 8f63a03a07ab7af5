"""Stepwise regression, and the criteria that score a fit from its learning rows alone."""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints, Mask

# Smaller mean squares of a standardized target are rounding noise, and count as exact fits.
EXACT = 1e-12


def aic(mean_square: Floats | float, rows: int, weights: Ints | int) -> Floats:
    """Akaike's information criterion. The number of `weights` includes the bias."""
    return rows * np.log(np.maximum(mean_square, EXACT)) + 2 * weights


def pss(errors: Floats, leverages: Floats) -> Floats:
    """The prediction sum of squares: the squared leave-one-out errors, over the last axis."""
    # A row that decides its own fit cannot be predicted from the others, however small its error.
    return ((errors**2 + EXACT) / np.maximum(1 - leverages, EXACT) ** 2).sum(axis=-1)


class Fit(NamedTuple):
    """`weights` are 0 for the terms that are not `chosen`."""

    chosen: Mask
    weights: Floats
    criterion: float


def stepwise(terms: Floats, gram: Floats, target: Floats, criterion: str, novelty: float) -> Fit:
    """Fit `target` by adding or dropping the one term that helps most, until none does.

    `terms` is (terms, rows), and `gram` is its Gram matrix. The first term always stays. A term can
    enter only if the chosen ones leave at least the share `novelty` of its sum of squares
    unexplained.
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
