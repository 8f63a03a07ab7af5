"""A Program under construction, which runs on the calibration rows as it grows."""

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.luts import MAX_ADDRESS_BITS
from wavelut.model.port import Port
from wavelut.model.program import Input, Operation, OperationList
from wavelut.model.quantize.calibration.sensitivities import Sensitivities

from .curves import cell_means, extended
from .formats import Formats


class TracedOperations(OperationList):
    """With `results` at hand, each synapse can be fitted to the codes that will really address it.

    `codes` has, by (signal, is companded), the operation that gives its code and the value of each
    code.
    """

    def __init__(self, stats: Sensitivities, formats: Formats) -> None:
        super().__init__()
        self.stats, self.formats, self.network = stats, formats, stats.network
        self.results: list[Ints] = []
        self.codes: dict[tuple[int, bool], tuple[int, Floats]] = {}
        self.names = list(self.network.inputs)
        self.names += [f"n{index + 1}" for index in range(self.network.hidden_count)]
        self.names += self.network.classes or self.network.targets

    def add(self, step: Operation) -> int:
        assert hasattr(step, "apply")
        result = step.apply([self.results[source] for source in step.sources])
        self.results.append(np.broadcast_to(result, len(self.stats.x)))
        return super().add(step)

    def add_port(self, signal: int, port: Port) -> int:
        self.results.append(port.encode(self.stats.x[:, signal]))
        return super().add(Input(self.names[signal], port))

    def curve(self, synapse: int, bits: int) -> Floats:
        """The synapse's value for each setting of the top `bits` bits of its signal's code."""
        centres = self.codes[int(self.stats.source[synapse]), False][1]
        grid_bits = min(max(bits, MAX_ADDRESS_BITS), len(centres).bit_length() - 1)
        on_grid = extended(cell_means(centres, grid_bits), *self.stats.curves[synapse])
        return cell_means(on_grid, bits)

    def synapse_name(self, synapse: int) -> str:
        target, source = self.stats.target[synapse], self.stats.source[synapse]
        return f"{self.names[self.stats.inputs + target]} from {self.names[source]}"
