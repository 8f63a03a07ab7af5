"""Reads the results of format 1, which kept a file each for the core, its bus and every board."""

from dataclasses import replace

from wavelut.flow import parts
from wavelut.flow.placement import why_unplaced

from .folder import Folder
from .records import RESULTS, Json

_UNPLACED = {"stage": "placed", "simulator": "", "status": "not run"}


def results_of_format_1(folder: Folder, stored: Json) -> Json:
    """The content that checks.json has in format 2."""
    found = {}
    for part, entry in stored["parts"].items():
        checks = _checks(entry["synth"], "synth", part) | _checks(entry["placed"], "placed", part)
        if not entry.get("placement") and (reason := why_unplaced(parts.parse(part), part)):
            checks["placed"] = _UNPLACED | {"part": part, "detail": reason}
        found[part] = entry | {"subject": "core", "name": part, "part": part, "checks": checks}
    for file in folder.names():
        home, _, name = file.partition("/")
        if name == "checks.json" and (bus := replace(RESULTS, name=file).current(folder)):
            for part, entry in bus["parts"].items():
                own = {"subject": "bus", "name": part, "part": part}
                own["checks"] = _checks(entry["synth"], "bus synth", part)
                found[f"{home}/{part}"] = entry | own
        elif name == "board.json" and (board := replace(RESULTS, name=file).current(folder)):
            *rows, outcome = board["stages"]
            found[home] = board | {
                "subject": "board",
                "name": home,
                "checks": {f"{row['stage']} {row['simulator']}".strip(): row for row in rows},
                "placement": board["fmax_mhz"] and {"fmax_mhz": board["fmax_mhz"], "untimed": None},
                "outcome": outcome,
            }
    checks = {}
    for stage in "rtl", "bus", "netlist":
        checks |= _checks(stored.get(stage, {}), stage, "")
    return {"checks": checks, "implementations": found, "coverage": stored.get("coverage", {})}


def _checks(by_simulator: Json, stage: str, part: str) -> Json:
    return {
        f"{stage} {name}": check
        | {"stage": stage, "part": part, "status": check["status"].replace("skipped", "not run")}
        for name, check in by_simulator.items()
    }
