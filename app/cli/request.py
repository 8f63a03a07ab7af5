"""From parsed arguments to Options and a Plan. Contradictions are refused before any work."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from wavelut.flow import parts
from wavelut.hw.names import check_name, identifier
from wavelut.model.errors import WavelutError
from wavelut.model.options import Declared
from wavelut.options import STEPS, Options
from wavelut.options.reading import ReadingOptions
from wavelut.plan import Plan

from .arguments import OPTIONS

if TYPE_CHECKING:
    from wavelut.pipeline.reading import TrainingTables


def given(arguments: Namespace, *kinds: type[Declared]) -> dict[str, Any]:
    """The options of these classes that the user gave, by name. `--bus none` gives None."""
    values = {name: getattr(arguments, name, None) for kind in kinds for name in kind.declared()}
    return {name: None if own == () else own for name, own in values.items() if own is not None}


def _distinct(values: dict[str, Any]) -> dict[str, Any]:
    """The same, with each list's repeats dropped."""
    return values | {n: tuple(dict.fromkeys(v)) for n, v in values.items() if isinstance(v, list)}


def _parts(names: Iterable[str]) -> tuple[parts.Part, ...]:
    return tuple(dict.fromkeys(map(parts.parse, names)))


def wanted_steps(arguments: Namespace) -> tuple[str, ...]:
    wanted = STEPS[: STEPS.index(arguments.until or "build") + 1]
    for own in (OPTIONS[name] for name in given(arguments, Plan)):
        if own.step not in wanted:
            raise WavelutError(f"{own.flag} is for {own.step}, and --until stops at {wanted[-1]}")
    return wanted


def new_options(arguments: Namespace) -> Options:
    """The options of a new run, whose core is named after its table."""
    stem = identifier(arguments.data.name.partition(".")[0])[:40].lstrip("0123456789_").rstrip("_")
    return options(arguments, Options(name=f"{stem}_core") if stem else Options())


def options(arguments: Namespace, inherited: Options) -> Options:
    """The inherited options, with those that this command was given in their place."""
    chosen = inherited.overridden(**_distinct(given(arguments, Options)))
    check_name(chosen.name)
    return replace(chosen, parts=tuple(part.name for part in _parts(chosen.parts)))


def tables(arguments: Namespace, say: Callable[[str], None], **settled: Any) -> "TrainingTables":
    """Read the tables by the user's options, and by what the command has `settled`."""
    from wavelut.pipeline.reading import TrainingTables

    if getattr(arguments, "max_error", None) is not None:
        settled["keep_wild"] = True
    how = ReadingOptions(**given(arguments, ReadingOptions) | settled)
    return TrainingTables(arguments.data, arguments.target, how, say)


def plan(arguments: Namespace, part_names: Iterable[str], **settled: Any) -> Plan:
    """A checked Plan from the user's options, and from what the command has `settled`."""
    settled |= {"parts": _parts(part_names), "named_parts": bool(arguments.parts)}
    seed = getattr(arguments, "seed", None) or Plan.seed
    made = Plan(seed=seed, **_distinct(given(arguments, Plan)) | settled)
    made.check()
    return made


def check_board(arguments: Namespace) -> None:
    if not arguments.board:
        if arguments.program:
            raise WavelutError("--program loads a board's bitstream: give --board")
        return
    if arguments.parts or arguments.pins:
        extra = "--part" if arguments.parts else "--pins"
        raise WavelutError(f"--board sets the part and the pins: leave out {extra}")
    from wavelut.pipeline import board

    board.check_request(arguments.board, arguments.program)
