"""What differs between the kinds of core, behind one protocol.

Each module of this package is one choice of `--core`, and offers it as `KIND`.
"""

from __future__ import annotations

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from wavelut.model.errors import WavelutError

if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    from wavelut.model.dataset import Dataset
    from wavelut.model.training import Training
    from wavelut.options import Options
    from wavelut.plan import Plan
    from wavelut.sim.run.simulation import Bench

    from .tables import TablesKind

NAMES = tuple(module.name for module in iter_modules(__path__))


class StoredCore(NamedTuple):
    """A run folder's core, with its training rows and the interface as it was generated."""

    core: Any
    options: Options
    data: Dataset
    rtl: Path
    interface: dict[str, Any] | None


class CoreKind(Protocol):
    """The steps whose work depends on the kind. A core has `to_json` and `from_json`."""

    core_class: Any
    default_method: str

    def quantize(
        self,
        training: Training,
        data: Dataset,
        options: Options,
        progress: Callable[[str], None] | None,
        settings: dict[str, Any],
    ) -> Any:
        """A core for a network of `training`. `settings` are those of the training method."""

    def must_quantize(self, options: Options, earlier: Options) -> bool:
        """Whether a core that was made with the `earlier` options does not suit `options`."""

    def export(self, core: Any, options: Options) -> dict[str, str]:
        """The files of rtl/, by name."""

    def bench(self, stored: StoredCore, plan: Plan) -> Bench:
        """What checks the core's HDL and its netlists."""

    def handoff(self, bench: Any) -> tuple[dict[str, str], dict[str, Any]]:
        """The files of a bench that runs without wavelut, and its coverage. Both may be empty."""
        return {}, {}


def find(name: str) -> CoreKind:
    return import_module(f"{__name__}.{name}").KIND


def with_program(name: str, feature: str) -> TablesKind:
    """The kind of this name, for a `feature` that needs the core as an integer Program."""
    from .tables import TablesKind

    if not isinstance(kind := find(name), TablesKind):
        raise WavelutError(f"{feature} is for --core tables, and not for a {name} core")
    return kind
