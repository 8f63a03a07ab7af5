"""Categories in an order that no checking row has a say in.

The reader orders labels by their effect on all rows. A method learns them in the order that its
learning rows alone give, and its network is then made to read the reader's codes.
"""

from dataclasses import replace

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset
from wavelut.model.network import Network, Synapse
from wavelut.model.read.categories import by_effect
from wavelut.model.wavelets import FUNCTIONS, Bank

# A programmable core evaluates only one of these wavelets, so labels keep them. Each has a scale
# at which neighbouring labels stay apart, and the place near its peak where its own label lies.
SHAPES = {"adaptive": (1.5, 0.0), "rasp": (1.25, 0.5), "triangular": (1.0, 0.0)}


class LabelOrder:
    """`data` is the `table` with its labels renumbered by the rows `learning`."""

    def __init__(self, table: Dataset, learning: Ints) -> None:
        # For each input that holds labels: its codes, and the number that each is given.
        self.numbers: dict[int, tuple[Floats, Floats]] = {}
        x = table.x.copy() if table.categories else table.x
        for source, column in enumerate(table.columns):
            # Two labels are neighbours in any order.
            if len(names := table.categories.get(column, ())) <= 2:
                continue
            codes, rows = np.unique(x[:, source], return_inverse=True)
            # Labels of equal effect go by name.
            ranks = np.argsort(np.argsort(np.array(names)[codes.astype(np.int64)]))
            y, classified = table.y[learning], bool(table.classes)
            order = by_effect(ranks[rows[learning]], y, classified, len(codes))
            numbers = codes[np.argsort(order)[ranks]]
            self.numbers[source], x[:, source] = (codes, numbers), numbers[rows]
        self.data = replace(table, x=x)

    def restore(self, network: Network) -> Network:
        """The same network, which reads `data`, as one that reads the table."""
        neurons = (replace(n, synapses=tuple(map(self._read, n.synapses))) for n in network.neurons)
        return replace(network, neurons=tuple(neurons))

    def _read(self, synapse: Synapse) -> Synapse:
        if synapse.source not in self.numbers:
            return synapse
        codes, numbers = self.numbers[synapse.source]
        if len(codes) <= len(synapse.bank) and (codes == numbers).all():
            return synapse
        bank = _bank_for(codes, synapse.bank)
        weights = np.linalg.lstsq(bank.responses(codes), synapse(numbers))[0]
        return Synapse(synapse.source, bank, weights)


def _bank_for(codes: Floats, former: Bank) -> Bank:
    """At least one wavelet for each label, and no fewer than the `former` bank has."""
    function = former.function if former.function.name in SHAPES else FUNCTIONS["triangular"]
    scale, peak = SHAPES[function.name]
    ones = np.ones(max(len(codes), len(former)))
    return Bank(np.resize(codes, len(ones)) - peak / scale, scale * ones, 0 * ones, function)
