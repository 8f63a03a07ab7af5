"""From a run folder to a register image for another folder's core, and back."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from wavelut import records
from wavelut.folder import Folder
from wavelut.hw.reloadable.software import c_image
from wavelut.model.errors import WavelutError
from wavelut.model.methods.outcome import conclude
from wavelut.model.port import Port
from wavelut.model.quantize.joint.plain import without_joints
from wavelut.model.reloadable.core import LoadedCore
from wavelut.model.reloadable.fitting import fit
from wavelut.model.reloadable.image import Image
from wavelut.model.training import Training
from wavelut.options import READ_BACK
from wavelut.records import FIXED, MODEL, RTL, options_of

from . import steps

MAX_IMAGE_BYTES = 10_000_000


def _core(folder: Folder) -> LoadedCore:
    stored = FIXED.load(folder)["core"]
    if "kind" not in stored:
        raise WavelutError(
            f"the core in {folder.path} has no registers: "
            "generate it with --core programmable or --core learning"
        )
    return LoadedCore.from_json(stored)


def image(folder: Folder, model: Folder, *, as_c: bool, note: Callable[[str], None]) -> str:
    """The text of the image that puts the best network of `model` into the core of `folder`."""
    design, name = _core(folder).program.design, options_of(RTL.load(folder)).name
    training = Training.from_json(MODEL.load(model)["training"])
    network = without_joints(training, "an image", note).best.network
    try:
        found = fit(design, network, records.load_rows(model)[0])
    except WavelutError as error:
        raise WavelutError(
            f"the network in {model.path} does not fit the core in {folder.path}: {error}"
        ) from error
    pairs = zip((*design.inputs, *design.outputs), (*found.ports, *found.outputs), strict=True)
    for before, now in pairs:
        if before != now:
            meaning = f"{now.offset:.17g} + {now.scale:.17g} * code"
            note(f"The port of {_title(before)} now carries {_title(now)} = {meaning}")
    if as_c:
        return f"#include <stdint.h>\n{c_image(found, f'{name}_image')}\n"
    return json.dumps(found.to_json()) + "\n"


def _title(port: Port) -> str:
    return repr(port.column if port.label is None else port.label)


def read_back(folder: Folder, path: Path, target: Folder) -> None:
    """Make `target` a run folder of the image in `path`, with the rows and options of `folder`."""
    core = _core(folder)
    design = core.program.design
    if target.path.samefile(folder.path):
        raise WavelutError(f"that would replace the model behind the core in {folder.path}")
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise WavelutError(f"{path} is too large for a register image")
    try:
        found = Image.from_json(design, json.loads(path.read_bytes()))
    except (WavelutError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        reason = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise WavelutError(f"{path} is no image of the core in {folder.path}: {reason}") from error
    if (found.ports, found.outputs) != (design.inputs, design.outputs):
        raise WavelutError(f"{path} is a network on other columns than those of {folder.path}")
    data, test = records.load_rows(folder)
    training = conclude(found.network(core.point.network), data, np.zeros(0, np.int64))
    options, settings = options_of(FIXED.load(folder)), MODEL.load(folder)["settings"]
    steps.save_model(target, data, test, training, options, method=READ_BACK, settings=settings)
