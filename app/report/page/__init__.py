"""report.html, and its plots as files."""

import json
from collections.abc import Iterable
from itertools import chain

from wavelut.folder import Folder, digest
from wavelut.records import FIXED, MODEL, REPORT, Json
from wavelut.report.plots.drawing import Plot
from wavelut.report.plots.files import save_plots

from . import layout, synapses
from .figures import measure

PAGE = "report.html"


def save(folder: Folder, report: Json, plots: Iterable[str] = ()) -> Json:
    """Put the page into `folder`, and the plots in the formats `plots`. Returns its `figures`."""
    added = {"figures": _figures(folder)}
    whole = report | added

    def every_plot() -> list[Plot]:
        return [*chain(*layout.plots(whole).values()), synapses.sheet(whole["figures"])]

    folder.put(PAGE, layout.page(whole))
    save_plots(folder, every_plot, plots)
    return added


def _figures(folder: Folder) -> Json:
    """Measuring reads every row, so the figures are kept until the network changes."""
    origin = digest(folder.read((FIXED if FIXED.current(folder) else MODEL).name))
    earlier = json.loads(folder.read(REPORT)).get("figures", {}) if folder.is_intact(REPORT) else {}
    return (
        earlier if earlier.get("made_from") == origin else {"made_from": origin} | measure(folder)
    )
