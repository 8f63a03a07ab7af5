"""Random traffic for a fast simulator: it reaches the corners that a directed script leaves out."""

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.reloadable.design import Parameters
from wavelut.model.reloadable.image import Image
from wavelut.model.reloadable.reference import evaluate
from wavelut.model.reloadable.registers import CAPTURE, COMMAND, COMMIT, FROZEN, IDENTITY

from .script import BusScript

# A register access takes about so many cycles.
_ACCESS_CYCLES = 5


class Stress:
    """Adds rounds to a script. Each loads other parameters, streams, reads back and resets."""

    def __init__(self, script: BusScript, image: Image, seed: int) -> None:
        self.script, self.design, self.start = script, image.design, image.parameters
        self.random = np.random.default_rng([seed, 3])

    def add(self, cycles: int) -> None:
        script, random = self.script, self.random
        transfer = _ACCESS_CYCLES * len(script.registers.addresses)
        end = script.cycle + cycles - 2 * transfer
        while script.cycle < end:
            parameters = self._parameters()
            script.idleness = random.choice([0, 0, 0.3])
            script.load(parameters)
            self._offer(parameters, int(random.choice([8, 16, 64])))
            for _ in range(4):
                self._access()
            script.drain()
            script.read_back()
            script.write(FROZEN, 0)
            for _ in range(3):
                self._reset(parameters)
        script.drain()

    def _spread(self, bits: int, count: int) -> Ints:
        """Numbers of either sign, whose size is as likely to be any number of bits as another."""
        sizes = 1 << self.random.integers(bits + 1, size=count)
        return self.random.integers(-sizes, sizes, endpoint=True)

    def _parameters(self) -> Parameters:
        """Each lies near its trained value, near 0, near an end of its range, or anywhere."""
        random, drawn, wildness = self.random, {}, self.random.choice([0.1, 0.3, 0.7])
        for group, start in self.start.items():
            count = len(start)
            lows, highs = np.array([self.design.held(group, k) for k in range(count)]).T
            bits = int((highs - lows).max()).bit_length()
            near = np.abs(self._spread(bits - 4, count))
            wild = [
                lows + near,
                highs - near,
                self._spread(bits, count),
                random.integers(lows, highs),
            ]
            values = np.choose(random.integers(len(wild), size=count), wild)
            is_wild = random.random(count) < wildness / (3 if group in ("low", "span") else 1)
            tame = start + self._spread(bits - 4, count)
            drawn[group] = np.where(is_wild, values, tame).clip(lows, highs)
        return drawn

    def _offer(self, parameters: Parameters, count: int) -> None:
        """Inputs jump about their range and its ends, or creep. Errors are of every size."""
        design, random, columns = self.design, self.random, []
        creeps = random.random() < 0.3
        for number, port in enumerate(design.inputs):
            tap = [own for own, _ in design.taps].index(number)
            low, span = (int(parameters[group][tap]) for group in ("low", "span"))
            ends = low + span * random.integers(2, size=count) + self._spread(port.width, count)
            codes = np.where(
                random.random(count) < 0.2, ends, low + random.integers(0, span + 1, count)
            )
            codes = codes[0] + np.cumsum(self._spread(8, count)) if creeps else codes
            columns.append(codes.clip(port.low, port.high))
        taps = np.column_stack([np.roll(columns[port], lag) for port, lag in design.taps])
        output = design.outputs[0]
        errors = self._spread(random.choice([8, 14, output.width + 1]), count)
        truths = (evaluate(design, parameters, taps)[:, 0] + errors).clip(output.low, output.high)
        self.script.offer(np.column_stack(columns), truths)

    def _access(self) -> None:
        """An access that a loader would not make, or a command in mid-stream."""
        script, random = self.script, self.random
        address = int(random.integers(1 << script.registers.address_bits)) & ~3
        odd = int(random.integers(4)) ^ 1 << int(random.integers(32))
        match random.integers(6):
            case 0:
                script.read(address)
            case 1:
                script.write(address, script.twin.read(address) or 0)
            case 2:
                script.write(address, odd, strobes=int(random.integers(15)))
            case 3:
                script.write(int(random.choice([COMMAND, IDENTITY])), odd)
            case 4:
                script.write(FROZEN, int(random.integers(2) << random.integers(32)))
                script.read(FROZEN)
            case _:
                script.write(COMMAND, int(random.choice([COMMIT, CAPTURE])))
        script.run(int(random.integers(2 * script.timing.latency)))

    def _reset(self, parameters: Parameters) -> None:
        """A reset of one cycle at any moment: with samples, an access or a command under way."""
        script, random = self.script, self.random
        self._offer(parameters, 4 + self.design.warmup)
        if random.random() < 0.3:
            script.write(FROZEN, 1)
        if random.random() < 0.3:
            script.write(COMMAND, COMMIT)
        script.run(int(random.integers(2 * script.timing.latency)))
        script.abandon(bool(random.integers(2)), int(random.integers(5)))
        script.reset(1)
        script.run(int(random.choice([0, script.timing.latency + 2])))
        script.write(COMMAND, COMMIT)
