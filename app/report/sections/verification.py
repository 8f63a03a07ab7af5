"""What the test vectors covered, and the outcome of each stage."""

from wavelut.report.content import CoreReport, Report
from wavelut.report.summary import Lines, section
from wavelut.results import Status
from wavelut.text import table

_LANGUAGES = {"verilator": "Verilog", "icarus": "Verilog", "ghdl": "VHDL", "formal": "VHDL"}


@section(90, "Verification")
def coverage(report: CoreReport) -> Lines:
    if not (found := report.coverage):
        return

    def share(hit: str, goals: str) -> str:
        return f"{found[hit]:,} of {found[goals]:,}"

    resets = f"{found['resets']}, of which {found['resets_with_in_valid']} with in_valid high"
    rows = [
        ["table words read", share("words_read", "table_words")],
        ["  where an error of one step shows", share("words_exposed", "table_words")],
        ["saturations", share("saturations_hit", "saturations")],
        ["sums at their bounds", share("sum_ends_hit", "sum_ends")],
        ["gaps in in_valid", f"{found['gaps']:,}"],
        ["resets in mid-stream", resets],
    ]
    yield from ["Coverage (testbench/coverage.json lists what was missed)", *table(rows, left=2)]


@section(110, "Verification")
def stages(report: Report) -> Lines:
    rows = []
    for row in report.stages:
        subject = _LANGUAGES.get(row.simulator, "") if row.stage in ("rtl", "bus") else row.part
        status = "FAILED" if row.status == Status.FAILED else row.status.value
        detail = row.detail.replace("\n", "\n      ")
        rows.append([row.stage, subject, row.simulator, status, detail])
    yield from ["Stages", *table(rows, left=5)]
