"""One function per command. Each takes the parsed arguments and returns the exit status."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from wavelut.flow import parts
from wavelut.flow import tools as flow_tools
from wavelut.hw.names import check_name, identifier
from wavelut.model.errors import WavelutError

from . import cores, records, steps, summary
from .folder import Folder, encode
from .options import IMPORTED, STEPS, Options
from .plan import Plan
from .records import FIXED, MODEL, REPORT, RESULTS, ROWS, RTL, options_of
from .report import gather

DONE, CHECK_FAILED = 0, 1
# Every step ends by reading or writing these, so one that is not ours is refused before the work.
_SUMMARIZED = (MODEL.name, FIXED.name, RTL.name, RESULTS.name, REPORT)
# Options of `run` that only a late step reads, by their names in the parsed arguments.
_LATE_OPTIONS = {
    "stages": ("--stage", "verify"),
    "simulators": ("--sim", "verify"),
    "vectors": ("--vectors", "verify"),
    "pins": ("--pins", "build"),
}


def say(message: str) -> None:
    sys.stderr.write(f"{message}\n")


def run(arguments: Namespace) -> int:
    wanted = STEPS[: STEPS.index(arguments.until or "build") + 1]
    for key, (flag, reader) in _LATE_OPTIONS.items():
        if getattr(arguments, key) is not None and reader not in wanted:
            raise WavelutError(
                f"{flag} is for {reader}, which --until {arguments.until} leaves out"
            )
    options = _options(arguments, Options(name=_default_name(arguments.data)))
    plan = _plan(arguments, options.parts, verify=True, build="build" in wanted)
    plan = replace(plan, must_build=arguments.until == "build")
    plan.check(named_parts=bool(options.parts))
    with Folder(arguments.folder).locked() as folder:
        if "generate" in wanted:
            folder.check_free(records.rtl_files(options.name))
        # Earlier results give way only to a whole new core. In a new folder, each step is kept.
        keeps_each_step = not folder.names()
        _train(folder, arguments, options, needs_tools="verify" in wanted)
        for name, step in ("quantize", steps.quantize), ("generate", steps.generate):
            if name in wanted:
                if keeps_each_step:
                    _save(folder)
                step(folder, options, say)
        if "verify" not in wanted:
            return _finish(folder)
        _save(folder)
        return _carry_out(folder, plan)


def train(arguments: Namespace) -> int:
    options = _options(arguments, Options(name=_default_name(arguments.data)))
    with Folder(arguments.folder).locked() as folder:
        _train(folder, arguments, options, needs_tools=False)
        return _finish(folder, with_front=True)


def import_(arguments: Namespace) -> int:
    from .methods import import_perceptron, load_perceptron

    options = _options(arguments, Options(name=_default_name(arguments.data)))
    with Folder(arguments.folder).locked() as folder:
        perceptron = load_perceptron(arguments.model)
        task = arguments.task or ("classification" if perceptron.classifies else None)
        tables = _read(folder, arguments, task=task)
        training = import_perceptron(
            perceptron,
            tables.data,
            inputs=arguments.inputs,
            classes=arguments.classes,
            note=tables.note,
        )
        steps.save_model(folder, tables, training, options, method=IMPORTED)
        return _finish(folder)


def quantize(arguments: Namespace) -> int:
    with Folder.existing(arguments.folder).locked() as folder:
        options = _options(arguments, options_of(MODEL.load(folder)))
        folder.check_free(_SUMMARIZED)
        steps.quantize(folder, options, say)
        return _finish(folder)


def generate(arguments: Namespace) -> int:
    with Folder.existing(arguments.folder).locked() as folder:
        steps.generate(folder, _options(arguments, options_of(FIXED.load(folder))), say)
        return _finish(folder)


def verify(arguments: Namespace) -> int:
    with Folder.existing(arguments.folder).locked() as folder:
        built = (RESULTS.current(folder) or {}).get("parts", ())
        names = arguments.parts or [*options_of(RTL.load(folder)).parts, *built]
        plan = _plan(arguments, names, verify=True, build=False)
        plan.check(named_parts=bool(arguments.parts))
        return _carry_out(folder, plan)


def build(arguments: Namespace) -> int:
    with Folder.existing(arguments.folder).locked() as folder:
        inherited = options_of(RTL.load(folder)).parts
        if not (arguments.parts or inherited):
            raise WavelutError("build needs a --part, such as lfe5u-25f or ice40hx8k")
        plan = _plan(arguments, arguments.parts or inherited, verify=False, build=True)
        plan = replace(plan, must_build=True)
        plan.check(named_parts=bool(arguments.parts))
        return _carry_out(folder, plan)


def predict(arguments: Namespace) -> int:
    from .predictions import predict

    folder = Folder.existing(arguments.folder)
    predict(folder, arguments.data, sys.stdout, in_float=arguments.float, note=say)
    return DONE


def report(arguments: Namespace) -> int:
    folder = Folder.existing(arguments.folder)
    print(summary.render(gather(folder), folder.path, with_front=True))
    return DONE


def tools(arguments: Namespace) -> int:
    from wavelut.flow import toolchain

    if arguments.action == "install":
        say(f"The tools are in {toolchain.install(say)}")
    elif arguments.action == "path":
        print(flow_tools.folder())
    else:
        for tool in flow_tools.listing():
            print(f"{tool.name:15}{tool.problem or f'{tool.version:20}{tool.location}'}")
    return DONE


def _default_name(table: Path) -> str:
    stem = identifier(table.name.partition(".")[0])[:40].lstrip("0123456789_").rstrip("_")
    return f"{stem}_core" if stem else Options().name


def _options(arguments: Namespace, inherited: Options) -> Options:
    """The inherited options, with those that this command was given in their place."""
    given = {field.name: getattr(arguments, field.name, None) for field in fields(Options)}
    options = replace(inherited, **{k: value for k, value in given.items() if value is not None})
    check_name(options.name)
    return replace(options, parts=tuple(part.name for part in _parts(options.parts)))


def _parts(names: Iterable[str]) -> tuple[parts.Part, ...]:
    return tuple(dict.fromkeys(map(parts.parse, names)))


def _plan(arguments: Namespace, part_names: Iterable[str], *, verify: bool, build: bool) -> Plan:
    given = vars(arguments)
    return Plan(
        parts=_parts(part_names),
        verify=verify,
        build=build,
        stages=tuple(given.get("stages") or ()),
        simulators=tuple(dict.fromkeys(given.get("simulators") or ())),
        vectors=given.get("vectors"),
        pins=given.get("pins"),
    )


def _read(folder: Folder, arguments: Namespace, **how: Any) -> steps.Tables:
    folder.check_free([ROWS, *_SUMMARIZED])
    return steps.Tables(arguments.data, arguments.target, arguments.test, say, **how)


def _train(folder: Folder, arguments: Namespace, options: Options, *, needs_tools: bool) -> None:
    from . import methods

    given = {name: getattr(arguments, name) for name in arguments.method_options}
    method, seed = arguments.method, arguments.seed
    settings = methods.settings(method, **{k: v for k, v in given.items() if v is not None})
    lags = dict(arguments.lags or ())
    series = {"lags": lags.pop("", None), "column_lags": lags, "horizon": arguments.horizon}
    tables = _read(folder, arguments, task=arguments.task, **series)
    data = tables.data
    cores.check_ports(options, data)
    weights = steps.class_weights(arguments.class_weight, data)
    if needs_tools:
        flow_tools.ensure(say)
    say(f"Training on {len(data):,} rows of {len(data.inputs)} inputs")
    training = methods.train(
        data, method, seed=seed, class_weights=weights, progress=say, **settings
    )
    steps.save_model(folder, tables, training, options, method=method, seed=seed, settings=settings)


def _carry_out(folder: Folder, plan: Plan) -> int:
    from .jobs import Jobs

    folder.check_free(_SUMMARIZED)
    flow_tools.ensure(say)
    jobs = Jobs(folder, plan, say)
    errors = jobs.run()
    if errors and not jobs.mismatch:
        _save(folder)
        raise errors[0]
    for error in errors:
        say(f"wavelut: {error}")
    _finish(folder)
    return CHECK_FAILED if jobs.mismatch or jobs.missed_clock else DONE


def _save(folder: Folder) -> records.Json:
    report = gather(folder)
    folder.put(REPORT, encode(report))
    folder.commit()
    return report


def _finish(folder: Folder, *, with_front: bool = False) -> int:
    print(summary.render(_save(folder), folder.path, with_front=with_front))
    return DONE
