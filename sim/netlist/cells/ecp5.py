"""ECP5 cells, as Yosys writes them and as nextpnr packs them."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from wavelut.sim.netlist.gates import HIGH, LOW, Models, NetlistCell, join

from .block_ram import ReadPort, WriteMode, WritePort, block_ram, both
from .common import buffer, lut, lut_ram, mux, numbered, product, word

_T = TypeVar("_T")
_WRITE_MODES: dict[str, WriteMode] = {
    "NORMAL": "hold",
    "WRITETHROUGH": "new",
    "READBEFOREWRITE": "old",
}


def _half_carry(
    cell: NetlistCell, table: int, inject: str, inputs: Sequence[str], carry: str, output: str
) -> str:
    """Drive one sum bit and return the carry out. An input that is left open reads as 1."""
    operands = [cell.pin(name, HIGH) for name in inputs]
    propagate = cell.wire(cell.lookup(table, operands))
    blocked = cell.text(inject, "YES") == "YES"
    cell.assign(output, propagate if blocked else f"{propagate} ^ {carry}")
    generate = LOW if blocked else cell.lookup(table & 0xF, operands[:2])
    return f"{propagate} ? {carry} : {generate}"


def _carry(cell: NetlistCell) -> None:
    carry = cell.pin("CIN")
    for half in "01":
        table, inputs = cell.number(f"INIT{half}"), [name + half for name in "ABCD"]
        carry = cell.wire(_half_carry(cell, table, f"INJECT1_{half}", inputs, carry, f"S{half}"))
    cell.assign("COUT", carry)


def _logic(cell: NetlistCell) -> None:
    cell.require(MODE=("LOGIC", "CCU2", "DPRAM", "RAMW_BLOCK"))
    mode = cell.text("MODE", "LOGIC")
    if mode == "CCU2":
        table = cell.number("INITVAL")
        cell.assign("FCO", _half_carry(cell, table, "CCU2_INJECT1", "ABCD", cell.pin("FCI"), "F"))
    elif mode == "DPRAM":
        # The LUT's inputs A to D read what the write address's bits 3, 1, 2 and 0 have stored.
        written = [cell.pin(f"WAD{index}") for index in (3, 1, 2, 0)]
        memory = _distributed(cell, written, [cell.pin("WD")])
        cell.assign("F", word(memory, [cell.pin(name) for name in "ABCD"], 1))
    elif mode == "LOGIC":
        lut(cell, "INITVAL", "ABCD", "F")
    # The netlist does not say which of a slice's two multiplexers this cell holds.
    low, high = ("FXA", "FXB") if cell.pins("FXA") else ("F", "F1")
    mux(cell, "M", low, high, "OFX")


def _distributed(cell: NetlistCell, address: Sequence[str], data: Sequence[str]) -> str:
    cell.require(WCKMUX="WCK", WREMUX="WRE")
    return lut_ram(cell, cell.number("INITVAL"), cell.pin("WCK"), cell.pin("WRE"), address, data)


def _distributed_ram(cell: NetlistCell) -> None:
    memory = _distributed(cell, cell.bus("WAD", 4), cell.bus("DI", 4))
    cell.drive(cell.outputs("DO", 4), cell.wire(word(memory, cell.bus("RAD", 4), 4), 4))


def _write_port(cell: NetlistCell) -> None:
    outputs = numbered("WADO", 4) + numbered("WDO", 4)
    for source, output in zip(
        ("D0", "B0", "C0", "A0", "C1", "A1", "D1", "B1"), outputs, strict=True
    ):
        buffer(cell, source, output)


def _flip_flop(cell: NetlistCell) -> None:
    cell.require(CLKMUX="CLK", LSRMUX="LSR", LSRMODE="LSR", SRMODE=("LSR_OVER_CE", "ASYNC"))
    enables = {"0": LOW, "1": HIGH, "CE": cell.pin("CE", HIGH), "INV": f"!{cell.pin('CE', HIGH)}"}
    value = HIGH if cell.text("REGSET", "RESET") == "SET" else LOW
    cell.register(
        "Q",
        cell.pin("CLK"),
        cell.pin("M" if cell.text("SD", "1") == "0" else "DI"),
        value,
        enable=enables[cell.text("CEMUX", "1")],
        reset=(cell.pin("LSR"), value),
        asynchronous=cell.text("SRMODE", "") == "ASYNC",
    )


def _pad(cell: NetlistCell) -> None:
    if cell.text("DIR", "INPUT") == "INPUT":
        buffer(cell, "B", "O")
    else:
        cell.require(DIR="OUTPUT")
        buffer(cell, "I", "B")


def _block_pin(cell: NetlistCell, name: str) -> str:
    """nextpnr takes a constant off a block's pin, and puts it into the pin's multiplexer."""
    setting = cell.text(f"{name}MUX", "0")
    if not cell.pins(name):
        return HIGH if setting in ("1", name) else LOW
    if setting == "INV":
        cell.refuse(f"{name}MUX=INV")
    return cell.pin(name)


def _block_bus(cell: NetlistCell, name: str, width: int) -> list[str]:
    return [_block_pin(cell, pin) for pin in numbered(name, width)]


def _multiplier(cell: NetlistCell) -> None:
    registers = ("INPUTA", "INPUTB", "PIPELINE", "OUTPUT")
    cell.require(**{f"REG_{name}_CLK": "NONE" for name in registers})
    cell.require(SOURCEB_MODE="B_SHIFT", MULT_BYPASS="DISABLED")
    factors = []
    for name in "AB":
        bits = _block_bus(cell, name, 18)
        extended = join([*bits, both(bits[-1], cell.pin(f"SIGNED{name}"))])
        # After placement a LUT holds this pin low. High would pick the shift chain.
        factors.append(f"{cell.pin(f'SOURCE{name}')} ? 19'bx : {extended}")
    cell.drive(cell.outputs("P", 36), product(cell, factors[0], factors[1], 36))


def _block_ram(cell: NetlistCell) -> None:
    """Ports under 9 bits cannot reach each byte's ninth bit, so those form a second memory."""
    cell.require(REGMODE_A="NOREG", REGMODE_B="NOREG", CSDECODE_A="0b000", CSDECODE_B="0b000")
    if set(_block_bus(cell, "CSA", 3) + _block_bus(cell, "CSB", 3)) != {LOW}:
        cell.refuse("a chip select")
    # Each row has 16 words of 18 bits, padded to 20.
    rows = [f"{cell.number(f'INITVAL_{row:02X}'):0320b}"[::-1] for row in range(64)]
    contents = "".join(row[start : start + 18] for row in rows for start in range(0, 320, 20))
    for ninth in False, True:
        bits = _plane(contents, ninth)
        ports = [_ram_port(cell, side, ninth) for side in "AB"]
        reads, writes = [read for read, _ in ports], [write for _, write in ports]
        block_ram(cell, len(bits), int("".join(reversed(bits)), 2), reads, writes)


