"""A report as text for the terminal."""

from pathlib import Path

from wavelut.model.series import highest_sample_rate
from wavelut.options import DEFAULT_METHOD, IMPORTED, READ_BACK
from wavelut.pipeline import builds
from wavelut.plan import BUS, FORMAL
from wavelut.records import Json
from wavelut.text import error, names, percent, plain, table

from .gather import FEATURES

_SCORED_ON = {
    "test": "test rows",
    "validation": "validation rows, which guided the selection (--test gives an unbiased score)",
    "training": "training rows, which the networks learned from (--test gives an unbiased score)",
    "given": "given rows, which the imported network may have learned from "
    "(--test with rows that it never saw gives an unbiased score)",
}
_ORIGINS = {IMPORTED: "an imported perceptron", READ_BACK: "read back from a core"}
_LANGUAGES = {"verilator": "Verilog", "icarus": "Verilog", "ghdl": "VHDL", FORMAL: "VHDL"}


def render(report: Json, folder: Path, *, with_front: bool) -> str:
    return "\n\n".join(map("\n".join, sections(report, folder, with_front=with_front)))


def sections(report: Json, folder: Path, *, with_front: bool = True) -> list[list[str]]:
    """Each section is its title and its lines."""
    found = [_data(report), _scores(report), _recall(report), _core(report), builds.section(report)]
    found += [_sample_rates(report), *(feature.section(report) for feature in FEATURES)]
    found += [_front(report) if with_front else [], _stages(report, folder)]
    return list(filter(None, found))


def _data(report: Json) -> list[str]:
    data = report["data"]
    task = f"{len(data['classes'])} classes" if data["classes"] else "regression"
    method = _ORIGINS.get(report["method"], f"by {report['method']}")
    lines = [f"{names(data['targets'])}: {task}, from {data['rows']:,} rows, {method}"]
    if series := data["series"]:
        lags: dict[str, list[int]] = {}
        for column, lag in series["taps"]:
            lags.setdefault(plain(column), []).append(lag)
        spans = ", ".join(f"{name} {min(own)} to {max(own)}" for name, own in lags.items())
        warmup = max(map(max, lags.values()))
        lines.append(f"  a series: horizon {series['horizon']}, warm-up {warmup}, lags {spans}")
    return lines + [f"  {note}" for note in data["notes"]]


def _models(report: Json) -> dict[str, Json]:
    """Scores, with the point of the front if there is one, by the model's name."""
    simplest = "majority class" if report["data"]["classes"] else "linear fit"
    models = {"last value": {"scores": report["persistence"]}} if report["persistence"] else {}
    models |= {simplest: {"scores": report["baseline"]}, "best float": report["best"]}
    if "fixed" in report:
        models |= {
            "delivered float": report["delivered"],
            "fixed point": {"scores": report["fixed"]},
        }
    if free := report.get("free_run"):
        models["free run, float"] = {"scores": free["float"]}
        models["free run, fixed point"] = {"scores": free["fixed"]}
    return models


def _scores(report: Json) -> list[str]:
    models, scored, targets = _models(report), report["scored"], report["data"]["targets"]
    scores = [model["scores"] for model in models.values()]
    if report["data"]["classes"]:
        columns = [["accuracy", *(percent(s["accuracy"]) for s in scores)]]
        columns.append(["log-loss", *(error(s["log_loss"]) for s in scores)])
        held_out = [percent(model.get("validation_accuracy")) for model in models.values()]
    else:
        columns = [["RMSE", *(error(s["rmse"]) for s in scores)]]
        for name in targets if len(targets) > 1 else ():
            columns.append([plain(name), *(error(s["target_rmse"][name]) for s in scores)])
        if report["data"]["series"]:
            columns.append(["Wegstreke", *(f"{s['wegstreke']:+.3f}" for s in scores)])
        held_out = [error(model.get("validation_loss")) for model in models.values()]
    if scored["on"] == "training":
        how = "out-of-fold" if scored["folds"] > 1 else "held-out"
        columns.append([f"{how} {columns[0][0]}", *held_out])
    rows = [list(row) for row in zip(["", *models], *columns, strict=True)]
    lines = [f"Scores on {scored['rows']:,} {_SCORED_ON[scored['on']]}", *table(rows)]
    if clamped := report.get("clamped_rows"):
        lines.append(
            f"  Rows with an input outside the model's range, which saturates: {clamped:,}"
        )
    return lines


