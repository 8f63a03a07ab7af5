"""What the run folder knows of its boards, for the report."""

from dataclasses import replace

from wavelut.folder import Folder
from wavelut.records import RESULTS, Json, Record
from wavelut.text import table

PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"
BITSTREAM = "bitstream"
_FILE = "/board.json"


def record(board: str) -> Record:
    """Like the core's results, a board's are of the files that lie in rtl/."""
    return replace(RESULTS, name=board + _FILE, step=f"build --board {board}")


def stage_row(*cells: str) -> Json:
    return dict(zip(("stage", "part", "simulator", "status", "detail"), cells, strict=True))


def facts(folder: Folder) -> Json:
    """The key "boards" of report.json. Each board's "stages" belong among the report's."""
    boards = {}
    for name in (file.removesuffix(_FILE) for file in folder.names() if file.endswith(_FILE)):
        if stored := record(name).current(folder):
            boards[name] = {
                key: stored[key] for key in stored if key not in ("format", "made_from")
            }
            if stored["bitstream"] and not folder.is_intact(stored["bitstream"]):
                gone = stage_row(
                    BITSTREAM, name, "", NOT_RUN, f"run `wavelut build --board {name}`"
                )
                boards[name] |= {"bitstream": None, "stages": [*stored["stages"][:-1], gone]}
    return {"boards": boards} if boards else {}


def section(report: Json) -> list[str]:
    rows = [
        [
            name,
            board["part"],
            *(f"{count:,}" for count in board["cost"].values()),
            f"{board['clock_mhz']:g} MHz",
            f"{board['fmax_mhz']:.1f} MHz" if board["fmax_mhz"] else "not established",
        ]
        for name, board in report.get("boards", {}).items()
    ]
    header = ["", "part", "LUTs", "flip-flops", "DSPs", "RAMs", "clock", "routed Fmax"]
    return ["Boards, with the link and the self-test", *table([header, *rows], 2)] if rows else []
