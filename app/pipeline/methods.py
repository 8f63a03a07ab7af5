"""Get a Training by one of the methods."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from wavelut import bounded
from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.methods.options import ALL_METHODS, METHODS
from wavelut.model.training import Training
from wavelut.model.wavelets import define
from wavelut.options import DEFAULT_METHOD, Options, flag

define_wavelet = define


def settings(method: str, **options: Any) -> dict[str, Any]:
    """Every option of a method, checked, with the defaults for those that are not given."""
    if method not in ALL_METHODS:
        raise WavelutError(f"there is no method {method!r}: choose from {', '.join(ALL_METHODS)}")
    names = ALL_METHODS[method].declared()
    if foreign := [name for name in options if name not in names]:
        raise WavelutError(
            f"method {method} has no option {flag(foreign[0])}; it has {' '.join(map(flag, names))}"
        )
    return asdict(ALL_METHODS[method](**options))


def train(
    data: Dataset,
    method: str | None = None,
    *,
    seed: int = 0,
    class_weights: Floats | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Training:
    """Train by `method`, with its `options`. The same data and seed give the same networks.

    With neither, a short table of one input and no noise gets splines through all its rows.
    """
    if not (method or options) and (splines := bounded.train(data, Options())):
        return splines
    method = method or DEFAULT_METHOD
    options = settings(method, **options)
    common: dict[str, Any] = {"seed": seed, "class_weights": class_weights, "progress": progress}
    if method in METHODS:
        from wavelut.model.methods.fit import fit

        return fit(data, METHODS[method](**options), **common)
    from wavelut.model.train.search import train

    return train(data, **common, **options)
