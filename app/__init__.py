"""From a table of measurements to verified FPGA logic.

    data = wavelut.read("plant.csv", "PE")
    core = wavelut.quantize(wavelut.train(data), data)
    files = wavelut.export(core)

`__init__.pyi` lists the names. Each is imported on first use, so the command line starts at once.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
