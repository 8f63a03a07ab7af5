"""One word length for every address and table value, to compare fixed point with float."""

from collections.abc import Callable, Sequence

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.errors import WavelutError
from wavelut.model.luts import MAX_ADDRESS_BITS, MAX_PART_BITS, MAX_WORD_BITS

from .formats import Formats
from .interpolated import BitField, Form, Tables
from .profile import Profile

ROUNDINGS: dict[str, Callable[[Floats], Floats]] = {
    "nearest": lambda values: np.floor(values + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
}
# Slopes that are too coarse may add this share of the error that the word length causes anyway.
SLOPE_SHARE = 0.5
# Corrections are rounded this much finer, or each would add as much error as the first table.
GUARD = 4


def uniform(profile: Profile, bits: int, rounding: str, layers: Sequence[int] = ()) -> Formats:
    """The first layers have the word lengths `layers`, and all later ones `bits`."""
    if not 2 <= bits <= MAX_WORD_BITS:
        raise WavelutError(f"a word length is 2 to {MAX_WORD_BITS} bits, not {bits}")
    if rounding not in ROUNDINGS:
        raise WavelutError(f"there is no rounding {rounding!r}: choose from {', '.join(ROUNDINGS)}")
    stats = profile.stats
    depths = np.zeros(stats.inputs + len(stats.network.neurons), np.int64)
    for source, target in zip(stats.source, stats.inputs + stats.target, strict=True):
        depths[target] = max(depths[target], depths[source] + 1)
    words = np.array([*layers, bits])[
        np.minimum(depths[stats.inputs + stats.target] - 1, len(layers))
    ]
    read = np.minimum(words, profile.finest) * stats.connected(profile.span > 0)
    base = stats.base[stats.target]
    steps = base * 2 ** np.ceil(np.log2(np.maximum(profile.span, 1e-300) / (2**words - 2) / base))

    losses = profile.truncation[np.arange(len(read)), read] + profile.weight * steps**2 / 12

    def form(synapse: int) -> Form:
        """The smallest tables that follow the curve about as closely as the words allow."""
        for size in range(MAX_ADDRESS_BITS, MAX_PART_BITS + 1):
            slices = _slices(size, int(read[synapse]), steps[synapse])
            misfit = sum(profile.slope_misfit[synapse, s.coarse] / 4**s.start for s in slices[1:])
            if misfit / 12 <= SLOPE_SHARE * losses[synapse]:
                break
        return Tables(slices)

    addresses = {
        signal: profile.address(signal, read)
        for signal in np.unique(stats.source[read > 0]).tolist()
    }
    forms = {synapse: form(synapse) for synapse in np.flatnonzero(read).tolist()}
    plain = np.zeros(len(read), bool), np.zeros_like(read)
    finest = np.where(read > MAX_ADDRESS_BITS, steps / GUARD, steps)
    # Each correction is rounded too, and its slopes are coarse.
    corrections = np.array(
        [len(_slices(MAX_ADDRESS_BITS, own, 0)) - 1 if own else 0 for own in read]
    )
    loss = losses @ (1 + SLOPE_SHARE * (corrections > 0) + corrections / GUARD**2)
    if rounding != "nearest":
        # The other modes are off by half a step on average, at worst all in one direction.
        loss += (np.sqrt(profile.weight) @ (steps * (1 + corrections / GUARD) / 2)) ** 2
    return Formats(addresses, read, finest, *plain, forms, 0.0, loss, 0.0, ROUNDINGS[rounding])


def _slices(size: int, bits: int, step: float) -> tuple[BitField, ...]:
    """Tables of `size` address bits for an argument of `bits` bits."""
    starts = [start for start in (0, size, size + 2, size + 5) if start < bits]
    spans = zip(starts, [*starts[1:], bits], strict=True)
    head, *rest = spans
    finer = (BitField(size - (end - start), start, end, step / GUARD) for start, end in rest)
    return BitField(0, *head, step), *finer
