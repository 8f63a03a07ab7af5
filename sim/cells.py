"""What each FPGA cell does, as lines of Verilog without delays.

Only the modes that synthesis gives for a core of tables and adders are modelled. Any other cell
or mode is refused, never guessed.
"""

from collections.abc import Sequence
from functools import partial

from .gates import HIGH, LOW, Cell, Models


def _lut(cell: Cell, table: str, inputs: Sequence[str], output: str) -> None:
    cell.assign(output, cell.lookup(cell.number(table), [cell.pin(name) for name in inputs]))


def _mux(cell: Cell, select: str, low: str, high: str, output: str) -> None:
    cell.assign(output, f"{cell.pin(select)} ? {cell.pin(high)} : {cell.pin(low)}")


def _buffer(cell: Cell, source: str, output: str, *, enable: str = "") -> None:
    if cell.pin(enable, HIGH) != HIGH:
        cell.refuse(f"a connected {enable}")
    cell.assign(output, cell.pin(source))


def _xilinx_flip_flop(cell: Cell, reset: str, value: str) -> None:
    cell.require(IS_C_INVERTED="0", IS_D_INVERTED="0", **{f"IS_{reset}_INVERTED": "0"})
    following = (
        f"{cell.pin(reset)} ? {value} : {cell.pin('CE')} ? {cell.pin('D')} : {cell.pin('Q')}"
    )
    cell.register("Q", "C", following, f"1'b{cell.text('INIT', 'x')[-1]}")


def _xilinx_carry(cell: Cell) -> None:
    cell.require(CARRY_TYPE="SINGLE_CY8")
    carry = cell.wire(f"{cell.pin('CI')} | {cell.pin('CYINIT')}")
    for index, (select, data) in enumerate(zip(cell.pins("S"), cell.pins("DI"), strict=True)):
        cell.assign("O", f"{select} ^ {carry}", index)
        carry = cell.wire(f"{select} ? {carry} : {data}")
        cell.assign("CO", carry, index)


def _xilinx_shift_register(cell: Cell, depth: int) -> None:
    cell.require(IS_CLK_INVERTED="0")
    start = f"{depth}'b{cell.text('INIT', '0')}"
    stages = cell.state(depth, start)
    shifted = f"{{{stages}[{depth - 2}:0], {cell.pin('D')}}}"
    cell.update(stages, "CLK", f"{cell.pin('CE')} ? {shifted} : {stages}")
    address = cell.pins("A") or [cell.pin(f"A{index}") for index in range(4)]
    cell.assign("Q", f"{stages}[{{{', '.join(reversed(address))}}}]")
    cell.assign(f"Q{depth - 1}", f"{stages}[{depth - 1}]")


def _ecp5_half_carry(
    cell: Cell, table: int, inject: str, inputs: Sequence[str], carry: str, output: str
) -> str:
    """Drive one sum bit and return the carry out. An input that is left open reads as 1."""
    operands = [cell.pin(name, HIGH) for name in inputs]
    propagate = cell.wire(cell.lookup(table, operands))
    blocked = cell.text(inject, "YES") == "YES"
    cell.assign(output, propagate if blocked else f"{propagate} ^ {carry}")
    generate = LOW if blocked else cell.lookup(table & 0xF, operands[:2])
    return f"{propagate} ? {carry} : {generate}"


def _ecp5_carry(cell: Cell) -> None:
    carry = cell.pin("CIN")
    for half in "01":
        table, inputs = cell.number(f"INIT{half}"), [name + half for name in "ABCD"]
        carry = cell.wire(
            _ecp5_half_carry(cell, table, f"INJECT1_{half}", inputs, carry, f"S{half}")
        )
    cell.assign("COUT", carry)


def _ecp5_logic(cell: Cell) -> None:
    if cell.text("MODE", "LOGIC") == "CCU2":
        table = cell.number("INITVAL")
        cell.assign(
            "FCO", _ecp5_half_carry(cell, table, "CCU2_INJECT1", "ABCD", cell.pin("FCI"), "F")
        )
    else:
        cell.require(MODE="LOGIC")
        _lut(cell, "INITVAL", "ABCD", "F")
    # The netlist does not say which of a slice's two multiplexers this cell holds.
    low, high = ("FXA", "FXB") if cell.pins("FXA") else ("F", "F1")
    _mux(cell, "M", low, high, "OFX")


def _ecp5_flip_flop(cell: Cell) -> None:
    cell.require(CLKMUX="CLK", LSRMUX="LSR", LSRMODE="LSR", SRMODE="LSR_OVER_CE")
    enables = {"0": LOW, "1": HIGH, "CE": cell.pin("CE", HIGH), "INV": f"!{cell.pin('CE', HIGH)}"}
    data = cell.pin("M" if cell.text("SD", "1") == "0" else "DI")
    value = HIGH if cell.text("REGSET", "RESET") == "SET" else LOW
    kept = f"{enables[cell.text('CEMUX', '1')]} ? {data} : {cell.pin('Q')}"
    cell.register("Q", "CLK", f"{cell.pin('LSR')} ? {value} : {kept}", value)


