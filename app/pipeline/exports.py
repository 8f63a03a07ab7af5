"""A core as text for software: bit-exact C, or the float formula."""

from typing import Literal

from wavelut.folder import Folder
from wavelut.model.core import Core
from wavelut.model.emit import c_source as c_writer
from wavelut.model.emit import formula as formula_writer
from wavelut.options import Options
from wavelut.records import FIXED, MODEL, RTL, load_core, options_of

from .cores import DEFAULTS, finished
from .predictions import Note, stored_model


def c_source(core: Core, options: Options = DEFAULTS) -> str:
    """One C99 file with the ports of the core's hardware, and the same codes on them."""
    return c_writer.c_source(finished(core, options), options.name)


def c_header(core: Core, options: Options = DEFAULTS) -> str:
    """The header of `c_source`, for C and C++."""
    return c_writer.c_header(finished(core, options), options.name)


def export_text(folder: Folder, form: Literal["c", "h", "formula"], note: Note) -> str:
    if form != "formula":
        write = c_source if form == "c" else c_header
        return write(load_core(folder), options_of(RTL.current(folder) or FIXED.load(folder)))
    network, _ = stored_model(folder, in_float=True, note=note)
    return formula_writer.formula(network, MODEL.load(folder)["data"].get("categories"))
