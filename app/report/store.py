"""Writes the report's views into the run folder."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec

from wavelut.folder import Folder, encode
from wavelut.model.errors import WavelutError
from wavelut.records import REPORT, RESULTS

from . import page
from .content import Report
from .gather import gather
from .junit import JUNIT, junit, unfinished

_UNFINISHED = "the verification did not end"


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


def withdraw_junit(folder: Folder, say: Callable[[str], None]) -> None:
    """Before checks begin: if they are killed, a CI server must not find the last run's pass."""
    if folder.is_foreign(JUNIT):
        say(f"{folder.path / JUNIT} is yours, so it is not brought up to date")
    else:
        _mark_unfinished(folder, _UNFINISHED)


@contextmanager
def verifying(folder: Folder) -> Iterator[None]:
    """Around a command that verifies: if it stops early, junit.xml has an error that says why."""
    _mark_unfinished(folder, _UNFINISHED)
    try:
        yield
    except BaseException as error:
        # The command's pending changes are given up, and its own error is the one to show.
        with suppress(OSError, WavelutError):
            on_disk = Folder(folder.path)
            stored = on_disk.read(JUNIT)
            # A file that already has the failures of this run tells more.
            if stored == unfinished(_UNFINISHED) or not re.search(b"<(error|failure) ", stored):
                _mark_unfinished(on_disk, f"{_UNFINISHED}: {str(error) or 'interrupted'}")
        raise


def _mark_unfinished(folder: Folder, reason: str) -> None:
    if folder.is_intact(JUNIT):
        folder.put(JUNIT, unfinished(reason))
        folder.commit()