def _recall(report: Json) -> list[str]:
    models = _models(report)
    rows = [
        [
            plain(label),
            *(percent(m["scores"]["recall"][label]) or "no rows" for m in models.values()),
        ]
        for label in report["data"]["classes"]
    ]
    return ["Recall per class", *table([["", *models], *rows])] if rows else []


def _core(report: Json) -> list[str]:
    network, options = report["delivered" if "fixed" in report else "best"], report["options"]
    used = f"{len(network['inputs'])} of {len(report['data']['inputs'])}"
    rows = [
        ["inputs used", f"{used}: {names(network['inputs'])}"],
        ["network", ", ".join(f"{key} {network[key]}" for key in ("neurons", "synapses", "depth"))],
    ]
    if "fixed" not in report:
        return ["Best float network", *table(rows, left=2)]
    verdict = "within" if report["rise"] <= options["tolerance"] else "which EXCEEDS"
    change = f"{report['rise']:+.2%}, {verdict} the tolerance of {100 * options['tolerance']:g}%"
    judged = "validation error" if report["method"] != IMPORTED else "error on the given rows"
    rows.append(["rounding", f"changes the {judged} by {change}"])
    if options["core"] == "tables":
        rows += _tables_core(report)
    if edited := report.get("edited"):
        rows.append(["edited", f"{names(edited)}: the figures above are of the generated core"])
    return [f"Core {options['name']}", *table(rows, left=2)]


def _tables_core(report: Json) -> list[list[str]]:
    options = report["options"]
    outputs = f", class {options['class_output']}" if report["data"]["classes"] else ""
    rows = [["ports", options["ports"] + outputs]]
    for key in "input_formats", "output_formats", "flags":
        if options[key]:
            rows.append([key.replace("_", " "), "; ".join(map(plain, options[key]))])
    if options["bits"]:
        rows.append(["words", f"{options['bits']} bits, rounding mode {options['rounding']}"])
    if options["max_luts"]:
        where = " and ".join(options["parts"]) or "UltraScale+"
        size = f"{report['measured_luts']:,} of {options['max_luts']:,} LUTs"
        rows.append(["budget", f"{size}, by synthesis for {where}"])
    if "latency" in report:
        clock = f", pipelined for {options['clock_mhz']:g} MHz" if options["clock_mhz"] else ""
        rows.append(["latency", f"{report['latency']} cycles, one sample per clock{clock}"])
    return rows


def _sample_rates(report: Json) -> list[str]:
    series, rows = report["data"]["series"], []
    if not (series and series["horizon"] and report["options"]["core"] == "tables"):
        return []
    for name, part in report.get("parts", {}).items():
        if (placed := part["placement"]) and not placed.get("untimed"):
            rate = highest_sample_rate(series["horizon"], report["latency"], placed["fmax_mhz"])
            rows.append([name, f"{rate:.1f} million samples a second"])
    title = "Highest rate at which a forecast arrives before the event, at Fmax"
    return [title, *table(rows, left=2)] if rows else []


def _front(report: Json) -> list[str]:
    if report["method"] != DEFAULT_METHOD:
        return []
    classifies = bool(report["data"]["classes"])
    header = ["estimated LUTs", *(["log-loss", "accuracy"] if classifies else ["RMSE"])]
    rows = [[*header, "inputs", "neurons", "depth"]]
    for point in report["front"]:
        row = [f"{point['estimated_luts']:,}", error(point["validation_loss"])]
        row += [percent(point["validation_accuracy"])] if classifies else []
        rows.append([*row, *map(str, (len(point["inputs"]), point["neurons"], point["depth"]))])
    how = "out of fold" if report["scored"]["folds"] > 1 else "on validation rows"
    title = f"Front, scored {how} (`wavelut quantize DIR --max-luts N` picks another point)"
    caveat = "  LUTs are estimates for --ports codes, at the rounding that training assumed."
    return [title, *table(rows, left=0), caveat]


def _stages(report: Json, folder: Path) -> list[str]:
    rows = []
    for stage in report["stages"]:
        detail = stage["detail"].replace("\n", "\n      ")
        if (stage["stage"], stage["status"]) == ("bitstream", "passed"):
            detail = f"{folder}/{detail}"
        if stage.get("waveform"):
            detail += f"; waveform: {folder / stage['waveform']}"
        is_source = stage["stage"] in ("rtl", BUS)
        subject = _LANGUAGES[stage["simulator"]] if is_source else stage["part"]
        status = "FAILED" if stage["status"] == "failed" else stage["status"]
        rows.append([stage["stage"], subject, stage["simulator"], status, detail])
    return ["Stages", *table(rows, left=5)]
