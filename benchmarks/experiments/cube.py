"""Kondo's experiment: a cube whose corners are worth 0.1 or 0.9."""

from itertools import permutations, product
from pathlib import Path

import numpy as np
from harness import table

import wavelut
from wavelut.model.arrays import Floats
from wavelut.model.network import Network

CORNERS = np.array(list(product((0, 1), repeat=3)))
KONDOS_ERROR = 0.002
NEARNESS = 0.1
SETTINGS = {"keep": 3, "max_layers": 10, "checking_rows": "9-16"}


def patterns() -> list[tuple[int, ...]]:
    """The colourings of the corners up to the cube's 48 symmetries, but for the constant ones."""
    moves = [
        (CORNERS[:, axes] ^ flip) @ (4, 2, 1) for axes in permutations(range(3)) for flip in CORNERS
    ]
    classes = {
        max(tuple(pattern[corner] for corner in move) for move in moves)
        for pattern in product((0, 1), repeat=8)
    }
    return sorted(classes, key=lambda pattern: (sum(pattern), pattern))[1:-1]


def results(_: Path) -> str:
    shifts = np.random.default_rng(0).uniform(0, NEARNESS, (2, *CORNERS.shape))
    checking, near = np.abs(CORNERS - shifts)
    rows, reached = [], np.zeros(2, int)
    for pattern in patterns():
        values = 0.1 + 0.8 * np.array(pattern)[:, None]
        x, y = np.r_[CORNERS, checking], np.r_[values, values]
        data = wavelut.Dataset(("x", "y", "z"), ("value",), x, y)
        kondo = wavelut.train(data, "kondo", **SETTINGS).best.network
        default = wavelut.train(data).best.network
        errors = np.array(
            [[_largest(net, at, values) for at in (CORNERS, near)] for net in (kondo, default)]
        )
        hits = errors[:, 0] <= KONDOS_ERROR
        reached += hits
        cells = [f"{error:.4f}" for error in errors.ravel()]
        label = "".join(map(str, pattern))
        rows.append([f"`{label}`", _family(kondo), "yes" if hits[0] else "no", *cells])
    header = ["pattern", "family", f"reaches {KONDOS_ERROR:.4f}", "`kondo`: corners", "near"]
    return (
        f"{table([*header, 'default method: corners', 'near'], rows)}\n\n"
        f"Of {len(rows)} patterns, `kondo` reaches {KONDOS_ERROR:.4f} on {reached[0]} "
        f"and the default method on {reached[1]}."
    )


def _largest(network: Network, x: Floats, values: Floats) -> float:
    return float(np.abs(network.predict(x) - values).max())


def _family(network: Network) -> str:
    names = [synapse.bank.function.name for synapse in network.neurons[-1].synapses]
    return names[0].replace("identity", "polynomial") if names else "a constant"
