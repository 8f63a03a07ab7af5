"""Plots as files in a folder."""

from collections.abc import Callable, Iterable

from wavelut.folder import Folder

from .drawing import Plot
from .svg import svg

PLOTS = "plots/"


def save_plots(folder: Folder, plots: Callable[[], list[Plot]], formats: Iterable[str]) -> None:
    """Draw the plots in these formats, and in those saved before, so that none goes stale."""
    earlier = [name for name in folder.names() if name.startswith(PLOTS)]
    wanted = {*formats, *(name.rpartition(".")[2] for name in earlier)}
    for name in earlier:
        folder.remove(name)
    for plot in plots() if wanted else ():
        for ending in wanted:
            name = f"{PLOTS}{plot.name}.{ending}"
            # A plot that the user has edited is skipped. Asking for its format is an error.
            if ending in formats or not folder.is_foreign(name):
                folder.put(name, _content(plot, ending))


def _content(plot: Plot, ending: str) -> bytes:
    if ending == "svg":
        return svg(plot.drawing).encode()
    from .pdf import pdf

    return pdf(plot.drawing)
