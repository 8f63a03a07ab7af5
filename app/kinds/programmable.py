"""A core that evaluates the wavelets itself, so that its parameters can be loaded at run time."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from wavelut.model import scores
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.reloadable.core import Learning, LoadedCore, design_for
from wavelut.model.training import Training
from wavelut.options import Options
from wavelut.plan import Plan

from . import CoreKind, StoredCore

if TYPE_CHECKING:
    from wavelut.sim.run.simulation import Bench

# A bench's script lies in memory, at some hundred bytes for each cycle.
MAX_CYCLES = 4_000_000
_DESIGNED_FROM = ("core", "ports", "fold", "adapt", "beta", "update_delay")


class ProgrammableKind(CoreKind):
    core_class = LoadedCore
    # Unlike a grown network, this method's has the same shape each time that it is trained.
    default_method = "layers"

    def learning(self, options: Options, settings: dict[str, Any]) -> Learning | None:
        """The rule by which the core changes its own parameters."""
        return None

    def quantize(
        self,
        training: Training,
        data: Dataset,
        options: Options,
        progress: Callable[[str], None] | None,
        settings: dict[str, Any],
    ) -> LoadedCore:
        """A core that starts with the best network."""
        network, binary = training.best.network, options.ports == "binary"
        learning = self.learning(options, settings)
        image = design_for(network, data, fold=options.fold, learning=learning, binary_ports=binary)
        rows = data.take(training.validation) if len(training.validation) else data
        exact, fixed = (
            scores.log_loss(found, rows.labels) if data.classes else scores.rmse(found - rows.y)
            for found in (network.predict(rows.x), image.predict(rows.x, rows.inputs))
        )
        return LoadedCore(image, training.best, fixed / exact - 1 if exact else 0.0)

    def must_quantize(self, options: Options, earlier: Options) -> bool:
        return any(getattr(options, name) != getattr(earlier, name) for name in _DESIGNED_FROM)

    def export(self, core: LoadedCore, options: Options) -> dict[str, str]:
        from wavelut.hw.reloadable.export import export

        return export(core.program, name=options.name)

    def bench(self, stored: StoredCore, plan: Plan) -> "Bench":
        from wavelut.hw.interface import MAX_LATENCY, Interface
        from wavelut.sim.benches.reloadable.bench import ReloadableBench

        assert stored.interface
        Interface.read(stored.rtl)
        path = stored.rtl / "interface.json"
        interface = json.loads(path.read_bytes())
        for key, value in stored.interface.items():
            stated = interface.get(key)
            if (key.endswith("latency") and stated not in range(1, MAX_LATENCY + 1)) or (
                key in ("inputs", "outputs") and len(stated) != len(value)
            ):
                raise WavelutError(f"{path} is damaged at the key {key}")
        most = int(MAX_CYCLES / stored.interface["interval"])
        if plan.vectors and plan.vectors > most:
            raise WavelutError(f"--vectors is at most {most:,} for a core of this interval")
        return ReloadableBench(stored.core.program, interface, stored.data, plan.vectors, plan.seed)


KIND = ProgrammableKind()
