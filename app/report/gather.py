"""Builds the report from the records of a run folder. Stale records are left out."""

import msgspec
from msgspec.structs import replace

from wavelut import results
from wavelut.flow import parts
from wavelut.folder import Folder
from wavelut.records import FIXED, MODEL, RTL, Json, options_of
from wavelut.results import Implementation

from .content import BoardUse, CoreReport, PartUse, QuantizedReport, Report, fmax

# What the manual calls each group of parameters that a core can learn.
_GROUP_NAMES = {"weight": "weights", "centre": "centres", "scale": "widths", "alpha": "alphas"}


def gather(folder: Folder) -> Report:
    model, fixed, rtl = MODEL.load(folder), FIXED.current(folder), RTL.current(folder)
    fields = {"free_run": None} | model | (fixed or {}) | (rtl or {})
    fields |= {"made_from": FIXED.origin(folder), "options": options_of(fields)}
    fields["stages"] = results.stages(folder)
    if fixed:
        core = fixed["core"]
        fields |= {"rise": core["rise"], "measured_luts": core["luts"]}
        fields |= {"budget": core.get("budget"), "floored": core.get("floored", False)}
        fields["reloadable"] = _reloadable(core["design"], rtl) if "kind" in core else None
    if rtl:
        fields |= _hardware(folder, rtl)
    return msgspec.convert(fields, CoreReport if rtl else QuantizedReport if fixed else Report)


def _hardware(folder: Folder, rtl: Json) -> Json:
    found = results.load(folder)
    bus, with_bus = rtl.get("interface", {}).get("bus", {}), found.of("bus")
    on_parts = {name: _bus_on_part(own) for name, own in with_bus.items()}
    stages = [stage for own in with_bus.values() for stage in own.stages()]
    return {
        "edited": [name for name in rtl["files"] if not folder.is_intact(name)],
        "parts": {name: _part(own) for name, own in found.of("core").items()},
        "coverage": found.coverage,
        "bus": bus and bus | {"parts": on_parts, "stages": stages},
        "boards": {name: _board(own) for name, own in found.of("board").items()},
    }


def _part(own: Implementation) -> PartUse:
    return PartUse(own.cost, parts.parse(own.part).use(own.cost), own.placement, own.handover)


def _bus_on_part(own: Implementation) -> Json:
    checks = {row.simulator: replace(row, stage="synth") for row in own.checks.values()}
    return {"synth": checks, "cost": own.cost, "placement": own.placement}


def _board(own: Implementation) -> BoardUse:
    mhz = fmax(own.placement)
    return BoardUse(own.part, own.clock_mhz, own.cost, mhz, own.bitstream, own.stages())


def _reloadable(stored: Json, rtl: Json | None) -> Json:
    from wavelut.model.reloadable.design import Design

    design = Design.from_json(stored)
    found = {key: getattr(design, key) for key in ("kind", "wavelet", "fold", "multipliers")}
    found |= {"wavelets": len(design.sources), "registers": sum(design.counts.values())}
    found["interval"] = rtl and rtl["interface"]["interval"]
    if rule := design.rule:
        found["learns"] = [_GROUP_NAMES[group] for group in rule.groups]
        found |= {"beta": rule.beta, "update_delay": rule.delay, "turning": bool(rule.turning)}
    return found
