"""checks.json: what `verify` and `build` found out about the files in rtl/."""

from enum import StrEnum

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wavelut.flow.netlist import Cost

from .folder import Folder
from .migration import results_of_format_1
from .options import SIMULATORS
from .records import FIXED, RESULTS, RTL, Json

BITSTREAM = "bitstream"
_UNVERIFIED = "run `wavelut verify`"


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_RUN = "not run"


class Stage(Struct, frozen=True):
    """One row of a summary's stages. `required` means that the last command had to run it."""

    stage: str
    part: str
    simulator: str
    status: Status
    detail: str
    samples: int = 0
    waveform: str | None = None
    seed: int = 0
    seconds: float = 0
    latency: int | None = None
    required: bool = False

    @property
    def key(self) -> str:
        return f"{self.stage} {self.simulator}".strip()

    @property
    def title(self) -> str:
        subject = ".".join(filter(None, (self.stage, self.part)))
        return f"{subject} ({self.simulator})" if self.simulator else subject


class Implementation(Struct, tag_field="subject"):
    """One design on one part. Each kind of Target has a subclass, which gives its rows.

    `name` is that of the board, or else of the part. `withheld` says that a failed check kept the
    bitstream from being written, and `outcome` tells any other reason that is particular to this
    design. `handover` lists the files for a vendor's placer. `synthesis` has the hash of all
    that the synthesized netlist was made from, and that netlist's own.
    """

    name: str
    part: str
    cost: Cost
    clock_mhz: float | None = None
    checks: dict[str, Stage] = {}
    placement: Json | None = None
    handover: list[str] = []
    bitstream: str | None = None
    withheld: bool = False
    outcome: Stage | None = None
    synthesis: tuple[str, str] = ("", "")

    def stages(self) -> list[Stage]:
        """Its checks, and what came of placing it."""
        order = {"placed": 1, "decoded": 2, "timing": 2}
        rows = sorted(self._checks(), key=lambda row: (order.get(row.stage, 0), row.simulator))
        return rows + self._conclusion()

    def _checks(self) -> list[Stage]:
        return list(self.checks.values())

    def _conclusion(self) -> list[Stage]:
        return [self.outcome or Stage(BITSTREAM, self.name, "", *self._bitstream())]

    def _build_command(self) -> str:
        return "wavelut build"

    def _bitstream(self) -> tuple[Status, str]:
        placement = self.placement or {}
        if not placement.get("met", True):
            return Status.FAILED, f"none was written, since {self._timing(placement)[1]}"
        if self.withheld:
            return Status.NOT_RUN, "a check failed"
        if not self.bitstream:
            if "placed" in self.checks:
                return Status.NOT_RUN, "it needs placement"
            return Status.NOT_RUN, f"run `{self._build_command()}`"
        detail = self.bitstream
        if not placement["pinned"]:
            detail += " has arbitrary pins: do not load it, use --pins"
        if placement.get("seed", 1) != 1:
            detail += f"; the placer met the clock with seed {placement['seed']}"
        if placement.get("untimed"):
            detail += f"; timing is not established: {placement['untimed']}"
        return Status.PASSED, detail

    @staticmethod
    def _timing(placement: Json) -> tuple[Status, str]:
        if placement["met"] and placement["untimed"]:
            return Status.NOT_RUN, f"not established: {placement['untimed']}"
        status, verb = (Status.PASSED, "meets") if placement["met"] else (Status.FAILED, "misses")
        fmax, clock = placement["fmax_mhz"], placement["clock_mhz"]
        return status, f"{fmax:g} MHz {verb} the clock of {clock:g} MHz"


class CoreImplementation(Implementation, tag="core"):
    """The bare core, which also lists the stages that it lacks."""

    def _checks(self) -> list[Stage]:
        lacking = {"synth", "placed"} - {row.stage for row in self.checks.values()}
        return super()._checks() + [_not_run(stage, _UNVERIFIED, self.name) for stage in lacking]


