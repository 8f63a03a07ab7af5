"""What is fixed when a core is synthesized: its shape, its ports and its learning rule."""

import json
import zlib
from dataclasses import asdict, dataclass
from functools import cached_property

from wavelut.model.arrays import Ints
from wavelut.model.dataset import Series, Tap
from wavelut.model.port import Port, without_remarks
from wavelut.model.program import Input, Output, Program, Range, Sum
from wavelut.model.training import Stored

from . import arithmetic
from .arithmetic import FACTOR_LIMIT, LEARNED_POINT, SIGNAL_BITS, UNIT_BITS, VALUE_POINT

# Each wavelet has one of each, except that RASP has no alpha.
GROUPS = ("weight", "centre", "scale", "alpha")
WORD_BITS = 32
HIDDEN_BIAS_BITS = 24

# By group: a value for each wavelet, input ("low"), clamped signal ("span") or neuron.
Parameters = dict[str, Ints]


def signed_range(bits: int) -> Range:
    return Range(-(1 << bits - 1), (1 << bits - 1) - 1)


@dataclass(frozen=True)
class Rule:
    """The exponentially weighted rule. Each of the `groups` stays within its `bounds`.

    The prediction for sample k has learned from the samples up to k - 1 - `delay`. `leak` is
    1 - beta, and `turning` holds the steepness and the rate of the turning-point rule.
    """

    groups: tuple[str, ...]
    bounds: tuple[tuple[int, int], ...]
    leak: tuple[tuple[int, int], ...]
    delay: int
    # A whole number must be read back as an int, since the identity is a checksum of the JSON.
    turning: tuple[int | float, int | float] | None

    @property
    def beta(self) -> float:
        return 1 - sum(sign / 2**shift for sign, shift in self.leak)

    @property
    def caution_shift(self) -> int:
        """Shortens the steps, so that the `delay + 1` in flight undo one error at most."""
        return self.delay.bit_length()

    @property
    def normalised(self) -> tuple[str, ...]:
        """The groups that the weighted rule updates, as opposed to the turning-point rule."""
        return tuple(group for group in self.groups if not (self.turning and group == "centre"))


@dataclass(frozen=True)
class Design(Stored):
    """Signals are the `taps`, each (input port, lag), and then the `neurons`.

    A neuron lists its synapses, each (signal, wavelets), and the last neurons are the outputs. The
    mother wavelet is stored up to |t| = `reach`, and a typical one is 2 ** `width_bits` codes wide.
    A lane of multipliers serves `fold` wavelets in turn. Only a series has a `horizon`.
    """

    wavelet: str
    reach: int
    width_bits: int
    fold: int
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    taps: tuple[tuple[int, int], ...]
    neurons: tuple[tuple[tuple[int, int], ...], ...]
    horizon: int | None = None
    rule: Rule | None = None

    @property
    def kind(self) -> str:
        return "learning" if self.rule else "programmable"

    @property
    def groups(self) -> tuple[str, ...]:
        return GROUPS if self.wavelet == "adaptive" else GROUPS[:-1]

    @property
    def hidden_count(self) -> int:
        return len(self.neurons) - len(self.outputs)

    @property
    def warmup(self) -> int:
        return max(lag for _, lag in self.taps)

    @property
    def outline(self) -> Program:
        """A Program that computes nothing, and has the same ports."""
        inputs = tuple(Input(port.column, port) for port in self.inputs)
        outputs = tuple(Output(len(inputs), port) for port in self.outputs)
        taps = tuple(Tap(self.inputs[port].column, lag) for port, lag in self.taps)
        series = None if self.horizon is None else Series(taps, self.horizon)
        return Program((*inputs, Sum("", ())), outputs, series)

    @cached_property
    def sources(self) -> list[int]:
        """The signal that each wavelet reads."""
        return [source for own in self.neurons for source, count in own for _ in range(count)]

    @cached_property
    def wavelets(self) -> list[range]:
        """The wavelets of each neuron."""
        owned, start = [], 0
        for synapses in self.neurons:
            owned.append(range(start, start := start + sum(count for _, count in synapses)))
        return owned

    def lanes(self, neuron: int) -> list[range]:
        """The wavelets of each of a neuron's lanes."""
        own = self.wavelets[neuron]
        return [own[start : start + self.fold] for start in range(0, len(own), self.fold)]

    @property
    def multipliers(self) -> int:
        each = len(self.groups) - 1
        if self.rule:
            shapes = {"centre", "scale"} & set(self.rule.groups)
            each += 2 * len(self.rule.groups) - 1 + bool(shapes) * (len(self.groups) - 2)
        return each * sum(-(-len(own) // self.fold) for own in self.wavelets)

    @property
    def argument_shift(self) -> int:
        """`t` is `(x - centre) * scale >> argument_shift`."""
        return self.width_bits + UNIT_BITS - arithmetic.ARGUMENT_POINT

    def update_shift(self, group: str) -> int:
        """A parameter moves by `step * sensitivity >> update_shift`, rounded."""
        unit = {"centre": self.width_bits, "alpha": VALUE_POINT}.get(group, UNIT_BITS)
        return arithmetic.STEP_POINT + UNIT_BITS + VALUE_POINT - LEARNED_POINT - unit

    def point(self, group: str) -> int:
        """The bits at the low end of a group's registers that predictions do not read."""
        return LEARNED_POINT if self.rule and group in (*self.rule.groups, "bias") else 0

    def limits(self, group: str, index: int = 0) -> Range:
        """What a parameter's register can hold, without its `point`."""
        if group == "low":
            return signed_range(self.inputs[self.taps[index][0]].width)
        if group == "bias":
            output = index - self.hidden_count
            return signed_range(self.outputs[output].width if output >= 0 else HIDDEN_BIAS_BITS)
        if self.rule and group in self.rule.groups:
            return Range(*self.rule.bounds[self.rule.groups.index(group)])
        return LIMITS[group]

    def held(self, group: str, index: int = 0) -> Range:
        """The values of a parameter's register."""
        low, high = self.limits(group, index)
        return Range(low << self.point(group), (high + 1 << self.point(group)) - 1)

    @property
    def counts(self) -> dict[str, int]:
        """The number of parameters in each group."""
        counts = {"low": len(self.taps), "span": len(self.taps) + self.hidden_count}
        return counts | {"bias": len(self.neurons)} | dict.fromkeys(self.groups, len(self.sources))

    @cached_property
    def identity(self) -> int:
        """A word by which software tells that an image belongs to a core."""
        return zlib.crc32(json.dumps(asdict(self, dict_factory=without_remarks)).encode())


LIMITS = {
    "weight": Range(~FACTOR_LIMIT, FACTOR_LIMIT),
    "centre": signed_range(SIGNAL_BITS + 1),
    "scale": Range(0, FACTOR_LIMIT),
    "alpha": Range(0, (2 << VALUE_POINT) - 1),
    "span": Range(0, (1 << SIGNAL_BITS) - 1),
}