def _plane(bits: Sequence[_T], ninth: bool) -> list[_T]:
    return [bit for index, bit in enumerate(bits) if (index % 9 == 8) == ninth]


def _ram_port(cell: NetlistCell, side: str, ninth: bool) -> tuple[ReadPort, WritePort]:
    """At 36 bits port A only writes and port B only reads, each through the data pins of both."""
    width = cell.number(f"DATA_WIDTH_{side}") or 18
    sides, own = ("AB", 18) if width == 36 else (side, width)
    data = [net for name in sides for net in _block_bus(cell, f"DI{name}", own)]
    outputs = [net for name in sides for net in cell.outputs(f"DO{name}", own)]
    if side == "A" and width == 36:
        outputs = []
    clock, enable, write, reset = (
        _block_pin(cell, pin + side) for pin in ("CLK", "CE", "WE", "RST")
    )
    pins = _block_bus(cell, f"AD{side}", 14)
    address, writing = pins[width.bit_length() - 1 :], both(enable, write)
    # The address pins that a wide word leaves over enable its bytes.
    enables = [both(writing, pins[index // 9]) if width > 9 else writing for index in range(width)]
    asynchronous = cell.text("RESETMODE", "SYNC") == "ASYNC"
    mode = _WRITE_MODES[cell.text(f"WRITEMODE_{side}", "NORMAL")]
    return (
        ReadPort(side, clock, address, _plane(outputs, ninth), enable, reset, asynchronous),
        WritePort(side, clock, address, _plane(data, ninth), _plane(enables, ninth), mode),
    )


MODELS: Models = {
    "LUT4": partial(lut, table="INIT", inputs="ABCD", output="Z"),
    "PFUMX": partial(mux, select="C0", low="BLUT", high="ALUT", output="Z"),
    "L6MUX21": partial(mux, select="SD", low="D0", high="D1", output="Z"),
    "CCU2C": _carry,
    "TRELLIS_COMB": _logic,
    "TRELLIS_DPR16X4": _distributed_ram,
    "TRELLIS_RAMW": _write_port,
    "TRELLIS_FF": _flip_flop,
    "TRELLIS_IO": _pad,
    "DCCA": partial(buffer, source="CLKI", output="CLKO", enable="CE"),
    "MULT18X18D": _multiplier,
    "DP16KD": _block_ram,
}
