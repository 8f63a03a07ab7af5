"""The bench for a run folder's programmable or learning core."""

import json

from wavelut.hw.interface import Interface
from wavelut.model.errors import WavelutError
from wavelut.model.reloadable.core import LoadedCore
from wavelut.sim.reloadable.bench import ReloadableBench
from wavelut.sim.simulation import Bench

from . import records
from .folder import Folder
from .plan import Plan
from .records import FIXED

# A script lies in memory, at some hundred bytes for each cycle.
MAX_CYCLES = 4_000_000


def bench(folder: Folder, plan: Plan) -> Bench:
    image = LoadedCore.from_json(FIXED.load(folder)["core"]).program
    Interface.read(folder.path / "rtl")
    interface = json.loads(folder.read("rtl/interface.json"))
    most = int(MAX_CYCLES / records.RTL.load(folder)["interface"]["interval"])
    if plan.vectors and plan.vectors > most:
        raise WavelutError(f"--vectors is at most {most:,} for a core of this interval")
    return ReloadableBench(image, interface, records.load_rows(folder)[0], plan.vectors, plan.seed)
