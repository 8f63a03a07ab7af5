"""Loading a bitstream into a board, with openFPGALoader."""

from wavelut.flow import tools
from wavelut.model.errors import WavelutError

from .catalog import Board

TOOL = "openFPGALoader"
_SECONDS = 300
# These boards wire their USB bridge to the flash alone.
_ICE40_FLASH = "--board ice40_generic --write-flash"
# openFPGALoader's arguments, by the start of a board's key.
_ARGUMENTS = {
    "artya735": "--board arty_a7_35t",
    "artya7100": "--board arty_a7_100t",
    "artys725": "--board arty_s7_25",
    "artys750": "--board arty_s7_50",
    "cmoda735": "--board cmoda7_35t",
    "cmods7": "--board cmod_s7",
    "ecp55gevn": "--board ecp5_evn",
    "ecpix5": "--board ecpix5",
    "genesys2": "--board genesys2",
    "ice40hx8kbevn": _ICE40_FLASH,
    "icebreaker": _ICE40_FLASH,
    "icestick": _ICE40_FLASH,
    "kc705": "--board kc705",
    "nexys4ddr": "--board nexys_a7_100",
    "tangnano9k": "--board tangnano9k",
    "tangprimer20k": "--board tangprimer20k",
    "ulx3s": "--board ulx3s",
    "vc707": "--cable digilent",
}


def command(board: Board) -> list[str]:
    """The command that loads a bitstream, whose name is to follow."""
    known = [words for start, words in _ARGUMENTS.items() if board.key.startswith(start)]
    if not known:
        raise WavelutError(
            f"wavelut does not know which cable {board.name} has: leave out --program, "
            "and load the bitstream with the board's own tool"
        )
    return [*tools.find(TOOL), *known[0].split()]


def load(board: Board, bitstream: bytes) -> None:
    with tools.workspace() as work:
        # The loader tells the format by the suffix.
        name = f"top.{board.part.fabric.bitstream_suffix}"
        (work / name).write_bytes(bitstream)
        tools.execute(TOOL, [*command(board), name], work, timeout=_SECONDS)
