"""Synthesis and placement of the Verilog in rtl/, and what they leave in each part's folder."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from wavelut.flow import parts, pins, synthesis
from wavelut.flow.families.xilinx import handover
from wavelut.flow.netlist import Cost, Netlist
from wavelut.flow.parts import Part
from wavelut.flow.placement import place, why_not_placeable
from wavelut.folder import Folder
from wavelut.model.errors import WavelutError
from wavelut.options import Options
from wavelut.records import Json
from wavelut.text import table


class Builds:
    """Fills `entries`, the results of each part. Threads may take a part each."""

    def __init__(
        self,
        folder: Folder,
        options: Options,
        verilog: str,
        entries: Json,
        progress: Callable[[str], None],
        *,
        pins: Path | None = None,
        keep_bitstreams: bool = False,
    ) -> None:
        self.folder, self.options, self.verilog = folder, options, verilog
        self.entries, self.progress = entries, progress
        self.pins, self.keep_bitstreams = pins, keep_bitstreams
        self.missed_clock = False
        self._bitstreams: dict[str, tuple[str, bytes]] = {}

    def synthesize(self, part: Part, *, any_ecp5: bool = False) -> tuple[Part, Netlist]:
        """The netlist, and the part: with `any_ecp5`, the smallest ECP5 that holds it."""
        constraints = pins.read(self.pins, part) if self.pins else None
        self.progress(f"Synthesizing for {part.family}")
        netlist = synthesis.synthesize(self.verilog, self.options.name, part)
        cost = netlist.cost
        if any_ecp5:
            part = parts.smallest_ecp5(cost)
        part.check_fits(cost)
        if self._store(part, "synth", netlist) or part.name not in self.entries:
            earlier = self.entries.get(part.name, {})
            self._drop_bitstream(earlier)
            self._drop_handover(earlier)
            self.entries[part.name] = {"cost": asdict(cost), "synth": {}, "placed": {}}
        entry = self.entries[part.name]
        if part.is_xilinx and (self.keep_bitstreams or self.pins or "handover" not in entry):
            files = handover.core_files(netlist, part, constraints, self.options.clock_mhz)
            self._drop_handover(entry)
            entry["handover"] = [f"{part.name}/{name}" for name in files]
            for name, content in zip(entry["handover"], files.values(), strict=True):
                self.folder.put(name, content)
        return part, netlist

    def why_not_placeable(self, part: Part) -> str | None:
        """Why `place` would refuse a part that has been synthesized, if it would."""
        return None if self._is_placed(part) else why_unplaced(part, pinned=bool(self.pins))

    def place(self, part: Part, netlist: Netlist) -> Netlist:
        """The placed netlist. A stored one serves, unless a bitstream is wanted."""
        if reason := self.why_not_placeable(part):
            raise WavelutError(f"cannot place for {part.name}: {reason}")
        if self._is_placed(part):
            text = self.folder.read_intact(f"{part.name}/placed.json", "build").decode()
            return Netlist(part.family, netlist.top, text)
        self.progress(f"Placing and routing on {part.name}")
        placement = place(netlist, part, clock_mhz=self.options.clock_mhz, pins=self.pins)
        entry = self.entries[part.name]
        self._drop_bitstream(entry)
        if self._store(part, "placed", placement.netlist):
            entry["placed"] = {}
        if placement.sdf:
            self.folder.put(f"{part.name}/placed.sdf", placement.sdf)
        entry["placement"] = placement.summary()
        del entry["placement"]["bitstream"]
        if not placement.met:
            self.missed_clock = True
        if self.keep_bitstreams and placement.bitstream:
            name = f"{part.name}/{placement.bitstream_name}"
            self._bitstreams[part.name] = name, placement.bitstream
        return placement.netlist

    def finish(self, *, withhold: bool) -> None:
        """Write the bitstreams, or `withhold` them since a check has failed."""
        for part_name, (name, bitstream) in self._bitstreams.items():
            if withhold:
                self.entries[part_name]["withheld"] = True
            else:
                self.folder.put(name, bitstream)
                self.entries[part_name]["bitstream"] = name

    def _is_placed(self, part: Part) -> bool:
        return not self.keep_bitstreams and "placement" in self.entries[part.name]

    def _drop_bitstream(self, entry: Json) -> None:
        entry.pop("withheld", None)
        if name := entry.pop("bitstream", None):
            self.folder.remove(name)

    def _drop_handover(self, entry: Json) -> None:
        for name in entry.pop("handover", ()):
            self.folder.remove(name)

    def _store(self, part: Part, stage: str, netlist: Netlist) -> bool:
        """Keep a netlist and its log. Tells whether it differs from the one that was checked."""
        name, content = f"{part.name}/{stage}.json", netlist.json.encode()
        changed = not self.folder.has(name) or self.folder.read(name) != content
        self.folder.put(name, content)
        self.folder.put(f"{part.name}/{stage}.log", netlist.log.encode())
        return changed


def why_unplaced(part: Part, *, pinned: bool = False) -> str | None:
    """Why a part cannot be placed here, if it cannot, and where the way on is."""
    reason = why_not_placeable(part, pinned=pinned)
    return reason and f"{reason}; {part.name}/{handover.vendor_script(part)} has the other steps"


def facts(name: str, entry: Json) -> Json:
    """What report.json says of one part."""
    return {
        "cost": entry["cost"],
        "use": parts.parse(name).use(Cost(**entry["cost"])),
        "placement": entry.get("placement"),
        "handover": entry.get("handover", []),
    }


def section(report: Json) -> list[str]:
    """The summary's table of what each part has and what the core uses of it."""
    rows, notes = [], []
    for name, part in report.get("parts", {}).items():
        counts = [f"{used:,} of {room:,}" for used, room in part["use"].values()]
        placement = part["placement"]
        if not placement:
            timing = ["not placed", ""]
        elif untimed := placement.get("untimed"):
            timing = ["not established", ""]
            notes.append(f"  {name}: {untimed}; the others allow {placement['fmax_mhz']:.1f} MHz")
        else:
            fmax = placement["fmax_mhz"]
            timing = [f"{fmax:.1f} MHz", f"{1000 * report['latency'] / fmax:.1f} ns"]
        rows.append([name, *counts, *timing])
    header = ["", *parts.UNITS.values(), "routed Fmax", "latency"]
    return ["Cost after synthesis", *table([header, *rows]), *notes] if rows else []
