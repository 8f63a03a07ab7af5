"""From a table of measurements to verified FPGA logic.

    data = wavelut.read("plant.csv", "PE")
    core = wavelut.quantize(wavelut.train(data), data)
    files = wavelut.export(core)

The names are imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wavelut.estimators import WaveletClassifier as WaveletClassifier
    from wavelut.estimators import WaveletRegressor as WaveletRegressor
    from wavelut.model.dataset import Dataset as Dataset
    from wavelut.model.emit.formula import formula as formula
    from wavelut.model.errors import WavelutError as WavelutError
    from wavelut.model.methods.fit import fit as fit
    from wavelut.model.methods.online import Learner as Learner
    from wavelut.model.methods.options import KondoOptions as KondoOptions
    from wavelut.model.methods.options import LayersOptions as LayersOptions
    from wavelut.model.methods.options import NeuronOptions as NeuronOptions
    from wavelut.model.methods.options import PairwiseOptions as PairwiseOptions
    from wavelut.model.read.tables import read as read
    from wavelut.model.run.free_run import free_run as free_run
    from wavelut.model.series import lagged as lagged
    from wavelut.options import Options as Options
    from wavelut.pipeline.cores import component as component
    from wavelut.pipeline.cores import export as export
    from wavelut.pipeline.cores import quantize as quantize
    from wavelut.pipeline.cores import stream as stream
    from wavelut.pipeline.exports import c_source as c_source
    from wavelut.pipeline.methods import define_wavelet as define_wavelet
    from wavelut.pipeline.methods import import_perceptron as import_perceptron
    from wavelut.pipeline.methods import train as train

_HOMES = {
    "component": "pipeline.cores",
    "export": "pipeline.cores",
    "quantize": "pipeline.cores",
    "stream": "pipeline.cores",
    "WaveletClassifier": "estimators",
    "WaveletRegressor": "estimators",
    "c_source": "pipeline.exports",
    "define_wavelet": "pipeline.methods",
    "import_perceptron": "pipeline.methods",
    "train": "pipeline.methods",
    "Dataset": "model.dataset",
    "WavelutError": "model.errors",
    "formula": "model.emit.formula",
    "free_run": "model.run.free_run",
    "fit": "model.methods.fit",
    "Learner": "model.methods.online",
    "KondoOptions": "model.methods.options",
    "LayersOptions": "model.methods.options",
    "NeuronOptions": "model.methods.options",
    "PairwiseOptions": "model.methods.options",
    "read": "model.read.tables",
    "lagged": "model.series",
    "Options": "options",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wavelut' has no attribute {name!r}")
    return getattr(import_module(f"wavelut.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
