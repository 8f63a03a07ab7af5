"""The programmable and the learning core as steps of a run: options, design, files, summary."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING

from wavelut.folder import Folder
from wavelut.model import scores
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.training import Training
from wavelut.options import Options, flag
from wavelut.records import FIXED, RTL, Json
from wavelut.text import table

if TYPE_CHECKING:
    from wavelut.model.reloadable.core import LoadedCore

# Unlike a grown network, theirs has the same shape each time that it is trained.
DEFAULT_METHODS = {"programmable": "layers", "learning": "neuron"}
_TABLES_ONLY = ("max_luts", "use", "bits", "rounding", "input_formats", "output_formats")
# The options that only some kinds of core have.
_OWNERS = {
    **dict.fromkeys((*_TABLES_ONLY, "flags", "bus"), ("tables",)),
    "fold": ("programmable", "learning"),
    **dict.fromkeys(("adapt", "beta", "update_delay"), ("learning",)),
}
_DESIGNED_FROM = ("core", "ports", "fold", "adapt", "beta", "update_delay")
_DEFAULTS = {field.name: field.default for field in fields(Options)}
_GROUP_NAMES = {"weight": "weights", "centre": "centres", "scale": "widths", "alpha": "alphas"}


def check_options(options: Options) -> None:
    for name, kinds in _OWNERS.items():
        if options.core not in kinds and getattr(options, name) != _DEFAULTS[name]:
            raise WavelutError(
                f"{flag(name.removesuffix('s') if 'format' in name else name)} is for "
                f"--core {' or '.join(kinds)}, and this core is of the kind {options.core}"
            )


def suited(inherited: Options, kind: str | None) -> Options:
    """Without the options that a core of this kind does not have."""
    foreign = [name for name, kinds in _OWNERS.items() if kind and kind not in kinds]
    return replace(inherited, **{name: _DEFAULTS[name] for name in foreign})  # type: ignore[arg-type]


def must_quantize(options: Options, earlier: Options) -> bool:
    """Whether a core that was made with the `earlier` options has another design."""
    return any(getattr(options, name) != getattr(earlier, name) for name in _DESIGNED_FROM)


def quantize(
    training: Training, data: Dataset, options: Options, *, settings: Json | None = None
) -> "LoadedCore":
    """A core that starts with the best network. A rule's constants default to the `settings`."""
    from wavelut.model.reloadable.core import Learning, LoadedCore, design_for

    learning, network, settings = None, training.best.network, settings or {}
    if options.core == "learning":
        learning = Learning(
            adapt=options.adapt,
            beta=settings.get("forgetting", Learning.beta)
            if options.beta is None
            else options.beta,
            delay=options.update_delay,
            **{name: settings[name] for name in ("steepness", "turning_rate") if name in settings},
        )
    binary = options.ports == "binary"
    image = design_for(network, data, fold=options.fold, learning=learning, binary_ports=binary)
    rows = data.take(training.validation) if len(training.validation) else data
    exact, fixed = (
        scores.log_loss(found, rows.labels) if data.classes else scores.rmse(found - rows.y)
        for found in (network.predict(rows.x), image.predict(rows.x, rows.inputs))
    )
    return LoadedCore(image, training.best, fixed / exact - 1 if exact else 0.0)


def file_names(name: str) -> list[str]:
    from wavelut.hw.reloadable.export import file_names

    return file_names(name)


def export(core: "LoadedCore", options: Options) -> dict[str, str]:
    from wavelut.hw.reloadable.export import export

    return export(core.program, name=options.name)


def facts(folder: Folder) -> Json:
    fixed = FIXED.current(folder)
    if not fixed or "kind" not in fixed["core"]:
        return {}
    from wavelut.model.reloadable.design import Design

    design, rtl = Design.from_json(fixed["core"]["design"]), RTL.current(folder)
    found = {
        "kind": design.kind,
        "wavelet": design.wavelet,
        "wavelets": len(design.sources),
        "registers": sum(design.counts.values()),
        "fold": design.fold,
        "multipliers": design.multipliers,
        "interval": rtl and rtl["interface"]["interval"],
    }
    if rule := design.rule:
        found["learns"] = [_GROUP_NAMES[group] for group in rule.groups]
        found |= {"beta": rule.beta, "update_delay": rule.delay, "turning": bool(rule.turning)}
    return {"reloadable": found}


def section(report: Json) -> list[str]:
    if not (core := report.get("reloadable")):
        return []
    rows = [
        ["wavelets", f"{core['wavelets']:,} {core['wavelet']}, in {core['registers']:,} registers"],
        ["folding", f"by {core['fold']}, onto {core['multipliers']:,} multipliers"],
    ]
    if "learns" in core:
        learns = ", ".join(core["learns"]) + "; centres by turning points" * core["turning"]
        rows.append(["learns", f"{learns} (the scores above are of its start)"])
        rows.append(["rule", f"beta {core['beta']:.4g}, update delay {core['update_delay']}"])
    if report["data"]["classes"]:
        rows.append(["outputs", "a score for each class"])
    if interval := core["interval"]:
        pace = "each clock" if interval == 1 else f"every {interval:.4g} clocks"
        rows.append(["latency", f"{report['latency']} cycles, a sample {pace}"])
    for name, part in report.get("parts", {}).items():
        if (placed := part["placement"]) and not placed.get("untimed"):
            rate = placed["fmax_mhz"] / interval
            rows.append([name, f"{rate:.3g} million samples a second, at Fmax"])
    return [f"{core['kind'].capitalize()} core", *table(rows, left=2)]