class BusImplementation(Implementation, tag="bus"):
    """The core with its bus, which is placed only for its timing."""

    def _conclusion(self) -> list[Stage]:
        if not (self.placement and self.placement["clock_mhz"]):
            return []
        return [Stage("bus timing", self.name, "", *self._timing(self.placement))]


class BoardImplementation(Implementation, tag="board"):
    """A board's top level."""

    def _build_command(self) -> str:
        return f"wavelut build --board {self.name}"


AnyImplementation = CoreImplementation | BusImplementation | BoardImplementation


class Results(Struct):
    """`checks` are those of the HDL, and `implementations` go by the folder that has their files.

    `errors` are the jobs of the last verification that ended without a verdict.
    """

    checks: dict[str, Stage] = {}
    implementations: dict[str, AnyImplementation] = {}
    errors: list[Stage] = []
    coverage: Json = {}

    def of(self, subject: str) -> dict[str, Implementation]:
        """The implementations with this tag, by name."""
        found = sorted(self.implementations.items())
        return {own.name: own for _, own in found if own.__struct_config__.tag == subject}

    def forget_requirements(self) -> None:
        """Before a new verification, which decides for itself what has to run."""
        self.errors = []
        for checks in self.checks, *(own.checks for own in self.implementations.values()):
            checks |= {key: replace(row, required=False) for key, row in checks.items()}


def load(folder: Folder) -> Results:
    """The results of the files that lie in rtl/ now. The caller may change them."""
    if not (stored := RESULTS.current(folder)):
        return Results()
    if stored["format"] == 1:
        stored = results_of_format_1(folder, stored)
    found = msgspec.convert(stored, Results)
    for own in found.implementations.values():
        if own.bitstream and not folder.is_intact(own.bitstream):
            own.bitstream = own.outcome = None
    return found


def save(folder: Folder, results: Results) -> None:
    for name in folder.names():
        if name.endswith(("/checks.json", "/board.json")):  # of format 1, and now part of `results`
            folder.remove(name)
    RESULTS.save(folder, msgspec.to_builtins(results))


def accuracy(folder: Folder) -> list[Stage]:
    """The quantizer's verdict on the core's accuracy, if it gave one."""
    fixed = FIXED.current(folder)
    if not (verdict := fixed and fixed["core"].get("accuracy")):
        return []
    status = Status.PASSED if verdict["passed"] else Status.FAILED
    return [Stage("accuracy", "", "", status, verdict["detail"])]


def stages(folder: Folder) -> list[Stage]:
    """Every stage after training, also those that have not run, in the order of the summary."""
    accurate = accuracy(folder)
    for record in FIXED, RTL:
        if not record.current(folder):
            return [*accurate, _not_run(record.step, record.why_not(folder))]
    found, why = load(folder), _UNVERIFIED
    if folder.has(RESULTS.name) and not RESULTS.current(folder):
        why = f"rtl/ has changed since the last check: {why}"
    checks = dict(sorted(found.checks.items(), key=lambda item: (item[1].stage != "rtl", item[0])))
    rows = [
        checks.pop(f"rtl {name}", replace(_not_run("rtl", why), simulator=name))
        for name in SIMULATORS
    ]
    rows += checks.values()
    cores, boards = found.of("core"), found.of("board")
    if not (cores or boards):
        rows += [_not_run("synth", why), _not_run("placed", why)]
        rows.append(_not_run(BITSTREAM, "run `wavelut build`"))
    for core in cores.values():
        *own, outcome = core.stages()
        # A board on this part has the bitstream that counts.
        on_board = any(board.part == core.part for board in boards.values())
        rows += own if on_board and outcome.status == Status.NOT_RUN else [*own, outcome]
    for other in *found.of("bus").values(), *boards.values():
        rows += other.stages()
    return accurate + rows + found.errors


def _not_run(stage: str, why: str, part: str = "") -> Stage:
    return Stage(stage, part, "", Status.NOT_RUN, why)
