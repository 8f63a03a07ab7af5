"""One word length for every address and table value, to compare fixed point with float."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.errors import WavelutError
from wavelut.model.luts import MAX_ADDRESS_BITS, MAX_ARGUMENT_BITS

from .formats import Formats
from .interpolated import BitField, Form, Tables
from .profile import Profile

ROUNDINGS: dict[str, Callable[[Floats], Floats]] = {
    "nearest": lambda values: np.floor(values + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
}
# Each slice's `coarse`, `start` and `end`. Slopes this fine add less error than rounding does.
SLICES = ((0, 0, MAX_ADDRESS_BITS), (8, MAX_ADDRESS_BITS, 12), (7, 12, 15), (7, 15, 18))


def uniform(profile: Profile, bits: int, rounding: str) -> Formats:
    if not 2 <= bits <= MAX_ARGUMENT_BITS:
        raise WavelutError(f"a word length is 2 to {MAX_ARGUMENT_BITS} bits, not {bits}")
    if rounding not in ROUNDINGS:
        raise WavelutError(f"there is no rounding {rounding!r}: choose from {', '.join(ROUNDINGS)}")
    stats = profile.stats
    read = np.minimum(bits, profile.finest) * stats.connected(profile.span > 0)
    base = stats.base[stats.target]
    steps = base * 2 ** np.ceil(np.log2(np.maximum(profile.span, 1e-300) / (2**bits - 2) / base))

    def form(synapse: int) -> Form:
        last, step = int(read[synapse]), steps[synapse]
        return Tables(tuple(BitField(c, s, min(e, last), step) for c, s, e in SLICES if s < last))

    windows = {
        signal: profile.windows[signal] for signal in np.unique(stats.source[read > 0]).tolist()
    }
    addresses = {signal: replace(own, bits=min(bits, own.bits)) for signal, own in windows.items()}
    forms = {synapse: form(synapse) for synapse in np.flatnonzero(read).tolist()}
    loss = profile.truncation[np.arange(len(read)), read].sum() + profile.weight @ steps**2
    plain = np.zeros(len(read), bool), np.zeros_like(read)
    return Formats(addresses, read, steps, *plain, forms, 0.0, loss, 0.0, ROUNDINGS[rounding])
