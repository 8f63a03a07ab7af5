"""Plots of what accuracy costs: in neurons, in estimated LUTs, and on each part."""

from wavelut.records import Json
from wavelut.report.plots.chart import Axis, Mark, bars, chart
from wavelut.report.plots.drawing import BLUE, ORANGE, Dots, Line, Plot


def search(report: Json) -> list[Plot]:
    found = [_growth(report["figures"]["growth"])] if report["figures"]["growth"] else []
    return found + ([_front(report)] if len(report["front"]) > 1 else [])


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


def _front(report: Json) -> Plot:
    classifies = report["data"]["classes"]
    key, label = (
        ("validation_accuracy", "accuracy, %") if classifies else ("validation_loss", "RMSE")
    )

    def dot(network: Json, colour: str, diameter: float) -> Dots:
        luts, score = network["estimated_luts"], network[key]
        tip = f"about {luts:,} LUTs, {network['neurons']} neurons: {score:.4g}"
        return Dots([(max(luts, 1), score)], colour, diameter, tip=tip)

    dots = [dot(network, BLUE, 6) for network in report["front"]]
    marks: list[Mark] = [Line([own.points[0] for own in dots], BLUE, 1.2, 0.5), *dots]
    legend = {"float network": BLUE}
    if "delivered" in report:
        marks.append(dot(report["delivered"], ORANGE, 11))
        legend["delivered"] = ORANGE
    how = "out-of-fold" if report["scored"]["folds"] > 1 else "validation"
    axes = Axis("LUTs, as training estimated them", log=True), Axis(f"{how} {label}")
    caption = (
        "The estimates assume coarse rounding and plain codes, so a finished core is often larger. "
        "`wavelut quantize DIR --max-luts N` delivers another point."
    )
    return Plot("front", chart("Accuracy against LUTs", *axes, marks, legend), caption)


def clocks(report: Json) -> dict[str, float]:
    """The routed Fmax in MHz of each part whose timing is established."""
    placements = {name: part.get("placement") for name, part in report.get("parts", {}).items()}
    return {
        name: placement["fmax_mhz"]
        for name, placement in placements.items()
        if placement and placement["fmax_mhz"] and not placement.get("untimed")
    }


def cost(report: Json) -> list[Plot]:
    found = []
    if parts := report.get("parts"):
        rows = [(name, [part["cost"]["luts"], part["cost"]["ffs"]]) for name, part in parts.items()]
        drawing = bars("Cost after synthesis", rows, ("LUTs", "flip-flops"), ",d")
        found.append(Plot("cost", drawing, "In each part's own LUTs, of four or six inputs."))
    if timed := clocks(report):
        drawing = bars(
            "Routed Fmax, MHz", [(name, [mhz]) for name, mhz in timed.items()], style=".1f"
        )
        found.append(
            Plot("clock", drawing, "From the placer's analysis, with every port registered.")
        )
    return found
