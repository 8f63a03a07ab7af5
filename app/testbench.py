"""Parts for your own cocotb bench, bound to a core anywhere in the design.

core = RunFolderCore("out")
scoreboard = core.scoreboard(dut.sensor.core)
await core.driver(dut, prefix="sensor_", clk=dut.clk).send({"AT": 21.5})
await scoreboard.finish()
"""

import os
from pathlib import Path
from typing import Any

from wavelut.sim.companions.description import read_json
from wavelut.sim.kit.binding import Binding
from wavelut.sim.kit.driver import CoreDriver
from wavelut.sim.kit.monitor import CoreMonitor
from wavelut.sim.kit.scoreboard import CoreScoreboard

from . import records
from .folder import Folder
from .kinds import tables


class RunFolderCore:
    """The core of a run folder, of any kind. `interface` is its interface.json.

    Each method looks for port NAME in `scope`, as the signal `prefix` + NAME. A keyword gives
    another signal for a port, as in `rst=dut.reset`.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        folder = Folder.existing(Path(path))
        options, core = records.options_of(records.RTL.load(folder)), records.load_core(folder)
        self.interface = read_json(folder.path / "rtl" / "interface.json")
        is_tables = options.core == "tables"
        self.reference = tables.KIND.program(core, options) if is_tables else core.program

    def driver(self, scope: Any, prefix: str = "", **signals: Any) -> CoreDriver:
        return CoreDriver(self.interface, Binding(scope, prefix, signals))

    def monitor(self, scope: Any, prefix: str = "", **signals: Any) -> CoreMonitor:
        """A monitor that watches from now on."""
        return CoreMonitor(self.interface, Binding(scope, prefix, signals))

    def scoreboard(self, scope: Any, prefix: str = "", **signals: Any) -> CoreScoreboard:
        """A scoreboard on a monitor of its own. Make it before the first reset."""
        return CoreScoreboard(self.reference, self.monitor(scope, prefix, **signals))
