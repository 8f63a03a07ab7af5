"""One word length for every address and table value, to compare fixed point with float."""

from collections.abc import Callable

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.errors import WavelutError
from wavelut.model.luts import MAX_ADDRESS_BITS, MAX_ARGUMENT_BITS

from .interpolated import BitField, InterpolatedFormats, Tables
from .profile import Profile
from .selector import addresses_for

ROUNDINGS: dict[str, Callable[[Floats], Floats]] = {
    "nearest": lambda values: np.floor(values + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
}
# Each slice's `coarse`, `start` and `end`. Slopes this fine add less error than rounding does.
SLICES = ((0, 0, MAX_ADDRESS_BITS), (8, MAX_ADDRESS_BITS, 12), (7, 12, 15), (7, 15, 18))


def uniform(profile: Profile, bits: int, rounding: str) -> InterpolatedFormats:
    if not 2 <= bits <= MAX_ARGUMENT_BITS:
        raise WavelutError(f"a word length is 2 to {MAX_ARGUMENT_BITS} bits, not {bits}")
    if rounding not in ROUNDINGS:
        raise WavelutError(f"there is no rounding {rounding!r}: choose from {', '.join(ROUNDINGS)}")
    read = np.minimum(bits, profile.finest) * profile.stats.connected(profile.span > 0)
    covering = np.maximum(profile.span, 1e-300) / (2**bits - 2) / profile.base
    steps = profile.base * 2 ** np.ceil(np.log2(covering))

    def form(synapse: int) -> Tables:
        last, step = int(read[synapse]), steps[synapse]
        return Tables(tuple(BitField(c, s, min(e, last), step) for c, s, e in SLICES if s < last))

    addresses = addresses_for(profile, read)
    return InterpolatedFormats(addresses, read, steps, 0.0, 0.0, 0.0, form, ROUNDINGS[rounding])
