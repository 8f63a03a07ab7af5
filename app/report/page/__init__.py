"""report.html, and its plots as files."""

from collections.abc import Iterable
from itertools import chain

from wavelut.folder import Folder
from wavelut.report.content import Report
from wavelut.report.figures import Figures
from wavelut.report.plots.drawing import Plot
from wavelut.report.plots.files import save_plots

from . import layout, synapses
from .measure import current_figures

PAGE = "report.html"


def save(folder: Folder, report: Report, plots: Iterable[str] = ()) -> Figures:
    """Put the page into `folder`, and the plots in the formats `plots`. Returns their data."""
    figures = current_figures(folder)

    def every_plot() -> list[Plot]:
        sheets = [] if figures.joints else [synapses.sheet(figures)]
        return [*chain(*layout.plots(report, figures).values()), *sheets]

    folder.put(PAGE, layout.page(report, figures))
    save_plots(folder, every_plot, plots)
    return figures
