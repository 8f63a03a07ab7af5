"""What each step stores in the run folder, and whether it still belongs to the step before."""

import io
import json
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset, Series
from wavelut.model.errors import WavelutError

from . import kinds
from .folder import Folder, digest, encode
from .options import Options

Json = dict[str, Any]
ROWS = "rows.npz"
REPORT = "report.json"
SWEEP = "sweep.json"
EARLIER_INTERFACE = "earlier_interface.json"

# A record is checked against all before it, and a model has megabytes. Readers share the result.
_parse = lru_cache(maxsize=8)(json.loads)


@dataclass(frozen=True)
class Record:
    """A JSON file that `wavelut <step>` makes from `source`, and writes in this `format`."""

    name: str
    step: str
    source: "Record | None" = None
    format: int = 1

    def origin(self, folder: Folder) -> str:
        """The hash of what a record made now would be made from."""
        return digest(folder.read(self.source.name if self.source else ROWS))

    def save(self, folder: Folder, content: Json) -> None:
        heading = {"format": self.format, "made_from": self.origin(folder)}
        folder.put(self.name, encode(heading | content))
        if self in (MODEL, FIXED) and not _has_current_rtl(folder):
            _keep_interface(folder, content["options"].get("like"))
            retire_core(folder)

    def current(self, folder: Folder) -> Json | None:
        """The content, unless it is missing or stale. Damage is an error."""
        if self.source and not self.source.current(folder):
            return None
        if not folder.has(self.name):
            return None
        stored = _parse(folder.read_intact(self.name, self.step))
        if stored["format"] not in range(1, self.format + 1):
            raise WavelutError(f"{folder.path / self.name} has an unknown format")
        # The rows are large, so only the steps that use them compare them.
        return None if self.source and stored["made_from"] != self.origin(folder) else stored

    def load(self, folder: Folder) -> Json:
        if stored := self.current(folder):
            return stored
        if self.source:
            self.source.load(folder)
        check_not_a_sweep(folder)
        raise WavelutError(f"{folder.path}: {self.why_not(folder)}")

    def why_not(self, folder: Folder) -> str:
        state = "is missing"
        if self.source and folder.has(self.name):
            state = f"is stale, made from an earlier {self.source.name}"
        return f"{self.name} {state}: run `wavelut {self.step}`"


class _Results(Record):
    """Verification and builds are of the files that lie in rtl/, whoever wrote them."""

    def origin(self, folder: Folder) -> str:
        names = [RTL.name, *RTL.load(folder)["files"]]
        return digest(" ".join(digest(folder.read(n)) for n in names if folder.has(n)).encode())


MODEL = Record("model.json", "train", format=2)
FIXED = Record("fixed.json", "quantize", MODEL, format=2)
RTL = Record("rtl.json", "generate", FIXED)
RESULTS = _Results("checks.json", "verify", RTL, format=2)


def check_not_a_sweep(folder: Folder) -> None:
    if folder.has(SWEEP) and not folder.has(MODEL.name):
        raise WavelutError(f"{folder.path} holds a sweep, and a run needs a folder of its own")


def load_core(folder: Folder) -> Core:
    """The folder's core. That of another kind than `tables` has another class, with like fields."""
    stored = FIXED.load(folder)
    return kinds.find(options_of(stored).core).core_class.from_json(stored["core"])


def stored_core(folder: Folder) -> kinds.StoredCore:
    rtl, (data, _) = RTL.load(folder), load_rows(folder)
    found = load_core(folder), options_of(rtl), data, folder.path / "rtl", rtl.get("interface")
    return kinds.StoredCore(*found)


def options_of(stored: Json) -> Options:
    return Options.from_json(stored["options"])


def with_options(options: Options, **content: Any) -> Json:
    return {"options": asdict(options)} | content


def rtl_files(name: str) -> list[str]:
    return [f"rtl/{name}.v", f"rtl/{name}.vhd", "rtl/interface.json"]


def drop_results(folder: Folder) -> None:
    """Remove our netlists, bitstreams and waveforms, which belong to other RTL."""
    folder.remove(RESULTS.name)
    for name in folder.names():
        if "/" in name and not name.startswith(("rtl/", "plots/")):
            folder.remove(name)


def retire_core(folder: Folder) -> None:
    """Clear away the HDL of an earlier model, and all that was made from it.

    A file that the user has edited is renamed, so that no script finds it. Their benches stay.
    """
    drop_results(folder)
    for name in folder.names():
        if name.startswith("rtl/"):
            folder.remove(name)
    for name in folder.edited():
        if "/" in name and (name.endswith(".xml") or not name.startswith(("plots/", "testbench/"))):
            folder.set_aside(name)


def interface_changes(folder: Folder, interface: Json, options: Options) -> list[str]:
    """How `interface` differs from the last one in this folder, which is then kept for `--like`."""
    from wavelut.hw.interface import differences

    earlier = _last_interface(folder)
    if changes := differences(earlier, interface) if earlier else []:
        _keep_interface(folder, options.like)
    # Generating the same core again must leave its record, and so its results, as they are.
    return changes or (
        (_has_current_rtl(folder) and RTL.load(folder).get("interface_changes")) or []
    )


def _has_current_rtl(folder: Folder) -> bool:
    intact = all(folder.is_intact(record.name) for record in (FIXED, RTL))
    return intact and RTL.current(folder) is not None


def _last_interface(folder: Folder) -> Json | None:
    """The interface that was generated last, even if its model is gone."""
    return _parse(folder.read(RTL.name)).get("interface") if folder.is_intact(RTL.name) else None


def _keep_interface(folder: Folder, like: Json | None) -> None:
    """A run with `like` keeps nothing: the same command may read the earlier file once more."""
    earlier = None if like else _last_interface(folder)
    if earlier and not folder.is_foreign(EARLIER_INTERFACE):
        folder.put(EARLIER_INTERFACE, f"{json.dumps(earlier, indent=2)}\n".encode())


def save_rows(folder: Folder, data: Dataset, test: Dataset | None) -> None:
    arrays = data.arrays
    if test is not None:
        arrays |= {f"test_{name}": array for name, array in test.arrays.items()}
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    folder.put(ROWS, archive.getvalue())


def load_rows(folder: Folder) -> tuple[Dataset, Dataset | None]:
    """The training table and the test table."""
    model = MODEL.load(folder)
    content = folder.read_intact(ROWS, MODEL.step)
    if digest(content) != model["made_from"]:
        raise WavelutError(f"{folder.path / MODEL.name} is stale: run `wavelut train`")
    inputs, targets, classes = (tuple(model["data"][k]) for k in ("inputs", "targets", "classes"))
    series = Series.from_json(model["data"]["series"])
    categories = {k: tuple(labels) for k, labels in model["data"].get("categories", {}).items()}
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:

        def table(prefix: str) -> Dataset:
            own = {name: arrays[prefix + name] for name in arrays if not name.startswith("test_")}
            own |= {"categories": categories, "units": model["data"].get("units", {})}
            return Dataset(inputs, targets, classes=classes, series=series, **own)

        return table(""), table("test_") if "test_x" in arrays else None


def scored_rows(validation: Ints, data: Dataset, test: Dataset | None) -> tuple[str, Dataset]:
    """The rows that a run's scores are of, and what they are called."""
    if test is not None:
        return "test", test
    if len(validation):
        return "validation", data.take(validation)
    return "training", data
