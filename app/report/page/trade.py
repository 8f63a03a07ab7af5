"""Plots of the trade between accuracy and size: growth, the front, and the cost on each part."""

from collections.abc import Iterator

from wavelut.records import Json
from wavelut.report.content import CoreReport, FrontPoint, QuantizedReport, Report
from wavelut.report.figures import Figures
from wavelut.report.plots.chart import Axis, Mark, bars, chart
from wavelut.report.plots.drawing import BLUE, ORANGE, Dots, Line, Plot


def search(report: Report, figures: Figures) -> Iterator[Plot]:
    if figures.growth:
        yield _growth(figures.growth)
    if len(report.front) > 1:
        yield _front(report)


def _growth(rounds: list[Json]) -> Plot:
    points = [(number, entry["criterion"]) for number, entry in enumerate(rounds)]
    marks: list[Mark] = [Line(points, BLUE, 2)]
    for point, entry in zip(points, rounds, strict=True):
        tip = f"{entry['hidden']} hidden neurons, {entry['synapses']} synapses: {point[1]:.4g}"
        marks.append(Dots([point], BLUE, 8, tip=tip))
    hidden = Axis(
        "hidden neurons after each round", names=[str(entry["hidden"]) for entry in rounds]
    )
    drawing = chart("The criterion as the network grew", hidden, Axis("criterion", log=True), marks)
    return Plot(
        "growth", drawing, "The external criterion, on rows that the weights did not learn from."
    )


def _front(report: Report) -> Plot:
    def dot(network: FrontPoint, colour: str, diameter: float) -> Dots:
        luts, accuracy = network.estimated_luts, network.validation_accuracy
        score = network.validation_loss if accuracy is None else accuracy
        tip = f"about {luts:,} LUTs, {network.neurons} neurons: {score:.4g}"
        return Dots([(max(luts, 1), score)], colour, diameter, tip=tip)

    dots = [dot(network, BLUE, 6) for network in report.front]
    marks: list[Mark] = [Line([own.points[0] for own in dots], BLUE, 1.2, 0.5), *dots]
    legend = {"float network": BLUE}
    if isinstance(report, QuantizedReport):
        marks.append(dot(report.delivered, ORANGE, 11))
        legend["delivered"] = ORANGE
    how = "out-of-fold" if report.scored.folds > 1 else "validation"
    label = "accuracy, %" if report.data.classes else "RMSE"
    axes = Axis("LUTs, as training estimated them", log=True), Axis(f"{how} {label}")
    caption = (
        "The estimates assume coarse rounding and plain codes, so a finished core is often larger. "
        "`wavelut report DIR --budgets` lists what each budget buys."
    )
    return Plot("front", chart("Accuracy against LUTs", *axes, marks, legend), caption)


def cost(report: CoreReport) -> Iterator[Plot]:
    if sizes := [(name, [part.cost.luts, part.cost.ffs]) for name, part in report.parts.items()]:
        drawing = bars("Cost after synthesis", sizes, ("LUT sites", "flip-flops"), ",d")
        yield Plot("cost", drawing, "In each part's own LUTs, of four or six inputs.")
    if clocks := [(name, [mhz]) for name, mhz in report.clocks.items()]:
        drawing = bars("Routed Fmax, MHz", clocks, style=".1f")
        yield Plot("clock", drawing, "From the placer's analysis, with every port registered.")
