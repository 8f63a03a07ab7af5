"""A board's constraint file."""

from .catalog import Board


def constraints(board: Board) -> tuple[str, str]:
    return board.part.fabric.constraint_suffix, board.constraints
