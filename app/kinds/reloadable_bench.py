"""The bench for a run folder's programmable or learning core."""

import json

from wavelut import records
from wavelut.folder import Folder
from wavelut.hw.interface import MAX_LATENCY, Interface
from wavelut.model.errors import WavelutError
from wavelut.model.reloadable.core import LoadedCore
from wavelut.plan import Plan
from wavelut.records import FIXED, RTL
from wavelut.sim.benches.reloadable.bench import ReloadableBench
from wavelut.sim.run.simulation import Bench

# A script lies in memory, at some hundred bytes for each cycle.
MAX_CYCLES = 4_000_000


def bench(folder: Folder, plan: Plan) -> Bench:
    image = LoadedCore.from_json(FIXED.load(folder)["core"]).program
    Interface.read(folder.path / "rtl")
    interface, generated = (
        json.loads(folder.read("rtl/interface.json")),
        RTL.load(folder)["interface"],
    )
    for key, value in generated.items():
        stated = interface.get(key)
        if (key.endswith("latency") and stated not in range(1, MAX_LATENCY + 1)) or (
            key in ("inputs", "outputs") and len(stated) != len(value)
        ):
            raise WavelutError(f"{folder.path / 'rtl/interface.json'} is damaged at the key {key}")
    most = int(MAX_CYCLES / generated["interval"])
    if plan.vectors and plan.vectors > most:
        raise WavelutError(f"--vectors is at most {most:,} for a core of this interval")
    return ReloadableBench(image, interface, records.load_rows(folder)[0], plan.vectors, plan.seed)
