"""What the options ask of a table core's boundary: its ports, its decision and its timing."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from wavelut.flow import parts
from wavelut.hw.interface import Interface
from wavelut.hw.names import port_names
from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network
from wavelut.model.port import Port
from wavelut.model.program import Input, Program
from wavelut.model.quantize.words import ranges
from wavelut.model.quantize.words.conversion import on_binary_scales
from wavelut.model.quantize.words.decision import Decision, at_rate, positive_class
from wavelut.model.quantize.words.flags import check_flags, with_flags
from wavelut.model.quantize.words.kept import KeptPorts
from wavelut.model.series import streamed
from wavelut.model.training import Point, Training

from .options import Options

if TYPE_CHECKING:
    from wavelut.hw.pacing import Pacing
    from wavelut.model.quantize.words.port_words import Words

# A run without parts takes a Virtex-7, which has more of everything, and an ECP5 up to this one.
LARGEST_DEFAULT_PART = "lfe5u-85f"


def kept_ports(options: Options) -> KeptPorts | None:
    if not isinstance(options.like, dict):
        return None
    like = Interface.from_json(options.like)
    results = [*like.outputs.values()][: len(options.like["outputs"])]
    return KeptPorts(tuple(like.inputs.values()), tuple(results), like.horizon, like.warmup)


def reading(options: Options, inputs: Any) -> dict[str, Any]:
    """What `--like` settles about the columns to read. `inputs` are those that the user named."""
    if not (kept := kept_ports(options)):
        return {}
    if inputs:
        raise WavelutError("--like names the inputs: leave out --inputs")
    targets = {port.column for port in kept.results}
    named = [port.column for port in kept.inputs if port.column not in targets]
    labels = [port.column for port in kept.inputs if port.classes]
    return {"inputs": named, "categories": labels} if named else {}


def restricted(data: Dataset, options: Options) -> Dataset:
    """The rows that a core with these options may learn from."""
    kept = kept_ports(options)
    return kept.restricted(data) if kept else data


def checked_words(options: Options, data: Dataset) -> "Words":
    """The words on the ports. Options that do not suit `data` are refused."""
    from wavelut.model.quantize.words.port_words import Words, by_column

    check_flags(options.flags, series=data.series is not None)
    if options.detects or options.positive is not None:
        positive_class(data, options.positive)
    stated = ranges.stated_ranges(options.input_ranges, data)
    if kept := kept_ports(options):
        if options.input_formats or options.output_formats:
            raise WavelutError("--like sets the formats: leave out --input-format, --output-format")
        kept.check(data)
        sides = kept.inputs, kept.results
        inputs, outputs = ({p.column: p for p in side if p.holds_a_value} for side in sides)
        words = Words.of(data, inputs, outputs)
    else:
        formats = by_column(options.input_formats), by_column(options.output_formats)
        words = Words.parse(data, *formats)
    for column in stated.keys() & words.inputs.keys():
        port, (low, high) = words.inputs[column], stated[column]
        if not port.holds(np.array([low, high])).all():
            raise WavelutError(
                f"--input-range {column}={low:g}:{high:g} does not fit the format of its port, "
                f"which holds {port.limits[0]:g} to {port.limits[1]:g}"
            )
    return words


def pacing(options: Options) -> "Pacing":
    from wavelut.hw.pacing import Pacing

    targets = map(parts.parse, options.parts or [LARGEST_DEFAULT_PART])
    return Pacing(
        latency=options.exact_latency,
        soonest=options.latency == "least",
        clock_enable=options.clock_enable,
        fold=options.fold or 1,
        blocks=min(part.rams for part in targets) if "bram" in options.use else 0,
    )


def quantizer_blocks(options: Options) -> tuple[str, ...]:
    """The blocks that synapses may take. A folded core shares its block RAM among them all."""
    return tuple(block for block in options.use if block != "bram" or not options.is_folded)


def limits_latency(options: Options) -> bool:
    """Whether the latency rules out cores. Otherwise the clock gives way, as none is known."""
    like = options.like if isinstance(options.like, dict) else None
    has_clock = options.clock_mhz or (like and "slowed" not in like)
    return bool(options.exact_latency and (has_clock or options.is_folded))


def must_quantize(options: Options, earlier: Options) -> bool:
    """Whether these options ask more of the core than the `earlier` ones, for which it was made."""

    def demands(own: Options) -> tuple:
        return own.detects, own.positive, own.threshold_rule, own.like, own.input_ranges

    limited = limits_latency(options) and options != earlier
    blocks = options.use != earlier.use and quantizer_blocks(options) != quantizer_blocks(earlier)
    return limited or blocks or demands(options) != demands(earlier)


def finished(
    program: Program, network: Network, decision: Decision | None, options: Options
) -> Program:
    """A quantized `program` of `network`, with the ports that the logic has."""
    if options.is_folded and network.has_joints:
        raise WavelutError(
            "this core has tables of several signals, which gain nothing from folding: "
            "give `quantize` --fold too, and it picks a network without them"
        )
    if options.detects:
        if decision is None:
            raise WavelutError("this core was made for no decision: give `quantize` these options")
        program = decision.applied(program)
    program = with_flags(program.finished(options.class_output), network, options.flags)
    if not (kept := kept_ports(options)):
        return on_binary_scales(program) if options.ports == "binary" else program
    program = kept.applied(program)
    inputs, outputs = port_names(program, options.name)
    for name, own in zip(Interface.from_json(options.like).ports, inputs + outputs, strict=True):
        if name != own:
            raise WavelutError(f"--like cannot keep the port name {name}: its column gives {own}")
    return program


def expected(core: Core, options: Options, ports: list[Port], x: Floats) -> tuple[Floats, Floats]:
    """What the float network gives for the results on `ports`, and the bound on each's distance."""
    network, decision = core.point.network, core.decision
    floats, bounds = network.predict(x), core.bounds(options.class_output)
    if decision and options.detects:
        floats, bounds = decision.expected(floats, network.classes), core.bounds("scores")[:1]
    if options.like and network.classes and not ports[0].classes:
        # A kept port may saturate a score, and round it. A probability moves less than a score.
        floats = np.clip(floats, *np.transpose([port.limits for port in ports]))
        bounds = bounds + abs(ports[0].scale) / 2
    return floats, bounds


