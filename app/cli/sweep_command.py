"""The `sweep` command: run the unfinished points, then write the table and the plots."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from itertools import chain

from wavelut.flow import machine, tools
from wavelut.folder import Folder
from wavelut.model.methods.options import GmdhOptions
from wavelut.options import Options
from wavelut.pipeline.reading import class_weights
from wavelut.report.plots.document import card, document, figure
from wavelut.report.plots.files import save_plots
from wavelut.report.plots.markup import tag
from wavelut.sweep import AXES, grid, views
from wavelut.sweep.results import PAGE, TABLE, SweepResults
from wavelut.sweep.runner import Runner
from wavelut.sweep.trial import Trial, hold_out
from wavelut.sweep.workers import Processes, Workers
from wavelut.text import names, plain, table

from . import request


def run(arguments: Namespace, say: Callable[[str], None]) -> bool:
    """Run the sweep, and return whether every point has a result."""
    options = request.options(arguments, Options())
    points = grid.points(**{axis: getattr(arguments, f"sweep_{axis}") for axis in AXES})
    with Folder(arguments.folder).locked() as folder:
        tables = request.tables(arguments, say)
        data, test = hold_out(tables.data) if tables.test is None else (tables.data, tables.test)
        weights = class_weights(arguments.class_weight, data)
        bits = next((point.bits for point in points if point.bits), None)
        trial = Trial(data, test, options, weights, request.given(arguments, GmdhOptions), bits)
        results = SweepResults(folder, trial, points)
        unfinished = results.unfinished()
        say(f"Points: {len(points):,}, of which {len(points) - len(unfinished):,} are done")
        if unfinished:
            if not arguments.scheduler and any(p.part or p.max_luts for p in unfinished):
                tools.ensure(say)
            with closing(_workers(trial, arguments)) as workers:
                Runner(results, workers, say).run()
        scored_on = f"{len(test):,} {'held-out' if tables.test is None else 'test'} rows"
        _conclude(results, scored_on, arguments.plots or ())
        return not results.unfinished()


def _workers(trial: Trial, arguments: Namespace) -> Workers:
    if arguments.scheduler is not None:
        from wavelut.sweep.cluster import Cluster

        return Cluster(trial, arguments.scheduler, arguments.jobs)
    return Processes(trial, arguments.jobs or machine.cores())


def _conclude(results: SweepResults, scored_on: str, formats: tuple[str, ...]) -> None:
    folder, rows, data = results.folder, results.rows(), results.trial.data
    failed = [
        [str(point), plain(row["problem"])]
        for point, row in zip(results.points, rows, strict=True)
        if row["status"] == "failed"
    ]
    failures = ["Failed, and tried again on resuming", *table(failed, 2)] if failed else []
    sections = list(filter(None, [views.medians(rows, scored_on), failures]))
    plots = views.plots(rows)
    chapters = {name: list(map(figure, own)) for name, own in plots.items()}
    about = (
        f"Trained on {len(data):,} rows, scored on {scored_on}. "
        f"Points: {len(rows) - len(failed):,} done, {len(failed):,} failed."
    )
    title = f"Sweep for {names(data.targets)}"
    chapters["Table"] = list(map(card, sections))
    folder.put(PAGE, document(title, [tag("p", about)], chapters))
    save_plots(folder, lambda: list(chain(*plots.values())), ["svg", *formats])
    results.save()
    sections.append([f"Every point: {folder.path / TABLE}", f"Plots: {folder.path / PAGE}"])
    print("\n\n".join(map("\n".join, sections)))
