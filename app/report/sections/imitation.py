"""How well a smaller network follows the imported one."""

from wavelut.report.content import QuantizedReport
from wavelut.report.summary import Lines, section


@section(25, "Accuracy")
def imitation(report: QuantizedReport) -> Lines:
    if report.imitation:
        yield "The imported network does not fit the budget, so a smaller one learned its answers."
        yield f"  On the {report.scored.on} rows the core {report.imitation}."
