"""The largest error of a regression and where it lies, and the bound that the core keeps."""

from wavelut.model.curves.errors import LargestError
from wavelut.report.content import QuantizedReport, Report
from wavelut.report.summary import Lines, section
from wavelut.text import plain, table


@section(15, "Accuracy")
def largest_error(report: Report) -> Lines:
    is_core, options = isinstance(report, QuantizedReport), report.options
    rows = [
        [plain(own.target), f"{own.error:+.4g}", _row(on, own.row), _place(own, report)]
        for on, found in report.largest_errors.items()
        for own in found
    ]
    if rows:
        yield f"Largest error, {'fixed point' if is_core else 'float'} minus actual"
        yield from table(rows, left=4)
    if is_core and options.max_error is not None:
        yield f"  Every training row is within {options.max_error:g}."
    if is_core and options.monotonic:
        yield "  Monotonic in each input: every synapse was checked on all its codes."


def _row(on: str, number: int) -> str:
    """Validation rows are numbered as in the training table."""
    return (
        f"in row {number:,}, a validation row" if on == "validation" else f"in {on} row {number:,}"
    )


def _place(error: LargestError, report: Report) -> str:
    values = [f"{plain(name)} = {value:.6g}" for name, value in error.at.items()]
    return ", ".join(values + ["..."] * (len(values) < len(report.data.inputs)))
