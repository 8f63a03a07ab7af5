"""Simulation, synthesis and placement of the files in rtl/, two tools at a time."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy
from dataclasses import asdict

from wavelut.flow import parts, synthesis, tools
from wavelut.flow.netlist import Netlist
from wavelut.flow.parts import Part
from wavelut.flow.placement import place, why_not_placeable
from wavelut.model.core import Core
from wavelut.model.errors import WavelutError
from wavelut.sim import verify

from . import records
from .folder import Folder
from .plan import Plan
from .records import FIXED, RESULTS, RTL, Json, options_of

WORKERS = 2


class Jobs:
    """Carries out a Plan, and adds what it finds to the results of the same RTL."""

    def __init__(self, folder: Folder, plan: Plan, progress: Callable[[str], None]) -> None:
        self.folder, self.plan, self.progress = folder, plan, progress
        self.options = options_of(RTL.load(folder))
        self.verilog = folder.read(f"rtl/{self.options.name}.v").decode(errors="replace")
        self.origin = RESULTS.origin(folder)
        earlier = deepcopy(RESULTS.current(folder))
        if not earlier:
            records.drop_results(folder)
        self.rtl: Json = earlier["rtl"] if earlier else {}
        self.parts: Json = earlier["parts"] if earlier else {}
        self.reference = self._reference() if plan.verify else None
        self.mismatch = False
        self.missed_clock = False
        self._bitstreams: dict[str, tuple[str, bytes]] = {}
        self._pool = ThreadPoolExecutor(WORKERS)
        self._futures: deque[Future[None]] = deque()

    def _reference(self) -> verify.Reference:
        core = Core.from_json(FIXED.load(self.folder)["core"])
        data, _ = records.load_rows(self.folder)
        x = data.x[core.check_rows]
        return verify.Reference(
            core.program.finished(self.options.class_output),
            data.inputs,
            x,
            core.point.network.predict(x),
            core.bounds(self.options.class_output).tolist(),
            verify.DEFAULT_VECTORS if self.plan.vectors is None else self.plan.vectors,
        )

    def run(self) -> list[WavelutError]:
        """The errors of the jobs that could not end. The results of the others are kept."""
        plan = self.plan
        if plan.build or plan.simulators_for("synth") or plan.simulators_for("placed"):
            # The longest chains start first.
            for part in sorted(plan.targets, key=lambda part: bool(why_not_placeable(part))):
                self._submit(self._implement, part)
        self._check("rtl", None, self.rtl, "")
        errors = []
        try:
            while self._futures:
                try:
                    self._futures.popleft().result()
                except WavelutError as error:
                    errors.append(error)
        except BaseException:
            tools.stop_all()
            raise
        finally:
            self._pool.shutdown(cancel_futures=True)
        if RESULTS.origin(self.folder) != self.origin:
            raise WavelutError(f"{self.folder.path / 'rtl'} changed while the tools were running")
        for part_name, (name, bitstream) in self._bitstreams.items():
            if self.mismatch:
                self.parts[part_name]["withheld"] = True
            else:
                self.folder.put(name, bitstream)
                self.parts[part_name]["bitstream"] = name
        RESULTS.save(self.folder, {"rtl": self.rtl, "parts": dict(sorted(self.parts.items()))})
        return errors

    def _submit(self, job: Callable[..., None], *arguments: object) -> None:
        self._futures.append(self._pool.submit(job, *arguments))

    def _implement(self, part: Part) -> None:
        self.progress(f"Synthesizing for {part.family}")
        netlist = synthesis.synthesize(self.verilog, self.options.name, part.family)
        if not self.plan.parts and part is parts.DEFAULT_ECP5:
            part = parts.smallest_ecp5(netlist.cost)
        part.check_fits(netlist.cost)
        if self._store(part, "synth", netlist) or part.name not in self.parts:
            self._drop_bitstream(self.parts.get(part.name, {}))
            self.parts[part.name] = {"cost": asdict(netlist.cost), "synth": {}, "placed": {}}
        entry = self.parts[part.name]
        self._check("synth", netlist, entry["synth"], part.name)
        if why_not_placeable(part) or not (self.plan.build or self.plan.simulators_for("placed")):
            return
        if self.plan.build or "placement" not in entry:
            placed = self._place(part, netlist, entry)
        else:
            text = self.folder.read_intact(f"{part.name}/placed.json", "build").decode()
            placed = Netlist(part.family, netlist.top, text)
        self._check("placed", placed, entry["placed"], part.name)

    def _place(self, part: Part, netlist: Netlist, entry: Json) -> Netlist:
        self.progress(f"Placing and routing on {part.name}")
        placement = place(netlist, part, clock_mhz=self.options.clock_mhz, pins=self.plan.pins)
        self._drop_bitstream(entry)
        if self._store(part, "placed", placement.netlist):
            entry["placed"] = {}
        entry["placement"] = placement.summary()
        del entry["placement"]["bitstream"]
        if not placement.met:
            self.missed_clock = True
        if self.plan.build and placement.bitstream:
            name = f"{part.name}/{placement.bitstream_name}"
            self._bitstreams[part.name] = name, placement.bitstream
        return placement.netlist

    def _drop_bitstream(self, entry: Json) -> None:
        entry.pop("withheld", None)
        if name := entry.pop("bitstream", None):
            self.folder.remove(name)

    def _store(self, part: Part, stage: str, netlist: Netlist) -> bool:
        """Keep a netlist and its log. Tells whether it differs from the one that was checked."""
        name, content = f"{part.name}/{stage}.json", netlist.json.encode()
        changed = not self.folder.has(name) or self.folder.read(name) != content
        self.folder.put(name, content)
        self.folder.put(f"{part.name}/{stage}.log", netlist.log.encode())
        return changed

    def _check(self, stage: str, netlist: Netlist | None, checks: Json, part_name: str) -> None:
        for simulator in self.plan.simulators_for(stage):
            self._submit(self._simulate, stage, netlist, simulator, checks, part_name)

    def _simulate(
        self, stage: str, netlist: Netlist | None, simulator: str, checks: Json, part_name: str
    ) -> None:
        assert self.reference
        rtl, words = self.folder.path / "rtl", list(filter(None, (stage, part_name, simulator)))
        self.progress(f"Simulating: {', '.join(words)}")
        waveform = f"testbench/{'-'.join(words)}.vcd"
        self.folder.remove(waveform)
        with tools.workspace() as waves:
            if netlist:
                check = verify.check_netlist(self.reference, rtl, netlist, waves, simulator)
            else:
                check = verify.check_rtl(self.reference, rtl, simulator, waves)
            if check.waveform:
                self.folder.put(waveform, (waves / check.waveform).read_bytes())
        checks[simulator] = asdict(check) | {"waveform": waveform if check.waveform else None}
        if check.status == "failed":
            self.mismatch = True
        if check.status == "skipped" and (netlist or self.plan.simulators):
            raise WavelutError(f"stage {stage} cannot run: {check.detail}")
