"""The network, the options of its core, and the other networks on the front."""

from collections import Counter
from collections.abc import Iterator

from wavelut.options import DEFAULT_METHOD, IMPORTED
from wavelut.options.bounding import SPLINES
from wavelut.report.content import CoreReport, QuantizedReport, Report
from wavelut.report.summary import Lines, section
from wavelut.text import error, names, percent, plain, table

# Longer lists are cut short. report.json has them whole.
MOST_NAMES, MOST_SIGNALS = 40, 64


@section(30, "Network")
def core(report: Report) -> Lines:
    *_, net = report.networks.values()
    inputs = report.inputs_read if isinstance(report, QuantizedReport) else None
    inputs = net.inputs if inputs is None else inputs
    listed = names(inputs) if len(inputs) <= MOST_NAMES else f"{names(inputs[:8])}, …"
    rows = [
        ["inputs used", f"{len(inputs)} of {len(report.data.inputs)}: {listed}"],
        ["network", f"neurons {net.neurons}, synapses {net.synapses}, depth {net.depth}"],
    ]
    if isinstance(report, QuantizedReport):
        yield from [f"Core {report.options.name}", *table([*rows, *_quantized(report)], left=2)]
    else:
        yield from ["Best float network", *table(rows, left=2)]


def _quantized(report: QuantizedReport) -> Iterator[list[str]]:
    tolerance = report.options.tolerance
    verdict = "within" if report.rise <= tolerance else "which EXCEEDS"
    change = f"{report.rise:+.2%}, {verdict} the tolerance of {100 * tolerance:g}%"
    if report.floored:
        floor = "a log-loss of 0.001" if report.data.classes else "0.1% of the target's spread"
        change = f"{report.rise:+.2%}, accepted under the floor of {floor}"
    judged = "validation error" if report.method != IMPORTED else "error on the given rows"
    if report.options.max_error is None and report.method != SPLINES:
        yield ["rounding", f"changes the {judged} by {change}"]
    if not report.reloadable:
        yield from _tables_core(report)
    if isinstance(report, CoreReport) and report.edited:
        yield ["edited", f"{names(report.edited)}: the figures above are of the generated core"]


def _tables_core(report: QuantizedReport) -> Iterator[list[str]]:
    options = report.options
    outputs = f", class {options.class_output}" if report.data.classes else ""
    yield ["ports", options.ports + outputs]
    for key in "input_formats", "output_formats", "flags":
        if values := getattr(options, key):
            yield [key.replace("_", " "), "; ".join(map(plain, values))]
    if options.bits:
        lengths = ", then ".join(map(str, (*options.layer_bits, options.bits)))
        yield ["words", f"{lengths} bits, rounding mode {options.rounding}"]
    if budget := report.budget or options.max_luts:
        where = " and ".join(options.parts) or "UltraScale+"
        size = f"{report.measured_luts:,} of {budget:,} LUT sites"
        why = "" if budget == options.max_luts else ", on which no larger core has room"
        yield ["budget", f"{size}, by synthesis for {where}{why}"]
    if isinstance(report, CoreReport):
        clock = f", pipelined for {options.clock_mhz:g} MHz" if options.clock_mhz else ""
        fold = options.fold or 1
        rate = f"a sample every {fold} clocks" if fold > 1 else "one sample per clock"
        yield ["latency", f"{report.latency} cycles, {rate}{clock}"]


@section(95, "Network", folded=True)
def bits(report: QuantizedReport) -> Lines:
    if not (found := report.precision):
        return
    rows = [["signal", "", "word", "scale", "offset", "SQNR, dB"]]
    signals = found.signals
    if len(signals) > MOST_SIGNALS:
        signals = [own for own in signals if own.kind == "output"]
        words = Counter((own.kind, own.format) for own in found.signals if own.kind != "output")
        rows += [
            [f"{count:,} signal{'s' * (count > 1)}", *word, "", "", ""]
            for word, count in words.most_common()
        ]
    for own in signals:
        sqnr = "" if own.sqnr_db is None else f"{own.sqnr_db:.1f}"
        rows.append(
            [plain(own.name), own.kind, own.format, f"{own.scale:.4g}", f"{own.offset:.4g}", sqnr]
        )
    yield from ["Where the bits go", *table(rows, left=3)]
    yield (
        f"  Fixed point changes the {'log-loss' if report.data.classes else 'RMSE'} by "
        f"{found.gap:+.3g}: from {found.low:+.3g} to {found.high:+.3g}, with 95% confidence."
    )


@section(100, "Search", folded=True)
def front(report: Report) -> Lines:
    if report.method != DEFAULT_METHOD:
        return
    scores = ["log-loss", "accuracy"] if report.data.classes else ["RMSE"]
    rows = [["synapses", *scores, "inputs", "neurons", "depth"]]
    for point in report.front:
        row = [f"{point.synapses:,}", error(point.validation_loss)]
        row += [percent(point.validation_accuracy)] if report.data.classes else []
        rows.append([*row, *map(str, (len(point.inputs), point.neurons, point.depth))])
    how = "out of fold" if report.scored.folds > 1 else "on validation rows"
    yield f"Front of float networks, scored {how}"
    yield from table(rows, left=0)
    yield "  `wavelut report DIR --budgets` lists what each budget of LUT sites buys."
