"""From a table of measurements to verified FPGA logic.

    data = wavelut.read("plant.csv", "PE")
    core = wavelut.quantize(wavelut.train(data), data)
    files = wavelut.export(core)

The names are imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wavelut.cores import component, export, quantize
    from wavelut.methods import define_wavelet, import_perceptron, train
    from wavelut.model.dataset import Dataset
    from wavelut.model.errors import WavelutError
    from wavelut.model.methods.fit import fit
    from wavelut.model.methods.online import Learner
    from wavelut.model.methods.options import (
        KondoOptions,
        LayersOptions,
        NeuronOptions,
        PairwiseOptions,
    )
    from wavelut.model.reader import read
    from wavelut.model.series import lagged
    from wavelut.options import Options

__all__ = [
    "Dataset",
    "KondoOptions",
    "LayersOptions",
    "Learner",
    "NeuronOptions",
    "Options",
    "PairwiseOptions",
    "WavelutError",
    "component",
    "define_wavelet",
    "export",
    "fit",
    "import_perceptron",
    "lagged",
    "quantize",
    "read",
    "train",
]

_HOMES = {
    "Dataset": "model.dataset",
    "KondoOptions": "model.methods.options",
    "LayersOptions": "model.methods.options",
    "Learner": "model.methods.online",
    "NeuronOptions": "model.methods.options",
    "Options": "options",
    "PairwiseOptions": "model.methods.options",
    "WavelutError": "model.errors",
    "component": "cores",
    "define_wavelet": "methods",
    "export": "cores",
    "fit": "model.methods.fit",
    "import_perceptron": "methods",
    "lagged": "model.series",
    "quantize": "cores",
    "read": "model.reader",
    "train": "methods",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wavelut' has no attribute {name!r}")
    return getattr(import_module(f"wavelut.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
