"""The logic that a board's bitstream configures."""

from wavelut.flow.netlist import Netlist

from .catalog import Board


def can_decode(board: Board, netlist: Netlist) -> bool:
    return board.part.fabric.can_decode(netlist)


def decode(bitstream: bytes, board: Board, top: str) -> bytes:
    return board.part.fabric.decode(bitstream, board.part, board.pads, top)
