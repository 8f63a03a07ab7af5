"""Chains of steps in a locked run folder, which commit what they have done as they go."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import msgspec

from wavelut.flow import parts, tools
from wavelut.model.dataset import Dataset
from wavelut.model.training import Training
from wavelut.sim.run.failure import CheckFailed

from . import records
from .folder import Folder
from .options import STEPS, Options
from .pipeline import steps
from .plan import Plan
from .records import FIXED, MODEL, REPORT, RESULTS, ROWS, RTL, Json
from .report import page
from .report.store import save, withdraw_junit
from .results import Status

Progress = Callable[[str], None]
# Every step ends by reading or writing these, so one that is not ours is refused before the work.
SUMMARIZED = (MODEL.name, FIXED.name, RTL.name, RESULTS.name, REPORT, page.PAGE)
UNFINISHED = "interrupted"


def check_room(folder: Folder, options: Options, wanted: Collection[str] = ()) -> None:
    """Refuse a folder in which a new model, and the `wanted` steps, would meet a user's file."""
    records.check_not_a_sweep(folder)
    rtl = records.rtl_files(options.name) if "generate" in wanted else []
    folder.check_free([ROWS, *SUMMARIZED, *rtl])


@contextmanager
def room_for_unfinished(folder: Folder, options: Options, say: Progress) -> Iterator[Folder]:
    """A folder for an interrupted training's model, which must not replace a finished run."""
    place = nullcontext(folder) if folder.is_new else Folder(folder.path / UNFINISHED).locked()
    with place as kept:
        check_room(kept, options)
        yield kept
        save(kept)
    say(f"The front so far is in {kept.path}: `wavelut quantize` goes on from it")


def make_core(folder: Folder, options: Options, wanted: Collection[str], say: Progress) -> None:
    """Quantize and generate, as far as `wanted`, after a model that is not yet committed."""
    # Earlier results give way only to a whole new core. In a new folder, each step is kept.
    keeps_each_step = folder.is_new
    for name, step in ("quantize", steps.quantize), ("generate", steps.generate):
        if name in wanted:
            if keeps_each_step:
                save(folder)
            step(folder, options, say)


def carry_out(folder: Folder, plan: Plan, say: Progress, *, board: str | None = None) -> bool:
    """Verify and build as the plan says, or build for a `board`. Tells whether all passed."""
    from .pipeline.chain import Chain

    folder.check_free(SUMMARIZED)
    if plan.verify:
        withdraw_junit(folder, say)
    tools.ensure(say)
    chain, target = Chain(folder, plan, say), None
    if board:
        from .pipeline.board import BoardTarget

        target = BoardTarget(folder, chain.options, plan, board)
    errors = chain.run(target)
    if errors and not chain.mismatch:
        save(folder)
        raise errors[0]
    for error in errors:
        say(f"wavelut: {error}")
    return chain.passed


def build_board(folder: Folder, name: str, say: Progress, *, program: bool) -> bool:
    """Tells whether every check passed. Only then is the board programmed."""
    from .pipeline import board

    passed = carry_out(folder, Plan(), say, board=name)
    if passed and program:
        save(folder)
        board.program(folder, name, say)
    return passed


def from_training(
    path: Path,
    data: Dataset,
    training: Training,
    options: Options,
    *,
    build: bool,
    method: str,
    seed: int,
    settings: Json,
    say: Progress = lambda message: None,
) -> Json:
    """What `wavelut run` does after training, with `build`, or else until `generate`.

    Returns the report, and raises CheckFailed if a check failed.
    """
    targets = tuple(map(parts.parse, options.parts))
    plan = Plan(parts=targets, named_parts=bool(targets), verify=True, build=True, lenient=True)
    with Folder(path).locked() as folder:
        check_room(folder, options, STEPS)
        how: Json = {"method": method, "seed": seed, "settings": settings}
        steps.save_model(folder, data, None, training, options, **how)
        make_core(folder, options, STEPS, say)
        report = save(folder)
        passed = True
        if build:
            passed = carry_out(folder, plan, say)
            report = save(folder)
    if not passed:
        failed = [stage.detail for stage in report.stages if stage.status == Status.FAILED]
        raise CheckFailed("; ".join([f"a check failed, see {path / page.PAGE}", *failed[:1]]))
    return msgspec.to_builtins(report)
