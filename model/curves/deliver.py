"""From rows and a bound to a Training and a Core."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from wavelut.model.arrays import Floats
from wavelut.model.core import Accuracy, Core
from wavelut.model.dataset import Dataset
from wavelut.model.network import Network
from wavelut.model.program import Program
from wavelut.model.quantize.agreement import distance, with_port_rounding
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
            quantizer = BoundQuantizer(point.network, data, bound, platform)
            try:
                program = quantizer.program()
            except OutOfReach as refusal:
                refusals.append(refusal)
            else:
                return _core(program, point, data, bound, quantizer.limits)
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


def _core(program: Program, point: Point, data: Dataset, bound: Bound, limits: Floats) -> Core:
    """`limits` has each output's largest error from the rows, or with no bound from the network."""
    rows = np.arange(0, len(data), -(-len(data) // CHECK_ROWS))
    x, y = data.x[rows], data.y[rows]
    exact, fixed = point.network.predict(x), program.predict(x, data.inputs)
    floor = DEFAULT_SHARE * float(np.ptp(data.y) or 1.0)
    increase = max(rmse(fixed - y), floor) / max(rmse(exact - y), floor) - 1
    core = Core(program, point, rows, limits, 0.0, 0.0, increase, None)
    if bound.max_error is None:
        core = with_port_rounding(core, x)
        found = distance([output.port for output in program.outputs], fixed, exact)
        apart, allowed = max(zip(found, core.output_bounds, strict=True), key=lambda p: p[0] / p[1])
        detail = f"{apart:.3g} from the float network (RMS), where {allowed:.3g} is allowed"
        return replace(core, accuracy=Accuracy(bool(apart <= allowed), detail))
    largest = np.abs(program.predict(data.x, data.inputs) - data.y).max()
    detail = f"largest error {largest:.4g} of {bound.max_error:g}, on all {len(data):,} rows"
    verdict = Accuracy(bool(largest <= bound.max_error), detail)
    # The core and the network both lie near the rows, so their distance is at most the sum.
    bounds = limits + [rmse(own) for own in (exact - y).T]
    return replace(core, output_bounds=bounds, accuracy=verdict)
