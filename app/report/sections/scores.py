"""What was learned from which rows, and how well."""

from wavelut.model.scores import Scores
from wavelut.options import IMPORTED, READ_BACK
from wavelut.options.bounding import SPLINES
from wavelut.report.content import QuantizedReport, Report
from wavelut.report.summary import Lines, section
from wavelut.text import error, names, percent, plain, table

_ORIGINS = {IMPORTED: "an imported perceptron", READ_BACK: "read back from a core"}
_SCORED_ON = {
    "test": "test rows",
    "validation": "validation rows, which guided the selection (--test gives an unbiased score)",
    "training": "training rows, which the networks learned from (--test gives an unbiased score)",
    "given": "given rows, which the imported network may have learned from "
    "(--test with rows that it never saw gives an unbiased score)",
}


@section(0, "Opening")
def task(report: Report) -> Lines:
    data = report.data
    kind = f"{len(data.classes)} classes" if data.classes else "regression"
    method = _ORIGINS.get(report.method, f"by {report.method}")
    yield f"{names(data.targets)}: {kind}, from {data.rows:,} rows, {method}"
    if series := data.series:
        lags: dict[str, list[int]] = {}
        for column, lag in series.taps:
            lags.setdefault(plain(column), []).append(lag)
        spans = ", ".join(f"{name} {min(own)} to {max(own)}" for name, own in lags.items())
        yield f"  a series: horizon {series.horizon}, warm-up {series.warmup}, lags {spans}"
    yield from (f"  {note}" for note in data.notes)


@section(10, "Accuracy")
def scores(report: Report) -> Lines:
    data, scored, models = report.data, report.scored, _models(report)
    if data.classes:
        columns = [["accuracy", *(percent(s.accuracy) for s in models.values())]]
        columns.append(["log-loss", *(error(s.log_loss) for s in models.values())])
    else:
        columns = [["RMSE", *(error(s.rmse) for s in models.values())]]
        for name in data.targets if len(data.targets) > 1 else ():
            columns.append([plain(name), *(error(s.target_rmse[name]) for s in models.values())])
        if data.series:
            columns.append(["Wegstreke", *(f"{s.wegstreke:+.3f}" for s in models.values())])
    if scored.on == "training" and report.method != SPLINES:
        held_out = {
            name: percent(own.validation_accuracy) if data.classes else error(own.validation_loss)
            for name, own in report.networks.items()
        }
        how = "out-of-fold" if scored.folds > 1 else "held-out"
        columns.append([f"{how} {columns[0][0]}", *(held_out.get(name, "") for name in models)])
    yield f"Scores on {scored.rows:,} {_SCORED_ON[scored.on]}"
    yield from table([list(row) for row in zip(["", *models], *columns, strict=True)])
    if isinstance(report, QuantizedReport) and (clamped := report.clamped_rows):
        yield f"  Rows with an input outside the training data: {clamped:,}"


@section(20, "Accuracy")
def recall(report: Report) -> Lines:
    models = _models(report)
    rows = [
        [plain(label), *(percent(own.recall[label]) or "no rows" for own in models.values())]
        for label in report.data.classes
    ]
    if rows:
        yield from ["Recall per class", *table([["", *models], *rows])]


def _models(report: Report) -> dict[str, Scores]:
    """The scores of each model by its name, from the simplest model to the core."""
    models = {"last value": report.persistence} if report.persistence else {}
    models["majority class" if report.data.classes else "linear fit"] = report.baseline
    models |= {name: network.scores for name, network in report.networks.items()}
    if isinstance(report, QuantizedReport):
        models["fixed point"] = report.fixed
        if free := report.free_run:
            models |= {"free run, float": free["float"], "free run, fixed point": free["fixed"]}
    return models
