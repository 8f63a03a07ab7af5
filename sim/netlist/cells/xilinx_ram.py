"""Xilinx block RAMs, from the RAMB4 of the first Virtex to the RAMB36E2 of UltraScale.

All hold data bits and, from Virtex-II on, a parity bit for each byte. They differ in their names.
The data bits and the parity bits are modelled as two memories, planes 0 and 1.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement

from wavelut.sim.netlist.gates import Models, NetlistCell

from .block_ram import ReadPort, WriteMode, WritePort, block_ram, both

_MODES: dict[str, WriteMode] = {"READ_FIRST": "old", "WRITE_FIRST": "new", "NO_CHANGE": "hold"}
_ROW_BITS = 256


@dataclass(frozen=True)
class _Port:
    """The names of a port's pins. Those of data are pairs: the data bits and the parity bits.

    `suffix` ends the names of its parameters. A width of 0 means no reading or no writing.
    """

    suffix: str
    clock: str
    enable: str
    write: str
    reset: str
    address: str
    inputs: tuple[str, str]
    outputs: tuple[str, str]
    read_width: int = 0
    write_width: int = 0


def _plain(side: str, reset: str = "SSR") -> _Port:
    pins = (name + side for name in ("CLK", "EN", "WE", reset, "ADDR"))
    clock, enable, write, reset, address = pins
    data = (f"DI{side}", f"DIP{side}"), (f"DO{side}", f"DOP{side}")
    return _Port(side and f"_{side}", clock, enable, write, reset, address, *data)


def _modern(data_in: str, data_out: str) -> tuple[_Port, _Port]:
    def data(stem: str, side: str) -> tuple[str, str]:
        return f"{stem}{side}{stem}", f"{stem}P{side}{stem}P"

    a = ("_A", "CLKARDCLK", "ENARDEN", "WEA", "RSTRAMARSTRAM", "ADDRARDADDR")
    b = ("_B", "CLKBWRCLK", "ENBWREN", "WEBWE", "RSTRAMB", "ADDRBWRADDR")
    return (
        _Port(*a, data(data_in, "A"), data(data_out, "A")),
        _Port(*b, data(data_in, "B"), data(data_out, "B")),
    )


def _configurable(
    cell: NetlistCell, size: int, ports: tuple[_Port, _Port], port_width: int
) -> None:
    """A RAM whose widths are parameters, and whose addresses count single bits."""
    cell.require(RAM_EXTENSION_A="NONE", RAM_EXTENSION_B="NONE", DOA_REG="0", DOB_REG="0")
    cell.require(CASCADE_ORDER_A="NONE", CASCADE_ORDER_B="NONE")
    cell.require(ENADDRENA="FALSE", ENADDRENB="FALSE")
    sized = [
        replace(
            port,
            read_width=cell.number(f"READ_WIDTH{port.suffix}"),
            write_width=cell.number(f"WRITE_WIDTH{port.suffix}"),
        )
        for port in ports
    ]
    _ram(cell, size, sized, counts_bits=True, port_width=port_width)


def _simple_dual_port(cell: NetlistCell, size: int) -> None:
    cell.require(DO_REG="0")
    port, width = _plain(""), 36 * size // 16_384
    reader = replace(port, clock="RDCLK", enable="RDEN", address="RDADDR", read_width=width)
    writer = replace(port, clock="WRCLK", enable="WREN", address="WRADDR", write_width=width)
    _ram(cell, size, [reader, writer], default_mode="READ_FIRST")


def _named(cell: NetlistCell, size: int, widths: tuple[int, ...], reset: str) -> None:
    """A RAM whose widths are in its name."""
    sides = "AB" if len(widths) == 2 else [""]
    ports = [
        replace(_plain(side, reset), read_width=width, write_width=width)
        for side, width in zip(sides, widths, strict=True)
    ]
    _ram(cell, size, ports, one_enable=True)


def _ram(
    cell: NetlistCell,
    size: int,
    ports: list[_Port],
    *,
    counts_bits: bool = False,
    port_width: int = 72,
    one_enable: bool = False,
    default_mode: str = "WRITE_FIRST",
) -> None:
    cell.require_no_inversion()
    cell.require(EN_ECC_READ="FALSE", EN_ECC_WRITE="FALSE", INIT_FILE="NONE")

    def address(port: _Port, width: int) -> list[str]:
        all_bits, within = size.bit_length() - 1, _planes(width)[0].bit_length() - 1
        if counts_bits:
            return cell.bus(port.address, all_bits)[within:]
        return cell.bus(port.address, all_bits - within)

    def sharing(port: _Port, width: int) -> list[_Port]:
        """A word that is too wide for one port also takes the data pins of the other."""
        return ports if width > port_width else [port]

    def read(port: _Port, plane: int) -> ReadPort:
        sharers = sharing(port, port.read_width)
        data_bits, _ = widths = _planes(port.read_width // len(sharers))
        width = widths[plane]

        def value(parameter: str) -> int:
            words = [cell.number(parameter + own.suffix) >> plane * data_bits for own in sharers]
            return sum(word % (1 << width) << width * index for index, word in enumerate(words))

        return ReadPort(
            port.clock,
            cell.pin(port.clock),
            address(port, port.read_width),
            [net for own in sharers for net in cell.outputs(own.outputs[plane], width)],
            cell.pin(port.enable),
            both(cell.pin(port.enable), cell.pin(port.reset)),
            reset_value=value("SRVAL"),
            start=value("INIT"),
        )

    def write(port: _Port, plane: int) -> WritePort:
        sharers = sharing(port, port.write_width)
        width = _planes(port.write_width // len(sharers))[plane]
        data = [net for own in sharers for net in cell.bus(own.inputs[plane], width)]
        lanes = [cell.pin(port.write)] * 8 if one_enable else cell.bus(port.write, 8)
        enables = [lanes[index if plane else index // 8] for index in range(len(data))]
        mode = _MODES[cell.text(f"WRITE_MODE{port.suffix}", default_mode)]
        return WritePort(
            port.clock,
            cell.pin(port.clock),
            address(port, port.write_width),
            data,
            [both(cell.pin(port.enable), enable) for enable in enables],
            mode,
            shows_old=mode == "old",
        )

    for plane, (prefix, bits) in enumerate((("INIT", size), ("INITP", size // 8))):
        rows = (cell.number(f"{prefix}_{row:02X}") for row in range(bits // _ROW_BITS))
        block_ram(
            cell,
            bits,
            sum(row << _ROW_BITS * index for index, row in enumerate(rows)),
            [read(port, plane) for port in ports if _planes(port.read_width)[plane]],
            [write(port, plane) for port in ports if _planes(port.write_width)[plane]],
        )


def _planes(width: int) -> tuple[int, int]:
    """The data bits and the parity bits of a word."""
    parity = 0 if width % 9 else width // 9
    return width - parity, parity


_PLAIN = _plain("A"), _plain("B")
_SERIES_7, _ULTRASCALE = _modern("DI", "DO"), _modern("DIN", "DOUT")

MODELS: Models = {
    **{
        name + "".join(f"_S{width}" for width in widths): partial(
            _named, size=size, widths=widths, reset=reset
        )
        for name, size, choices, reset in (
            ("RAMB4", 4096, (1, 2, 4, 8, 16), "RST"),
            ("RAMB16", 16_384, (1, 2, 4, 9, 18, 36), "SSR"),
        )
        for count in (1, 2)
        for widths in combinations_with_replacement(choices, count)
    },
    "RAMB18": partial(_configurable, size=16_384, ports=_PLAIN, port_width=18),
    "RAMB36": partial(_configurable, size=32_768, ports=_PLAIN, port_width=36),
    "RAMB16": partial(_configurable, size=16_384, ports=_PLAIN, port_width=36),
    "RAMB18SDP": partial(_simple_dual_port, size=16_384),
    "RAMB36SDP": partial(_simple_dual_port, size=32_768),
    "RAMB18E1": partial(_configurable, size=16_384, ports=_SERIES_7, port_width=18),
    "RAMB36E1": partial(_configurable, size=32_768, ports=_SERIES_7, port_width=36),
    "RAMB18E2": partial(_configurable, size=16_384, ports=_ULTRASCALE, port_width=18),
    "RAMB36E2": partial(_configurable, size=32_768, ports=_ULTRASCALE, port_width=36),
}
