"""One module or package for each FPGA family, or for each line of related families.

Each has a list `FAMILIES` of `flow.family.Family` objects. A new module here is found by itself.
"""

import pkgutil
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from wavelut.model.errors import WavelutError

if TYPE_CHECKING:
    from wavelut.flow.family import Family


@cache
def known() -> dict[str, "Family"]:
    """Every family, by name."""
    modules = (
        import_module(f".{found.name}", __name__) for found in pkgutil.iter_modules(__path__)
    )
    return {family.name: family for module in modules for family in module.FAMILIES}


def find(name: str) -> "Family":
    if name not in known():
        raise WavelutError(f"unknown FPGA family {name!r}; choose from {', '.join(known())}")
    return known()[name]
