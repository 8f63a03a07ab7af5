"""Everything current that a run folder knows, as the content of report.json."""

from dataclasses import asdict

from wavelut.flow import parts
from wavelut.folder import Folder
from wavelut.kinds import reloadable
from wavelut.options import SIMULATORS
from wavelut.pipeline import board_results, builds, buses
from wavelut.plan import BUS, FORMAL, NETLIST
from wavelut.records import FIXED, MODEL, RESULTS, RTL, Json, options_of

from . import verification

# Each has `facts(folder)`, which join the report, and `section(report)` for the summary.
FEATURES = (reloadable, buses, board_results, verification)
PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"
_STAGES_OF_A_PART = ("synth", "placed", "bitstream")
_UNVERIFIED = "run `wavelut verify`"


def gather(folder: Folder) -> Json:
    model, fixed, rtl = MODEL.load(folder), FIXED.current(folder), RTL.current(folder)
    report: Json = {"made_from": FIXED.origin(folder)}
    report |= {key: model[key] for key in ("method", "settings", "seed", "data", "scored")}
    report |= {key: model[key] for key in ("baseline", "persistence", "best", "front")}
    report |= {"options": asdict(options_of(rtl or fixed or model))} | _later(folder, fixed, rtl)
    for feature in FEATURES:
        report |= feature.facts(folder)
    boards = report.get("boards", {})
    report["stages"] = [row for row in report["stages"] if not _is_a_boards(row, boards)]
    for holder in report.get("bus", {}), *boards.values():
        report["stages"] += holder.get("stages", [])
    return report


def _is_a_boards(row: Json, boards: Json) -> bool:
    """Whether the bare core did not take a stage that a board's own rows account for."""
    if row["status"] != NOT_RUN or not boards:
        return False
    if not row["part"]:
        return row["stage"] in _STAGES_OF_A_PART
    return row["stage"] == "bitstream" and any(b["part"] == row["part"] for b in boards.values())


def _later(folder: Folder, fixed: Json | None, rtl: Json | None) -> Json:
    if not fixed:
        return {"stages": [_stage("quantize", NOT_RUN, FIXED.why_not(folder))]}
    found = {key: fixed[key] for key in ("delivered", "fixed", "clamped_rows")}
    found["free_run"] = fixed.get("free_run")
    found |= {"rise": fixed["core"]["rise"], "measured_luts": fixed["core"]["luts"]}
    if not rtl:
        return found | {"stages": [_stage("generate", NOT_RUN, RTL.why_not(folder))]}
    results = RESULTS.current(folder) or {"rtl": {}, "parts": {}}
    why = _UNVERIFIED
    if folder.has(RESULTS.name) and "made_from" not in results:
        why = f"rtl/ has changed since the last check: {why}"
    stages = [_check("rtl", "", name, results["rtl"].get(name), why) for name in SIMULATORS]
    if FORMAL in results["rtl"]:
        stages.append(_check("rtl", "", FORMAL, results["rtl"][FORMAL], why))
    for stage in BUS, NETLIST:
        checks = sorted(results.get(stage, {}).items())
        stages += [_check(stage, "", name, check, why) for name, check in checks]
    for name, entry in results["parts"].items():
        stages += _part_stages(folder, name, entry)
    if not results["parts"]:
        stages += [_stage(stage, NOT_RUN, why) for stage in ("synth", "placed")]
        stages.append(_stage("bitstream", NOT_RUN, "run `wavelut build`"))
    return found | {
        "latency": rtl["latency"],
        "edited": [name for name in rtl["files"] if not folder.is_intact(name)],
        "parts": {name: builds.facts(name, entry) for name, entry in results["parts"].items()},
        "stages": stages,
    }


def _stage(stage: str, status: str, detail: str, part: str = "", simulator: str = "") -> Json:
    return {
        "stage": stage,
        "part": part,
        "simulator": simulator,
        "status": status,
        "detail": detail,
    }


def _check(stage: str, part: str, simulator: str, check: Json | None, why_not: str) -> Json:
    if not check:
        return _stage(stage, NOT_RUN, why_not, part, simulator)
    status = NOT_RUN if check["status"] == "skipped" else check["status"]
    found = _stage(stage, status, check["detail"], part, simulator)
    return found | {key: check[key] for key in ("samples", "waveform")}


def _part_stages(folder: Folder, part: str, entry: Json) -> list[Json]:
    unplaceable = None if entry.get("placement") else builds.why_unplaced(parts.parse(part))
    stages = [
        _check(stage, part, simulator, check, why_not)
        for stage, why_not in (("synth", _UNVERIFIED), ("placed", unplaceable or _UNVERIFIED))
        for simulator, check in sorted(entry[stage].items()) or [("", None)]
    ]
    placement, bitstream = entry.get("placement") or {}, entry.get("bitstream")
    if placement and not placement["met"]:
        reached = (
            f"{placement['fmax_mhz']:g} MHz misses the clock of {placement['clock_mhz']:g} MHz"
        )
        outcome = FAILED, f"none was written, since {reached}"
    elif entry.get("withheld"):
        outcome = NOT_RUN, "a check failed"
    elif bitstream and folder.is_intact(bitstream):
        detail = bitstream
        if not placement["pinned"]:
            detail += " has arbitrary pins: do not load it, use --pins"
        if untimed := placement.get("untimed"):
            detail += f"; timing is not established: {untimed}"
        outcome = PASSED, detail
    else:
        outcome = NOT_RUN, "it needs placement" if unplaceable else "run `wavelut build`"
    return [*stages, _stage("bitstream", *outcome, part)]
