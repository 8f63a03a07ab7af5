"""One function per command. Each takes the parsed arguments, and may return an exit status."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from wavelut import boundary, bounded, kinds, results, runs
from wavelut.flow import tools as flow_tools
from wavelut.folder import Folder
from wavelut.model.errors import WavelutError
from wavelut.model.methods.options import ALL_METHODS
from wavelut.model.train.progress import TrainingInterrupted
from wavelut.model.training import Training
from wavelut.options import DEFAULT_METHOD, IMPORTED, Options
from wavelut.options.bounding import SPLINES
from wavelut.options.reading import ReadingOptions
from wavelut.options.training import TrainingOptions
from wavelut.pipeline import steps
from wavelut.records import FIXED, MODEL, RTL, options_of
from wavelut.report import page, summary
from wavelut.report.gather import gather
from wavelut.report.store import verifying

from . import request

DONE, CHECK_FAILED = 0, 1


def say(message: str) -> None:
    sys.stderr.write(f"{message}\n")


def run(arguments: Namespace) -> int:
    wanted = request.wanted_steps(arguments)
    request.check_board(arguments)
    options = request.new_options(arguments)
    if arguments.board:
        from wavelut.pipeline import board

        options = board.suited(options, arguments.board)
    build = "build" in wanted and not arguments.board
    how = {"build": build, "must_build": build and arguments.until == "build"}
    plan = request.plan(arguments, options.parts, verify=True, lenient=True, **how)
    watched = verifying if "verify" in wanted else nullcontext
    with Folder(arguments.folder).locked() as folder, watched(folder):
        _train(folder, arguments, options, wanted)
        runs.make_core(folder, options, wanted, say)
        if "verify" not in wanted:
            return _finish(folder, _is_accurate(folder))
        runs.save(folder)
        passed = runs.carry_out(folder, plan, say) and _is_accurate(folder)
        if passed and arguments.board:
            runs.save(folder)
            passed = runs.build_board(folder, arguments.board, say, program=arguments.program)
        return _finish(folder, passed)


def train(arguments: Namespace) -> int:
    options = request.new_options(arguments)
    with Folder(arguments.folder).locked() as folder:
        _train(folder, arguments, options, ["train"])
        return _finish(folder, with_front=True)


def import_(arguments: Namespace) -> int:
    from wavelut.pipeline import importing
    from wavelut.pipeline.reading import TrainingTables

    options = request.new_options(arguments)
    with Folder(arguments.folder).locked() as folder:
        model = importing.load(arguments.model)
        runs.check_room(folder, options)
        task = arguments.task or ("classification" if model.classifies else None)
        # Here `--inputs` gives the network's order, and does not select what is read.
        settled: dict = {"task": task, "inputs": None, "categories": ()}
        reading = ReadingOptions(**request.given(arguments, ReadingOptions) | settled)
        complete = partial(importing.with_all_classes, model, given=arguments.classes)
        tables = TrainingTables(arguments.data, arguments.target, reading, say, complete)
        order = {"inputs": arguments.inputs, "classes": arguments.classes}
        made = importing.import_perceptron(
            model, tables.data, note=tables.note, progress=say, **order
        )
        # A network that learned from made-up rows is still scored on real ones.
        test = tables.test or (None if made.is_exact else tables.data)
        how: dict = {"method": IMPORTED if made.is_exact else DEFAULT_METHOD, "notes": tables.notes}
        steps.save_model(folder, made.data, test, made, options, on_given=not tables.test, **how)
        return _finish(folder)


def quantize(arguments: Namespace) -> int:
    with Folder.existing(arguments.folder).locked() as folder:
        options = request.options(arguments, options_of(MODEL.load(folder)))
        folder.check_free(runs.SUMMARIZED)
        steps.quantize(folder, options, say)
        return _finish(folder, _is_accurate(folder))


def generate(arguments: Namespace) -> int:
    with Folder.existing(arguments.folder).locked() as folder:
        steps.generate(folder, request.options(arguments, options_of(FIXED.load(folder))), say)
        return _finish(folder, _is_accurate(folder))


def verify(arguments: Namespace) -> int:
    with Folder.existing(arguments.folder).locked() as folder, verifying(folder):
        built = results.load(folder).of("core")
        names = arguments.parts or [*options_of(RTL.load(folder)).parts, *built]
        plan = request.plan(arguments, names, verify=True)
        return _finish(folder, runs.carry_out(folder, plan, say))


def build(arguments: Namespace) -> int:
    request.check_board(arguments)
    with Folder.existing(arguments.folder).locked() as folder:
        if arguments.board:
            passed = runs.build_board(folder, arguments.board, say, program=arguments.program)
            return _finish(folder, passed)
        names = arguments.parts or options_of(RTL.load(folder)).parts
        if not names:
            raise WavelutError("build needs a --part, such as lfe5u-25f or ice40hx8k, or a --board")
        plan = request.plan(arguments, names, build=True, must_build=True)
        return _finish(folder, runs.carry_out(folder, plan, say))


def predict(arguments: Namespace) -> None:
    from wavelut.pipeline.predictions import predict

    folder = Folder.existing(arguments.folder)
    how = {"in_float": arguments.float, "free_run": arguments.free_run, "note": say}
    how["reading"] = ReadingOptions(**request.given(arguments, ReadingOptions))
    if not arguments.port:
        return predict(folder, arguments.data, sys.stdout, **how)
    if arguments.float or arguments.free_run:
        raise WavelutError("--port runs the core on measured rows, without --float or --free-run")
    from wavelut.pipeline.board import connect

    with connect(folder, arguments.port, say) as run_on_board:
        predict(folder, arguments.data, sys.stdout, run=run_on_board, **how)


def export(arguments: Namespace) -> None:
    from wavelut.pipeline.exports import export_text

    sys.stdout.write(export_text(Folder.existing(arguments.folder), arguments.form, say))


def image(arguments: Namespace) -> None:
    from wavelut.pipeline import images

    folder, source = map(Folder.existing, (arguments.folder, arguments.source))
    sys.stdout.write(images.image(folder, source, as_c=arguments.c, note=say))


def readback(arguments: Namespace) -> int:
    from wavelut.pipeline import images

    loaded = Folder.existing(arguments.loaded)
    with Folder(arguments.folder).locked() as folder:
        runs.check_room(folder, Options())
        images.read_back(loaded, arguments.image, folder)
        return _finish(folder)


def report(arguments: Namespace) -> int:
    folder = Folder.existing(arguments.folder)
    found = gather(folder)
    try:
        with folder.locked():
            _finish(folder, with_front=True, plots=arguments.plots or ())
    except WavelutError as error:
        if arguments.plots:
            raise
        # A folder that is busy or read-only can still be looked at.
        print(summary.render(found, folder.path, with_front=True))
        say(f"{page.PAGE} is not brought up to date: {error}")
    if arguments.budgets:
        from wavelut.report.budgets import budget_lines

        print(*budget_lines(folder, found), sep="\n")
    return DONE


def sweep(arguments: Namespace) -> int:
    from . import sweep_command

    return DONE if sweep_command.run(arguments, say) else CHECK_FAILED


def tools(arguments: Namespace) -> None:
    from wavelut.flow import toolchain

    if arguments.action == "install":
        say(f"The tools are in {toolchain.install(say)}")
    elif arguments.action == "path":
        print(flow_tools.folder())
    else:
        for tool in flow_tools.listing():
            print(f"{tool.name:20}{tool.problem or f'{tool.version:20}{tool.location}'}")


def _train(folder: Folder, arguments: Namespace, options: Options, wanted: Sequence[str]) -> None:
    """Train, once nothing is known to stand in the way of the `wanted` steps."""
    from wavelut.pipeline import cores, methods
    from wavelut.pipeline.reading import class_weights

    runs.check_room(folder, options, wanted)
    chosen = TrainingOptions(**request.given(arguments, TrainingOptions))
    method = chosen.method or kinds.find(options.core).default_method
    settings = methods.settings(method, **request.given(arguments, *ALL_METHODS.values()))
    settings = cores.suited(settings, options)
    tables = request.tables(arguments, say, **boundary.reading(options, arguments.inputs))
    data = boundary.restricted(tables.data, options)
    test = tables.test and boundary.restricted(tables.test, options)
    boundary.checked_words(options, data)
    weights = class_weights(chosen.class_weight, data)
    if "verify" in wanted:
        flow_tools.ensure(say)
    say(f"Training on {len(data):,} rows of {len(data.inputs)} inputs")
    how: dict = {"method": method, "seed": chosen.seed}
    is_open = not (chosen.method or request.given(arguments, *ALL_METHODS.values()))

    def store(folder: Folder, training: Training, *notes: str) -> None:
        described: dict = how | {"settings": settings, "notes": [*tables.notes, *notes]}
        steps.save_model(folder, data, test, training, options, **described)

    if is_open and (training := bounded.train(data, options)):
        how["method"], settings = SPLINES, {}
        return store(folder, training)
    try:
        store(folder, methods.train(data, class_weights=weights, progress=say, **how, **settings))
    except TrainingInterrupted as interrupt:
        note = "training was interrupted, so these are the networks found until then"
        with runs.room_for_unfinished(folder, options, say) as kept:
            store(kept, interrupt.training, note)
        raise


def _is_accurate(folder: Folder) -> bool:
    return all(row.status != results.Status.FAILED for row in results.accuracy(folder))


def _finish(
    folder: Folder, passed: bool = True, *, with_front: bool = False, plots: Sequence[str] = ()
) -> int:
    print(summary.render(runs.save(folder, plots), folder.path, with_front=with_front))
    print(f"\nReport: {folder.path / page.PAGE}")
    return DONE if passed else CHECK_FAILED
