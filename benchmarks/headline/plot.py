"""The fronts of error against size, a panel per data set."""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from .cores import Result
from .peers import Peer

STYLES = {
    "HGQ-LUT": "C0o-",
    "HGQ+da4ml": "C7s-",
    "KANELÉ": "C2D",
    "conifer": "C5^-",
}


def draw(peers: list[Peer], results: list[Result], path: Path) -> None:
    datasets = list(dict.fromkeys(result.peer.dataset for result in results))
    figure = Figure(figsize=(12, 6), layout="constrained")
    panels = figure.subplots(2, 3).flat
    handles = {}
    for axes, dataset in zip(panels, datasets, strict=False):
        for name, style in STYLES.items():
            if own := [(p.luts, p.score) for p in peers if (p.dataset, p.name) == (dataset, name)]:
                (handles[name],) = axes.plot(*np.transpose(own), style, markersize=4, linewidth=1)
        ours = [result for result in results if result.peer.dataset == dataset]
        low, middle, high = np.transpose([result.scores for result in ours])
        handles["wavelut: median and range of three seeds"] = axes.errorbar(
            [result.judged["sites"] for result in ours],
            middle,
            [middle - low, high - middle],
            fmt="C3o-",
            capsize=3,
        )
        label = "test RMSE" if ours[0].peer.metric == "rmse" else "test accuracy, %"
        axes.set(title=dataset, xscale="log", xlabel="LUTs or sites", ylabel=label, xlim=(10, 5000))
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        axes.grid(alpha=0.3)
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=5)
    with mpl.rc_context({"svg.hashsalt": "wavelut", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
