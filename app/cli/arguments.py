"""The arguments of the commands. The flags of options are derived from their declarations."""

import argparse
from collections.abc import Callable
from typing import Any

from wavelut.model.errors import WavelutError
from wavelut.model.methods.options import ALL_METHODS, GmdhOptions
from wavelut.model.options import Option
from wavelut.model.options.domains import SWITCH, Domain, one_of, path, several, text, whole
from wavelut.options import STEPS, Options
from wavelut.options.checking import BuildingOptions, VerifyingOptions
from wavelut.options.reading import ReadingOptions, names
from wavelut.options.training import TrainingOptions
from wavelut.sweep import AXES, MAX_POINTS

# The arguments that are not options of a step: files, and what a command prints.
ARGUMENTS: dict[str, tuple[Domain, str]] = {
    "folder": (path("DIR"), "the run folder"),
    "data": (path("DATA"), "a table: text, Excel, Parquet, numpy, MATLAB, HDF5 or WAV"),
    "model": (path("MODEL.onnx"), "a perceptron, or any other model of a row of numbers"),
    "source": (path("MODEL_DIR"), "the run folder of the new network"),
    "image": (path("IMAGE.json"), "the registers, as they were read"),
    "loaded": (path("DIR"), "the run folder of the core that was read"),
    "form": (one_of(("c", "h", "formula")), "what to print"),
    "action": (one_of(("install", "list", "path")), "what to do"),
    "--target": (text("COL[,COL]"), "the columns to predict"),
    "-o": (path("DIR"), "the run folder to write"),
    "--classes": (names("LABEL"), "labels in the network's order (default: its own, or sorted)"),
    "--until": (one_of(STEPS), "the last step (default: as far as the installed tools allow)"),
    "--float": (SWITCH, "use the float network, not the core"),
    "--free-run": (SWITCH, "series: feed each prediction back in place of the measured target"),
    "--c": (SWITCH, "as a C header, not JSON"),
    "--plots": (several(one_of(("svg", "pdf"))), "also save each plot in DIR/plots"),
    "--budgets": (SWITCH, "also list what each budget of LUT sites buys"),
    "--port": (text("DEVICE"), "let the board on this serial port compute the rows"),
    "--jobs": (whole(1, 1024), "points at a time (default: one per core or cluster thread)"),
    "--scheduler": (text("ADDRESS"), "work on the Dask cluster of this scheduler"),
}
_REQUIRED: dict = {"--target": {"required": True}, "-o": {"required": True, "dest": "folder"}}
_DECLARING = ReadingOptions, TrainingOptions, Options, VerifyingOptions, BuildingOptions
OPTIONS = {name: own for kind in _DECLARING for name, own in kind.declared().items()}


def add_to(command: argparse.ArgumentParser, name: str, own_arguments: str, steps: str) -> None:
    """Add the arguments of the command `name`. An option that is not given is parsed as None."""
    for key in own_arguments.split():
        _add(command, key, *ARGUMENTS[key], **_REQUIRED.get(key, {}))
    options = OPTIONS
    if name == "sweep":
        # A sweep makes cores of tables, and takes no options of the published methods.
        kept = {key: own for key, own in OPTIONS.items() if not own.cores or "tables" in own.cores}
        options = kept | GmdhOptions.declared()
        axes = command.add_argument_group("axes", "Each takes a list, such as 4,6,8-12.")
        for axis in AXES:
            own = options.pop("parts" if axis == "part" else axis)
            _add(axes, own.flag, _axis(own.domain), _help(own), dest=f"sweep_{axis}")
    elif "train" in steps:
        options = OPTIONS | _method_options()
    groups = {step: command.add_argument_group(f"{step} options") for step in ("read", *STEPS)}
    for key, own in options.items():
        if (own.step in steps.split() or name in own.also) and name not in own.but:
            _add(groups[own.step], own.flag, own.domain, _help(own), dest=key, default=None)


def _add(group: Any, flag: str, domain: Domain, help_: str, **more: Any) -> None:
    if domain.action != "store_true":
        more |= {"type": _reader(domain), "metavar": domain.metavar}
    group.add_argument(flag, action=domain.action, help=help_, **more)


def _reader(domain: Domain) -> Callable[[str], Any]:
    def read(written: str) -> Any:
        try:
            return domain.read(written)
        except WavelutError as error:
            raise argparse.ArgumentTypeError(error) from None

    return read


def _help(own: Option) -> str:
    shown = ",".join(map(str, own.default)) if isinstance(own.default, tuple) else own.default
    if shown is None or shown is False or shown == "" or "(default" in own.help:
        return own.help
    return f"{own.help} (default: {shown})"


def _method_options() -> dict[str, Option]:
    """One flag for each name that some method has. Its help says which methods those are."""
    merged: dict[str, Option] = {}
    helps: dict[str, dict[str, list[str]]] = {}
    for method, kind in ALL_METHODS.items():
        for name, own in kind.declared().items():
            texts = helps.setdefault(name, {})
            texts.setdefault(_help(own), []).append(method)
            help_ = "; ".join(f"[{', '.join(methods)}] {line}" for line, methods in texts.items())
            # The valid values differ between methods, so the chosen method checks them later.
            domain = own.domain._replace(valid=lambda value: True, metavar=None)
            merged[name] = Option(None, domain, help_, own.flag, step="train")
    return merged


def _axis(domain: Domain) -> Domain:
    """A list of the option's values, in which whole numbers may be given as ranges."""
    if domain.parse is not int:
        return several(text("PART") if domain.action == "extend" else domain)

    def parse(written: str) -> list[int]:
        found: list[int] = []
        for item in written.split(","):
            first, dash, last = item.partition("-")
            span = range(domain.read(first or item), domain.read(last if dash else first) + 1)
            if not 0 < span.stop - span.start <= MAX_POINTS:
                raise WavelutError(f"{item!r} is not a rising range of at most {MAX_POINTS:,}")
            found += span
        return found

    return Domain("a list", parse=parse, metavar="N,...", action="extend")
