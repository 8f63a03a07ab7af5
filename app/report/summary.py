"""The summary: the report as sections of text, for the terminal and for the page.

To add a section, write a function with `@section` in any module of `sections/`.
"""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, Literal, NamedTuple, get_type_hints

from msgspec.structs import replace

from wavelut.results import BITSTREAM, Stage, Status

from . import sections
from .content import Report

Chapter = Literal["Opening", "Accuracy", "Network", "Search", "Hardware", "Verification"]
Lines = Iterator[str]
Writer = Callable[[Any], Lines]


class SectionPlace(NamedTuple):
    """`place` orders the sections, and `chapter` is where the page shows this one.

    One that is `folded` starts closed on the page, and only `wavelut report` prints it.
    """

    place: int
    chapter: Chapter
    folded: bool


_WRITERS: dict[Writer, SectionPlace] = {}


def section(place: int, chapter: Chapter, *, folded: bool = False) -> Callable[[Writer], None]:
    """Register a function that yields a title and then lines, or nothing if it does not apply.

    It is called only with the type of report that its parameter `report` is annotated with.
    """
    return lambda writer: _WRITERS.update({writer: SectionPlace(place, chapter, folded)})


def written(report: Report, folder: Path) -> Iterator[tuple[SectionPlace, list[str]]]:
    """Each section that applies, with its lines. Files are named as lying in `folder`."""
    for module in iter_modules(sections.__path__, f"{sections.__name__}."):
        import_module(module.name)
    report = replace(report, stages=[_with_paths(stage, folder) for stage in report.stages])
    for writer, own in sorted(_WRITERS.items(), key=lambda item: item[1]):
        if isinstance(report, get_type_hints(writer)["report"]) and (lines := [*writer(report)]):
            yield own, lines


def render(report: Report, folder: Path, *, with_front: bool) -> str:
    shown = (lines for own, lines in written(report, folder) if with_front or not own.folded)
    return "\n\n".join(map("\n".join, shown))


def _with_paths(row: Stage, folder: Path) -> Stage:
    if (row.stage, row.status) == (BITSTREAM, Status.PASSED):
        return replace(row, detail=f"{folder}/{row.detail}")
    if row.waveform:
        return replace(row, detail=f"{row.detail}; waveform: {folder / row.waveform}")
    return row