def _ecp5_pad(cell: Cell) -> None:
    if cell.text("DIR", "INPUT") == "INPUT":
        _buffer(cell, "B", "O")
    else:
        cell.require(DIR="OUTPUT")
        _buffer(cell, "I", "B")


def _ice40_register(cell: Cell, output: str, clock: str, enable: str, data: str) -> None:
    """The enable also gates the set or reset, which the caller has put into `data`."""
    cell.register(output, clock, f"{cell.pin(enable, HIGH)} ? ({data}) : {cell.pin(output)}", LOW)


def _ice40_flip_flop(cell: Cell) -> None:
    data = f"{cell.pin('R')} ? {LOW} : {cell.pin('S')} ? {HIGH} : {cell.pin('D')}"
    _ice40_register(cell, "Q", "C", "E", data)


def _majority(a: str, b: str, carry: str) -> str:
    return f"{a} & {b} | ({a} | {b}) & {carry}"


def _ice40_carry(cell: Cell) -> None:
    cell.assign("CO", _majority(cell.pin("I0"), cell.pin("I1"), cell.pin("CI")))


def _ice40_logic(cell: Cell) -> None:
    cell.require(NEG_CLK="0", ASYNC_SR="0")
    inputs = [cell.pin(name) for name in _numbered(4)]
    table = cell.lookup(cell.number("LUT_INIT"), inputs)
    cell.assign("LO", table)
    if cell.number("DFF_ENABLE"):
        data = f"{cell.pin('SR')} ? 1'b{cell.number('SET_NORESET')} : {table}"
        _ice40_register(cell, "O", "CLK", "CEN", data)
    else:
        cell.assign("O", table)
    if cell.number("CARRY_ENABLE"):
        carry = f"1'b{cell.number('CIN_SET')}" if cell.number("CIN_CONST") else cell.pin("CIN")
        cell.assign("COUT", _majority(inputs[1], inputs[2], carry))


def _ice40_pad(cell: Cell) -> None:
    plain_input, plain_output = 0b000001, 0b011001
    if cell.number("PIN_TYPE") == plain_input:
        _buffer(cell, "PACKAGE_PIN", "D_IN_0")
    elif cell.number("PIN_TYPE") == plain_output:
        _buffer(cell, "D_OUT_0", "PACKAGE_PIN")
    else:
        cell.refuse(f"PIN_TYPE={cell.number('PIN_TYPE'):06b}")


def _numbered(count: int) -> list[str]:
    return [f"I{index}" for index in range(count)]


_XILINX: Models = {
    **{
        f"LUT{n}": partial(_lut, table="INIT", inputs=_numbered(n), output="O") for n in range(1, 7)
    },
    **{
        f"MUXF{n}": partial(_mux, select="S", low="I0", high="I1", output="O") for n in range(5, 10)
    },
    "INV": lambda cell: cell.assign("O", f"!{cell.pin('I')}"),
    "MUXCY": partial(_mux, select="S", low="DI", high="CI", output="O"),
    "XORCY": lambda cell: cell.assign("O", f"{cell.pin('CI')} ^ {cell.pin('LI')}"),
    "CARRY4": _xilinx_carry,
    "CARRY8": _xilinx_carry,
    "FDRE": partial(_xilinx_flip_flop, reset="R", value=LOW),
    "FDSE": partial(_xilinx_flip_flop, reset="S", value=HIGH),
    "SRL16E": partial(_xilinx_shift_register, depth=16),
    "SRLC16E": partial(_xilinx_shift_register, depth=16),
    "SRLC32E": partial(_xilinx_shift_register, depth=32),
}
_ECP5: Models = {
    "LUT4": partial(_lut, table="INIT", inputs="ABCD", output="Z"),
    "PFUMX": partial(_mux, select="C0", low="BLUT", high="ALUT", output="Z"),
    "L6MUX21": partial(_mux, select="SD", low="D0", high="D1", output="Z"),
    "CCU2C": _ecp5_carry,
    "TRELLIS_COMB": _ecp5_logic,
    "TRELLIS_FF": _ecp5_flip_flop,
    "TRELLIS_IO": _ecp5_pad,
    "DCCA": partial(_buffer, source="CLKI", output="CLKO", enable="CE"),
}
_ICE40: Models = {
    **{f"SB_DFF{kind}": _ice40_flip_flop for kind in ("", "E", "SR", "SS", "ESR", "ESS")},
    "SB_LUT4": partial(_lut, table="LUT_INIT", inputs=_numbered(4), output="O"),
    "SB_CARRY": _ice40_carry,
    "ICESTORM_LC": _ice40_logic,
    "SB_IO": _ice40_pad,
    "SB_GB": partial(_buffer, source="USER_SIGNAL_TO_GLOBAL_BUFFER", output="GLOBAL_BUFFER_OUTPUT"),
}
MODELS = {**dict.fromkeys(("xc2v", "xc7", "xcup"), _XILINX), "ecp5": _ECP5, "ice40": _ICE40}
