"""A sweep's rows as plots and as a table: the median over the seeds, and their whole range."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from wavelut.records import Json
from wavelut.report.plots.chart import Axis, Mark, chart
from wavelut.report.plots.drawing import COLOURS, Area, Dots, Line, Plot
from wavelut.text import error, percent, table

LABELS = {
    "bits": "word length",
    "max_luts": "LUT budget",
    "method": "method",
    "wavelet": "wavelet",
    "part": "part",
    "rounding": "rounding",
    "seed": "seed",
    "rmse": "RMSE",
    "accuracy": "accuracy",
    "estimated_luts": "estimated sites",
    "synthesized_luts": "synthesized sites",
}
NUMBERS, NAMES = ("bits", "max_luts"), ("method", "wavelet", "part", "rounding")
SPREAD = "The median over the seeds, with their whole range."


def _grouped(rows: Sequence[Json], keys: Sequence[str]) -> dict[tuple, list[Json]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def _varied(rows: Sequence[Json], keys: Sequence[str]) -> list[str]:
    return [key for key in keys if len({row[key] for row in rows} - {None}) > 1]


def _score(rows: Sequence[Json]) -> str:
    return "rmse" if "rmse" in rows[0] else "accuracy"


def plots(rows: list[Json]) -> dict[str, list[Plot]]:
    """The plots by chapter: one for word lengths, one for budgets, one for cores with neither."""
    done = [row for row in rows if row["status"] == "done"]
    chapters = {
        "Word length": [row for row in done if row["bits"]],
        "LUT budget": [row for row in done if row["max_luts"]],
        "Default cores": [row for row in done if not (row["bits"] or row["max_luts"])],
    }
    return {name: list(_chapter(name, own)) for name, own in chapters.items() if own}


def _chapter(name: str, rows: list[Json]) -> Iterator[Plot]:
    score, numbers, names = _score(rows), _varied(rows, NUMBERS), _varied(rows, NAMES)
    luts = "estimated_luts" if rows[0]["synthesized_luts"] is None else "synthesized_luts"
    pairs = [(x, y) for x in numbers or names or ["seed"] for y in (score, luts)]
    for x, y in [*pairs, (luts, score)]:
        # A method without wavelets cannot be placed on the wavelet axis.
        placed = [row for row in rows if row[x] is not None]
        curves = list(_grouped(placed, [key for key in names if key != x]).items())
        for page, start in enumerate(range(0, len(curves), len(COLOURS)), 1):
            stem = f"{name} {y} by {x}{f' {page}' * (page > 1)}".lower()
            shown = {
                ", ".join(filter(None, key)) or "no wavelet": own
                for key, own in curves[start : start + len(COLOURS)]
            }
            yield _plot(stem.replace(" ", "-").replace("_", "-"), shown, x, y)


def _plot(stem: str, curves: dict[str, list[Json]], x: str, y: str) -> Plot:
    rows = [row for own in curves.values() for row in own]
    names = list(dict.fromkeys(row[x] for row in rows)) if x in (*NAMES, "seed") else []
    marks: list[Mark] = []
    for number, (own, colour) in enumerate(zip(curves.values(), COLOURS, strict=False)):
        if names:
            aside = 0.5 * ((number + 0.5) / len(curves) - 0.5)
            for (name,), seeds in _grouped(own, [x]).items():
                marks += _whisker(names.index(name) + aside, [row[y] for row in seeds], colour)
        elif x in NUMBERS:
            marks += _band(own, x, y, colour)
        else:
            marks.append(Dots([(row[x], row[y]) for row in own], colour, 6, 0.75))
    caption = SPREAD if names or x in NUMBERS else "A dot for each core."
    if x == "bits" and y == _score(rows):
        caption += " The dashed line is the float network."
    if "estimated_luts" in (x, y):
        caption += " `wavelut sweep --part PART` counts sites by synthesis."
    values = [row[y] for row in rows]
    axes = (
        Axis(LABELS[x], log=x.endswith("luts"), whole=True, names=list(map(str, names))),
        Axis(LABELS[y] + ", %" * (y == "accuracy"), log=max(values) > 10 * min(values)),
    )
    title = f"{LABELS[y][0].upper()}{LABELS[y][1:]} against {LABELS[x]}"
    legend = dict(zip(curves, COLOURS, strict=False)) if len(curves) > 1 else {}
    return Plot(stem, chart(title, *axes, marks, legend), caption)


def _whisker(x: float, values: list[float], colour: str) -> list[Mark]:
    return [
        Line([(x, min(values)), (x, max(values))], colour, 2, 0.4),
        Dots([(x, value) for value in values], colour, 5, 0.5),
        Dots([(x, median(values))], colour, 9, tip=f"{median(values):.4g}"),
    ]


def _band(rows: list[Json], x: str, y: str, colour: str) -> list[Mark]:
    values = {at: [row[y] for row in seeds] for (at,), seeds in sorted(_grouped(rows, [x]).items())}
    low, middle, high = ([(at, f(own)) for at, own in values.items()] for f in (min, median, max))
    marks: list[Mark] = [Area(low + high[::-1], colour, 0.15), Line(middle, colour, 1.8)]
    if x == "bits" and y == _score(rows):
        level = median(row[f"float_{y}"] for row in rows)
        marks.append(Line([(min(values), level), (max(values), level)], colour, dashed=True))
    return marks + [Dots([point], colour, 6, tip=f"{point[1]:.4g}") for point in middle]


def medians(rows: list[Json], scored_on: str) -> list[str]:
    done = [row for row in rows if row["status"] == "done"]
    if not done:
        return []
    score = _score(done)
    show = error if score == "rmse" else percent
    names = [key for key in NAMES if key == "method" or key in _varied(rows, NAMES)]
    keys = names + [key for key in NUMBERS if any(row[key] for row in done)]
    lines = [[*(LABELS[key] for key in keys), "seeds", LABELS[score], "least", "most", "float"]]
    sizes = [key for key in ("estimated_luts", "synthesized_luts") if any(row[key] for row in done)]
    lines[0] += [LABELS[key] for key in sizes]
    for key, seeds in _grouped(done, keys).items():
        values = [row[score] for row in seeds]
        in_float = median(row[f"float_{score}"] for row in seeds)
        line = [*(str(own or "") for own in key), str(len(seeds))]
        line += map(show, (median(values), min(values), max(values), in_float))
        for luts in ([row[own] for row in seeds] for own in sizes):
            line.append("" if None in luts else f"{median(luts):,.0f}")
        lines.append(line)
    return [f"Medians over the seeds, on {scored_on}", *table(lines, left=len(names))]
