"""A board's pins and clock, in the language of its part's placer."""

from collections.abc import Iterator

from .catalog import Board


def constraints(board: Board) -> tuple[str, str]:
    """The file's suffix and its text."""
    suffix, write = {"ice40": ("pcf", _pcf), "ecp5": ("lpf", _lpf)}.get(
        board.part.family, ("xdc", _xdc)
    )
    return suffix, "".join(f"{line}\n" for line in write(board))


def _pcf(board: Board) -> Iterator[str]:
    for pad in board.pads:
        pull_up = "-pullup yes " if pad.attributes.get("PULLUP") in ("1", "True") else ""
        yield f"set_io {pull_up}{pad.port} {pad.location}"


def _lpf(board: Board) -> Iterator[str]:
    for pad in board.pads:
        yield f'LOCATE COMP "{pad.port}" SITE "{pad.location}";'
        if settings := " ".join(map("=".join, pad.attributes.items())):
            yield f'IOBUF PORT "{pad.port}" {settings};'
    yield f'FREQUENCY PORT "{board.clock[0].port}" {board.clock_hz / 1e6:g} MHZ;'


def _xdc(board: Board) -> Iterator[str]:
    for pad in board.pads:
        for name, value in {"LOC": pad.location, **pad.attributes}.items():
            yield f"set_property {name} {value} [get_ports {{{pad.port}}}]"
    yield f"create_clock -period {1e9 / board.clock_hz:.3f} [get_ports {{{board.clock[0].port}}}]"
