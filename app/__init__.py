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
    from wavelut.model.dataset import Dataset
    from wavelut.model.errors import WavelutError
    from wavelut.model.reader import read
    from wavelut.model.train import train
    from wavelut.options import Options

__all__ = ["Dataset", "Options", "WavelutError", "component", "export", "quantize", "read", "train"]

_HOMES = {
    "Dataset": "model.dataset",
    "Options": "options",
    "WavelutError": "model.errors",
    "component": "cores",
    "export": "cores",
    "quantize": "cores",
    "read": "model.reader",
    "train": "model.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wavelut' has no attribute {name!r}")
    return getattr(import_module(f"wavelut.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
