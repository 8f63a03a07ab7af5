"""Writes the report's views into the run folder."""

from collections.abc import Sequence

import msgspec

from wavelut.folder import Folder, encode
from wavelut.records import REPORT, RESULTS

from . import page
from .content import Report
from .gather import gather
from .junit import JUNIT, junit


def save(folder: Folder, plots: Sequence[str] = ()) -> Report:
    """Commit the folder with its report, and return that. `plots` are formats to save plots in."""
    report = gather(folder)
    if folder.has(RESULTS.name) and not folder.is_foreign(JUNIT):
        folder.put(JUNIT, junit(report))
    # If drawing is interrupted, the step's work is still committed, without an outdated page.
    folder.remove(page.PAGE)
    try:
        report.figures = page.save(folder, report, plots=plots)
    finally:
        folder.put(REPORT, encode(msgspec.to_builtins(report)))
        folder.commit()
    return report
