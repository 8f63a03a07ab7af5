"""A programmable or learning core in software, as its ports and its registers show it."""

from collections import deque
from collections.abc import Sequence

from wavelut.model.arrays import Ints

from .image import Image
from .reference import CoreModel, evaluate
from .registers import CAPTURE, COMMAND, COMMIT, FROZEN, IDENTITY, register_map


class CoreTwin:
    """Starts with `image`, as after a reset. Samples and accesses come in the order of effect."""

    def __init__(self, image: Image) -> None:
        self.design, self.registers = image.design, register_map(image.design)
        self.staged = dict(zip(self.registers.addresses, image.words, strict=True))
        self._parameters = image.parameters
        self._learner: CoreModel | None = None
        self.reset()

    def reset(self) -> None:
        """The parameters stay, with all that the last prediction had learned."""
        design, self.frozen = self.design, False
        self._history = deque([[0] * len(design.inputs)] * (design.warmup + 1), design.warmup + 1)
        if design.rule:
            kept = self._learner.parameters if self._learner else self._parameters
            self._learner = CoreModel(design, kept)

    def read(self, address: int) -> int | None:
        """None for an address without a register."""
        control = {IDENTITY: self.design.identity, COMMAND: 0}
        control |= {FROZEN: int(self.frozen)} if self._learner else {}
        return control.get(address, self.staged.get(address))

    def write(self, address: int, word: int) -> None:
        if address in self.staged:
            self.staged[address] = word
        elif address == FROZEN:
            self.frozen = word != 0
        elif (address, word) == (COMMAND, COMMIT):
            self._parameters = self.registers.parameters(list(self.staged.values()))
            if self._learner:
                self._learner.commit(self._parameters)
        elif (address, word) == (COMMAND, CAPTURE) and self._learner:
            present = self.registers.words(self._learner.parameters)
            for register, learned in zip(self.registers.registers, present, strict=True):
                if self.design.point(register.group):
                    self.staged[register.address] = learned

    def predict(self, codes: Sequence[int], truth: int) -> Ints:
        """The output codes for the next sample. Its `truth` counts only for later ones."""
        self._history.appendleft(list(codes))
        taps = [[self._history[lag][port] for port, lag in self.design.taps]]
        if self._learner:
            return self._learner.run(taps, [truth], frozen=self.frozen)[0]
        return evaluate(self.design, self._parameters, taps)[0]
