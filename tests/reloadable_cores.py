"""Small programmable and learning cores."""

import numpy as np
from tables import dataset

from wavelut.model.methods.online import Learner
from wavelut.model.methods.options import LayersOptions, NeuronOptions
from wavelut.model.reloadable.core import design_for
from wavelut.model.series import lagged

SHAPES = ("centres", "widths", "alphas")


def rows(function=lambda a, b: np.sin(3 * a) + b * b, size=1.0, count=400):
    x = np.random.default_rng(0).uniform(-1, 1, (count, 2))
    return dataset(size * x, function(*x.T))


def series(horizon=1):
    return lagged(rows(), 2, horizon, column_lags={"x1": 1})


def trained(data, hidden=(), wavelets=3, **options):
    kind = LayersOptions if hidden else NeuronOptions
    options |= {"hidden": hidden} if hidden else {}
    learner = Learner(data, kind(wavelets=wavelets, **options))
    learner.partial_fit(data.x, data.y, data.latest)
    return learner.network()


def core(data, *, fold=None, learning=None, **options):
    return design_for(trained(data, **options), data, fold=fold, learning=learning)
