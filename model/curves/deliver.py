"""From rows and a bound to a Training and a Core."""

import numpy as np
from threadpoolctl import threadpool_limits

from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.network import Network
from wavelut.model.program import Program
from wavelut.model.quantize.agreement import bounds
from wavelut.model.scores import rmse
from wavelut.model.train.checks import MIN_ROWS
from wavelut.model.training import Point, Training

from .bound import Bound, OutOfReach
from .networks import DEFAULT_SHARE, spline_network
from .polylines import forward
from .quantizer import MOST_FLOAT_SHARE, BoundQuantizer, Platform

CHECK_ROWS = 2000
# Until a bound is known, a curve is taken to be of this usual size.
_ROUGH_SITES_PER_CURVE = 100


def train(data: Dataset, bound: Bound, name: str) -> Training | None:
    """Splines that have learned from every row, or None if a wavelet network may come nearer."""
    with threadpool_limits(1):
        point = _spline_point(data, bound, name)
    worst = np.abs(_errors(point.network, data)).max()
    misses = bound.max_error is not None and worst > MOST_FLOAT_SHARE * bound.max_error
    if misses and _may_use_wavelets(data, bound) and len(data) >= MIN_ROWS:
        return None
    return Training(point, (point,), np.zeros(0, np.int64), 1, None)


def deliver(training: Training, data: Dataset, bound: Bound, platform: Platform, name: str) -> Core:
    """The smallest core found that keeps `bound` on every row of `data`.

    It is made from splines, or else from the smallest network of `training` that is near enough.
    """
    trained = [*training.front, training.best] if _may_use_wavelets(data, bound) else []
    wavelets = [
        point
        for point in trained
        if point.simple != name and all(neuron.synapses for neuron in point.network.neurons)
    ]
    refusals = []
    with threadpool_limits(1):
        for point in [_spline_point(data, bound, name), *wavelets]:
            try:
                program = BoundQuantizer(point.network, data, bound, platform).program()
            except OutOfReach as refusal:
                refusals.append(refusal)
            else:
                return _core(program, point, data)
    raise min(refusals, key=lambda refusal: refusal.least)


def _may_use_wavelets(data: Dataset, bound: Bound) -> bool:
    """A curve of one input needs none, and they are not monotonic."""
    has_several_inputs = len(np.flatnonzero(np.ptp(data.x, axis=0))) > 1
    return bound.max_error is not None and not bound.monotonic and has_several_inputs


def _errors(network: Network, data: Dataset) -> Floats:
    return forward(network, data.x)[-network.output_count :] - data.y.T


def _spline_point(data: Dataset, bound: Bound, name: str) -> Point:
    network = spline_network(data, bound)
    loss, sites = rmse(_errors(network, data)), _ROUGH_SITES_PER_CURVE * network.synapse_count
    criterion = (loss / (data.y.std() or 1.0)) ** 2
    return Point(network, sites, loss, None, criterion, 0.0, 0.0, 0.0, criterion, simple=name)


def _core(program: Program, point: Point, data: Dataset) -> Core:
    rows = np.arange(0, len(data), -(-len(data) // CHECK_ROWS))
    exact = point.network.predict(data.x[rows])
    fixed = rmse(program.predict(data.x[rows], data.inputs) - data.y[rows])
    floor = DEFAULT_SHARE * float(np.ptp(data.y) or 1.0)
    increase = max(fixed, floor) / max(rmse(exact - data.y[rows]), floor) - 1
    limits = bounds(program, data.x[rows], data.inputs, exact)
    return Core(program, point, rows, *limits, 0.0, increase, None)