class Boundary:
    """Fits the candidates that the quantizer makes from `training` to the options."""

    def __init__(
        self, training: Training, data: Dataset, options: Options, say: Callable[[str], None]
    ) -> None:
        self.data, self.options, self.say = data, options, say
        self.words = checked_words(options, data)
        self.seen = ranges.data_ranges(data)
        self.stated = ranges.stated_ranges(options.input_ranges, data)

        def ranged(point: Point) -> Point:
            network = ranges.within(point.network, data.columns, self.seen, self.stated)
            return replace(point, network=network)

        points = {point: ranged(point) for point in (training.best, *training.front)}
        front = tuple(points[point] for point in training.front)
        self.training = replace(training, best=points[training.best], front=front)
        # A decision is made from the scores.
        self.class_output = "scores" if options.detects else options.class_output
        self._latencies: list[int] = []

    def whole(self, program: Program) -> Program:
        """A candidate with the ports that its logic would have."""
        best = self.training.best
        decision = self._decision(program, best)
        return finished(self._streamed(program), best.network, decision, self.options)

    def fits(self, program: Program, **target: Any) -> bool:
        """Whether a candidate can have the wanted latency, on the `target` of a schedule."""
        from wavelut.hw.pacing import least_latency

        if not limits_latency(self.options):
            return True
        self._latencies.append(least_latency(self.whole(program), pacing(self.options), **target))
        return self._latencies[-1] <= (self.options.exact_latency or 0)

    def _check_latency(self) -> None:
        """The candidates came best first. If none fits and no clock is set, the clock gives way."""
        from wavelut.hw.pacing import too_short

        options, best, least = self.options, self._latencies[0], min(self._latencies)
        if least <= (wanted := options.exact_latency or 0) < best:
            self.say(f"The best core needs {best} cycles, so this is a simpler one for {wanted}")
        elif least > wanted and (options.clock_mhz or options.is_folded):
            raise too_short(pacing(options), least, options.clock_mhz)

    def settled(self, core: Core) -> Core:
        """The delivered core, with its decision, its delay lines and its ports' descriptions."""
        if self._latencies:
            self._check_latency()
        network = core.point.network
        for name, column, (low, high) in zip(
            self.data.inputs, self.data.columns, network.ranges, strict=False
        ):
            wanted, slack = self.stated.get(column), 1e-9 * (high - low)
            is_short = wanted and (wanted[0] < low - slack or wanted[1] > high + slack)
            if is_short and name in network.used_inputs:
                self.say(
                    f"No row tells what happens in all of --input-range: the result follows "
                    f"{name!r} from {low:.6g} to {high:.6g}, and is constant beyond"
                )
        program = self._described(self._streamed(core.program))
        return replace(core, program=program, decision=self._decision(core.program, core.point))

    def _streamed(self, program: Program) -> Program:
        # Ports are widened first, since a delay line must hold a port's own codes.
        taps = zip(self.data.inputs, self.data.columns, strict=True)
        stated = {name: self.stated[column] for name, column in taps if column in self.stated}
        return streamed(ranges.widened(program, stated), self.data.series)

    def _decision(self, program: Program, point: Point) -> Decision | None:
        options, data = self.options, self.data
        if not options.detects and options.positive is None:
            return None
        positive = positive_class(data, options.positive)
        if options.false_positives:
            rows = data if self.training.folds else data.take(self.training.validation)
            return at_rate(program, rows, positive, options.false_positives, point.held_out_shift)
        chance = options.threshold
        return Decision(positive, math.log(chance / (1 - chance)) if chance else None)

    def _described(self, program: Program) -> Program:
        data = self.data
        ends = zip(data.y.min(axis=0).tolist(), data.y.max(axis=0).tolist(), strict=True)
        targets = dict(zip(data.targets, ends, strict=True))

        def described(port: Port, spans: ranges.Ranges) -> Port:
            if not port.holds_a_value:
                return port
            return replace(port, unit=data.units.get(port.column), span=spans[port.column])

        steps = tuple(
            replace(step, port=described(step.port, self.seen | self.stated))
            if isinstance(step, Input)
            else step
            for step in program.operations
        )
        outputs = tuple(replace(out, port=described(out.port, targets)) for out in program.outputs)
        return Program(steps, outputs, program.series)
