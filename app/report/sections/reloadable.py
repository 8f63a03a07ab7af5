"""The design of a programmable or learning core."""

from wavelut.report.content import CoreReport, QuantizedReport
from wavelut.report.summary import Lines, section
from wavelut.text import table


@section(60, "Hardware")
def design(report: QuantizedReport) -> Lines:
    if not (core := report.reloadable):
        return
    rows = [
        ["wavelets", f"{core.wavelets:,} {core.wavelet}, in {core.registers:,} registers"],
        ["folding", f"by {core.fold}, onto {core.multipliers:,} multipliers"],
    ]
    if core.learns is not None:
        learns = ", ".join(core.learns) + ("; centres by turning points" if core.turning else "")
        rows.append(["learns", f"{learns} (the scores above are of its start)"])
        rows.append(["rule", f"beta {core.beta:.4g}, update delay {core.update_delay}"])
    if report.data.classes:
        rows.append(["outputs", "a score for each class"])
    if isinstance(report, CoreReport) and core.interval:
        pace = "each clock" if core.interval == 1 else f"every {core.interval:.4g} clocks"
        rows.append(["latency", f"{report.latency} cycles, a sample {pace}"])
        for name, mhz in report.clocks.items():
            rows.append([name, f"{mhz / core.interval:.3g} million samples a second, at Fmax"])
    yield from [f"{core.kind.capitalize()} core", *table(rows, left=2)]
