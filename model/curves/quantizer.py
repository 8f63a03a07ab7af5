"""Turns a float network into a Program that keeps a bound on every row."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.network import Network
from wavelut.model.port import Port
from wavelut.model.program import Program, Range
from wavelut.model.scores import rmse

from . import bands
from .assembly import ArgumentWord, CurveAssembly, NoDesign, Signal
from .bound import Bound, OutOfReach, check_rows_agree
from .forms.band import Band
from .forms.choice import Sites, smallest
from .forms.fabric import Fabric
from .networks import DEFAULT_SHARE
from .polylines import Polyline, forward
from .ports import input_port

# The bound is narrowed by this share, so that it holds however the floats round.
_FLOAT_MARGIN = 1e-9
# The share of a row's slack that rounding an input may take, and that the synapses may take.
_INPUT_SHARE, _SYNAPSE_SHARE = 1 / 6, 0.9
# The designs whose sites are estimated, for all synapses together.
_ESTIMATES = 24
# A float network that needs more of the bound than this leaves no room for logic.
MOST_FLOAT_SHARE = 0.97


@dataclass(frozen=True)
class Platform:
    """What the core is built for. `inputs` and `outputs` are the ports that the user has fixed."""

    fabrics: Sequence[Fabric]
    sites: Sites
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]
    binary: bool = True
    tolerance: float = 0.01


class BoundQuantizer:
    """Turns one network into a Program within the bound, or raises OutOfReach."""

    def __init__(self, network: Network, data: Dataset, bound: Bound, platform: Platform) -> None:
        self.network, self.data, self.bound, self.platform = network, data, bound, platform
        self.outputs = [platform.outputs.get(name) for name in data.targets]
        # The step of each fixed output port. Rounding to it may add half of that to the error.
        self.steps = np.array([abs(port.scale) if port else 0.0 for port in self.outputs])
        self.is_curve = len({s.source for s in network.synapses}) == 1 and all(
            isinstance(synapse, Polyline) for synapse in network.synapses
        )
        self.exact = forward(network, data.x)
        errors = self.exact[-network.output_count :] - data.y.T
        if bound.max_error is None:
            # The core keeps so near to the network that the RMSE grows by about the tolerance.
            near = np.array([rmse(own) for own in errors]) * 2 * math.sqrt(2 * platform.tolerance)
            floor = DEFAULT_SHARE * np.where(np.ptp(data.y, axis=0), np.ptp(data.y, axis=0), 1.0)
            self.limits, errors = np.maximum(near, floor) + self.steps / 2, 0 * errors
        else:
            self.limits = np.full(len(errors), bound.max_error * (1 - _FLOAT_MARGIN))
        self.float_errors = errors

    def program(self) -> Program:
        is_exact = self.is_curve and self.bound.max_error is not None
        return self._by_rows() if is_exact else self._by_shares()

    @cached_property
    def ports(self) -> list[Port]:
        data, platform, count = self.data, self.platform, len(self.data.inputs)
        slack = self.limits[:, None] - np.abs(self.float_errors)
        slack = np.maximum(slack, self.limits[:, None] / 32) * _INPUT_SHARE / math.sqrt(count)
        gains = bands.gains(self.network, self.exact)[:count]
        steps = 2 * (slack / np.maximum(gains, 1e-30)).min(axis=(1, 2))
        ports = []
        for name, column in zip(data.inputs, data.columns, strict=True):
            # All lags of a column come in on one port.
            own = np.array(data.columns) == column
            port = platform.inputs.get(column) or input_port(
                name, data.x[:, own].ravel(), steps[own].min(), binary=platform.binary
            )
            ports.append(replace(port, column=name))
        return ports

    def _assembled(self, band_of: Callable[..., Band], *, wide: bool = False) -> Program:
        platform = self.platform
        most = max(_ESTIMATES // self.network.synapse_count, 2)
        choose = partial(smallest, fabrics=platform.fabrics, sites=platform.sites, most=most)
        assembly = CurveAssembly(self.network, band_of, choose, wide=wide)
        return assembly.program(self.ports, self.data.x, self.outputs, binary=platform.binary)

    def _direction(self, number: int, index: int, signal: Signal) -> int:
        """Whether a synapse must rise with the codes of its signal, or fall, or neither."""
        synapse = self.network.neurons[number].synapses[index]
        columns = self.data.columns[synapse.source : synapse.source + 1]
        if not self.bound.monotonic or set(columns) & set(self.data.categories):
            return 0
        first, last = synapse(self.network.ranges[synapse.source])
        return 1 if (last >= first) == (signal.word.scale > 0) else -1

    def _by_rows(self) -> Program:
        """For curves of one input, the rows themselves say what each code may give."""
        source = self.network.synapses[0].source
        x, port = self.data.x[:, source], self.ports[source]

        def band_of(number: int, index: int, signal: Signal, argument: ArgumentWord) -> Band:
            curve, output = self.network.neurons[number].synapses[0], self.outputs[number]
            direction, codes = self._direction(number, index, signal), argument.of(signal.codes)
            y, limit = self.data.y[:, number], self.limits[number]
            check_rows_agree(self.data, number, codes, direction, limit, output)
            band = bands.through_rows(curve, signal.cells(argument), codes, x, y, limit, direction)
            return _on_port(band, output) if output else band

        codes = port.encode(x)
        own = Signal(0, port, codes, Range(int(codes.min()), int(codes.max())))
        choices = len(list(own.arguments(Range(port.low, port.high))))
        programs = []
        for wide in (False, True)[:choices]:
            with suppress(NoDesign):
                programs.append(self._assembled(band_of, wide=wide))
        for program in sorted(programs, key=self.platform.sites):
            if self._keeps_the_bound(program, self.data.y):
                return program
        raise self._refusal(self.float_errors, 1.01, "it leaves no room for rounding")

    def _by_shares(self) -> Program:
        """Each synapse gets a share of what the float network leaves of the bound."""
        network, data, count = self.network, self.data, self.network.output_count
        rounded = [
            port.decode(port.encode(x)) for port, x in zip(self.ports, data.x.T, strict=True)
        ]
        signals = forward(network, np.column_stack(rounded))
        wanted = signals[-count:].T if self.bound.max_error is None else data.y
        errors = np.abs(signals[-count:] - wanted.T) + self.steps[:, None] / 2
        if np.any(errors > MOST_FLOAT_SHARE * self.limits[:, None]):
            cause = "no network that was found comes near enough to every row"
            raise self._refusal(errors, 1 / MOST_FLOAT_SHARE + 0.02, cause)
        tolerances = bands.tolerances(network, signals, self.limits[:, None] - errors)
        for factor in self._factors():
            with suppress(NoDesign):
                program = self._assembled(partial(self._shared_band, tolerances, factor))
                if self._keeps_the_bound(program, wanted):
                    return program
        raise self._refusal(errors, 1.25, "it leaves no room for rounding")

    def _factors(self) -> Iterator[float]:
        """Many errors are seldom all at their worst together, so larger shares are tried first."""
        factor = _SYNAPSE_SHARE * max(math.sqrt(self.network.synapse_count / 4), 1)
        while factor > 0.2:
            yield factor
            factor *= 0.6

    def _shared_band(
        self,
        tolerances: list[list[bands.Tolerance]],
        factor: float,
        number: int,
        index: int,
        signal: Signal,
        argument: ArgumentWord,
    ) -> Band:
        neuron, output = self.network.neurons[number], number - self.network.hidden_count
        synapse, tolerance = neuron.synapses[index], tolerances[number][index]
        ends, port = (
            self.network.ranges[synapse.source],
            self.outputs[output] if output >= 0 else None,
        )
        # An output's first synapse takes its bias, and the half that makes truncation round.
        level = 0.0
        if output >= 0 and not index:
            level = neuron.bias + (port.scale / 2 - port.offset if port else 0.0)
        scale = port.scale if port else 1.0
        return bands.around(
            lambda x: (synapse(np.clip(x, *ends)) + level) / scale,
            signal.cells(argument),
            lambda x: factor * tolerance(x) / abs(scale),
            self._direction(number, index, signal) * int(np.sign(scale)),
        )

    def _keeps_the_bound(self, program: Program, wanted: Floats) -> bool:
        if self.bound.max_error is None:
            return True
        errors = np.abs(program.predict(self.data.x, self.data.inputs) - wanted)
        return bool(np.all(errors <= self.bound.max_error))

    def _refusal(self, errors: Floats, room: float, cause: str) -> OutOfReach:
        sizes = np.abs(errors)
        target = int(sizes.max(axis=1).argmax())
        least = max(sizes.max(), self.limits[target]) * room
        return OutOfReach(self.data, target, least, np.argsort(-sizes[target]), cause)


def _on_port(band: Band, port: Port) -> Band:
    """The values, in codes of `port`, that truncate to a code within `band`."""
    ends = (np.array([band.low, band.high]) - port.offset) / port.scale
    low, high = np.ceil(ends.min(axis=0)), np.floor(ends.max(axis=0))
    # Between the rows a band may lie between two codes, or beyond the port. It takes the nearest.
    low, high = np.clip([np.minimum(low, high), np.maximum(low, high)], port.low, port.high)
    direction, limited = band.direction * int(np.sign(port.scale)), band.limited
    return Band(np.where(limited, low, -np.inf), np.where(limited, high + 0.999, np.inf), direction)
