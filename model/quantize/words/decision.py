"""Detecting one of two classes: its log-odds on one port, or one bit above a threshold."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from wavelut.model.arrays import Floats, Mask
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.port import Port
from wavelut.model.program import Bits, Joint, OperationList, Output, Program, Sum, Table

from .conversion import pruned


@dataclass(frozen=True)
class Decision:
    """The class `positive` is reported from the log-odds `threshold` on, if there is one."""

    positive: str
    threshold: float | None = None

    def log_odds(self, scores: Floats, classes: tuple[str, ...]) -> Floats:
        """The log-odds (rows,) of the positive class, from the `scores` (rows, 2) of `classes`."""
        positive = classes.index(self.positive)
        return scores[:, positive] - scores[:, 1 - positive]

    def detected(self, scores: Floats, classes: tuple[str, ...]) -> Mask:
        """Whether each row is taken for positive. Without a threshold, the higher score wins."""
        if self.threshold is None:
            return scores.argmax(axis=1) == classes.index(self.positive)
        return self.log_odds(scores, classes) >= self.threshold

    def votes(self, scores: Floats, classes: tuple[str, ...]) -> Floats:
        """Scores (rows, 2) of 1 for the class that is decided on, and 0 for the other."""
        chosen = self.detected(scores, classes)[:, None] == (np.array(classes) == self.positive)
        return chosen.astype(np.float64)

    def expected(self, scores: Floats, classes: tuple[str, ...]) -> Floats:
        """The float network's `scores`, as those to compare the output of `applied` with.

        For one bit, the two probabilities differ by as much as the real one from the threshold.
        """
        logit = self.log_odds(scores, classes)[:, None]
        if self.threshold is None:
            return logit
        margin = probability(logit) - probability(self.threshold)
        return np.log(np.maximum(np.hstack([1 - margin, 1 + margin]), 1e-300))

    def applied(self, program: Program) -> Program:
        """`program`, which gives two scores, with the log-odds or the one bit as its output."""
        logit = _with_logit(program, self.positive)
        if self.threshold is None:
            return logit
        (output,), steps = logit.outputs, logit.operations
        port = replace(output.port, positive=None)
        low, high = logit.ranges[output.source]
        first = min(max(math.ceil((self.threshold - port.offset) / port.scale), low), high + 1)
        # A tie goes to the first class, so its constant score is the last code that is negative.
        score, rival = steps[output.source], OperationList(steps, logit.ranges)
        sources = rival.add(Sum("threshold", (), first - 1)), rival.add(score)
        labels = sorted((str(out.port.label) for out in program.outputs), key=self.positive.__eq__)
        outputs = tuple(
            Output.fitted(source, replace(port, label=label), rival.ranges)
            for source, label in zip(sources, labels, strict=True)
        )
        indexed = pruned(Program(tuple(rival.operations), outputs, logit.series).with_class_index())
        (bit,) = indexed.outputs
        named = replace(bit, port=replace(bit.port, positive=self.positive))
        return replace(indexed, outputs=(named,))


def probability(log_odds: ArrayLike) -> Floats:
    return (1 + np.tanh(np.divide(log_odds, 2))) / 2


def positive_class(data: Dataset, label: str | None) -> str:
    """The class that `label` names, or else the rarer of the two. A tie goes to the second."""
    if len(data.classes) != 2:
        kind = f"has {len(data.classes)} classes" if data.classes else "is a regression"
        raise WavelutError(
            "--positive, --threshold, --false-positives and --class-output logit "
            f"are for two classes, and this {kind}"
        )
    if label is None:
        return data.classes[int(2 * data.labels.sum() <= len(data))]
    if label not in data.classes:
        first, second = data.classes
        raise WavelutError(f"--positive {label!r} is no class: choose {first!r} or {second!r}")
    return label


def at_rate(
    program: Program, rows: Dataset, positive: str, rate: float, shift: Floats | None = None
) -> Decision:
    """The most sensitive decision that takes at most `rate` of the negative `rows` for positive.

    A network is too sure of rows that it learned from. For those, give its `held_out_shift`.
    """
    is_negative = rows.labels != rows.classes.index(positive)
    negatives = rows.x[is_negative]
    allowed = math.floor(rate * len(negatives) + 1e-9)
    if not allowed:
        raise WavelutError(
            f"--false-positives {rate:g} needs at least {math.ceil(1 / rate):,} negative "
            f"validation rows, and there are {len(negatives):,}: give a higher rate, or --threshold"
        )
    scores = program.predict(negatives, rows.inputs)
    if shift is not None:
        scores[:, 1] += shift[is_negative]
    falling = np.sort(Decision(positive).log_odds(scores, rows.classes))[::-1]
    # Half a step above the highest row that must stay negative.
    step = program.outputs[0].port.scale
    return Decision(positive, float(falling[min(allowed, len(falling) - 1)] + step / 2))


def _with_logit(program: Program, positive: str) -> Program:
    other, own = sorted(program.outputs, key=lambda output: output.port.label == positive)
    steps = OperationList(program.operations, program.ranges)
    terms, bias = _terms(steps, own.source, negated=False)
    against, constant = _terms(steps, other.source, negated=True)
    bias, offset = bias + constant, own.port.offset - other.port.offset
    if own.port.offset or other.port.offset:
        # A port that has an offset anyway takes the bias too, which then needs no logic.
        bias, offset = 0, offset + bias * own.port.scale
    total = steps.add(Sum(f"{positive} logit", (*terms, *against), bias))
    port = Port(own.port.column, 1, scale=own.port.scale, offset=offset, positive=positive)
    outputs = (Output.fitted(total, port, steps.ranges),)
    return pruned(Program(tuple(steps.operations), outputs, program.series))


def _terms(steps: OperationList, position: int, *, negated: bool) -> tuple[list[int], int]:
    """Terms and a constant that add up to an operation's result, or to its negative."""
    step, (low, high) = steps.operations[position], steps.ranges[position]
    if isinstance(step, Sum):
        parts = [_terms(steps, source, negated=negated) for source in step.sources]
        bias = sum(constant for _, constant in parts) + (-step.bias if negated else step.bias)
        return [term for terms, _ in parts for term in terms], bias
    if not negated:
        return [position], 0
    if isinstance(step, Table | Joint):
        return [steps.add(replace(step, entries=tuple(high - e for e in step.entries)))], -high
    if isinstance(step, Bits):
        ones = (1 << sum(count for _, count in step.fields)) - 1 << step.zeros
        return [steps.add(replace(step, inverted=not step.inverted))], -ones
    bits = max((high - low).bit_length(), 1)
    lifted = steps.offset(step.name, position, -low)
    return [steps.add(Bits(step.name, lifted, ((0, bits),), inverted=True))], 1 - (1 << bits) - low
