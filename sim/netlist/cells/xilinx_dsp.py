"""Xilinx multipliers and DSP slices. Yosys packs registers and adders only into the DSP48E1."""

from functools import partial

from wavelut.sim.netlist.gates import LOW, Models, NetlistCell, join

from .common import dsp_register, product

_CONTROL_REGISTERS = dict.fromkeys(("OPMODEREG", "CARRYINREG", "CARRYINSELREG"), "0")
# The bits of OPMODE that pass the product to the adder, and of INMODE that use the pre-adder.
_MULTIPLY, _ADD_D, _SUBTRACT_A = 0b0101, 0b00100, 0b01000


def _multiply(cell: NetlistCell, a_bits: int, p_bits: int) -> None:
    factors = join(cell.bus("A", a_bits)), join(cell.bus("B", 18))
    cell.drive(cell.outputs("P", p_bits), product(cell, *factors, p_bits))


def _require_plain_adder(cell: NetlistCell) -> None:
    cell.require_no_inversion()
    cell.require(USE_SIMD="ONE48", USE_PATTERN_DETECT="NO_PATDET", USE_MULT=("MULT", "MULTIPLY"))
    cell.require(**_CONTROL_REGISTERS, ALUMODEREG="0", INMODEREG="0", SUBTRACTREG="0")
    for name in "ALUMODE", "CARRYINSEL", "CARRYIN", "SUBTRACT":
        if set(cell.pins(name)) - {LOW}:
            cell.refuse(f"{name} other than 0")


def _bare_slice(cell: NetlistCell, a_bits: int) -> None:
    _require_plain_adder(cell)
    cell.require(A_INPUT="DIRECT", B_INPUT="DIRECT", AMULTSEL="A", BMULTSEL="B")
    for register in "AREG", "BREG", "MREG", "PREG":
        if _stages(cell, register):
            cell.refuse(f"{register}={_stages(cell, register)}")
    if (cell.constant("OPMODE", 9), cell.constant("INMODE", 5)) != (_MULTIPLY, 0):
        cell.refuse("an OPMODE or INMODE that does more than multiply")
    _multiply(cell, a_bits, 48)


def _stages(cell: NetlistCell, parameter: str) -> int:
    return int(cell.text(parameter, "1"), 2)


def _stage(cell: NetlistCell, name: str, value: str, width: int, reset: str = "") -> str:
    """The value after the optional register `name`."""
    if not _stages(cell, f"{name}REG"):
        return value
    return dsp_register(cell, value, width, f"RST{reset or name}", enable=cell.pin(f"CE{name}"))


def _factor(cell: NetlistCell, name: str, width: int) -> str:
    """Input A or B after its registers, of which the cascade output may take the first."""
    source = f"{name}CIN" if cell.text(f"{name}_INPUT", "") == "CASCADE" else name
    values = [cell.wire(join(cell.bus(source, width)), width)]
    for number in (1, 2)[2 - _stages(cell, f"{name}REG") :]:
        enable = cell.pin(f"CE{name}{number}")
        values.append(dsp_register(cell, values[-1], width, f"RST{name}", enable=enable))
    tap = min(_stages(cell, f"{name}CASCREG"), len(values) - 1)
    cell.drive(cell.outputs(f"{name}COUT", width), values[tap])
    return values[-1]


def _pre_added(cell: NetlistCell, a: str) -> str:
    mode, has_d = cell.constant("INMODE", 5), cell.text("USE_DPORT", "FALSE") == "TRUE"
    if mode not in ((_ADD_D, _ADD_D | _SUBTRACT_A) if has_d else (0,)):
        cell.refuse("this INMODE")
    if not has_d:
        return a
    d = _stage(cell, "D", join(cell.bus("D", 25)), 25)
    total = cell.wire(f"{d} {'+' if mode == _ADD_D else '-'} {a}", 25)
    return _stage(cell, "AD", total, 25, reset="D")


def _dsp48e1(cell: NetlistCell) -> None:
    _require_plain_adder(cell)
    if cell.constant("OPMODE", 4) != _MULTIPLY:
        cell.refuse("an OPMODE that does not multiply")
    a = _pre_added(cell, f"{_factor(cell, 'A', 30)}[24:0]")
    multiplied = _stage(cell, "M", product(cell, a, _factor(cell, "B", 18), 48), 48)
    held = cell.state(48, 0) if _stages(cell, "PREG") else ""
    cascade, c = (cell.wire(join(cell.bus(name, 48)), 48) for name in ("PCIN", "C"))
    addends = {0: "48'd0", 1: cascade, 3: _stage(cell, "C", c, 48), 5: _shifted(cascade)}
    if held:
        addends |= {2: held, 6: _shifted(held)}
    select = join(cell.bus("OPMODE", 7)[4:])
    addend = "".join(f"{select} == 3'd{code} ? {value} : " for code, value in addends.items())
    total = cell.wire(f"{multiplied} + ({addend}48'bx)", 48)
    result = dsp_register(cell, total, 48, "RSTP", held, enable=cell.pin("CEP")) if held else total
    for output in "P", "PCOUT":
        cell.drive(cell.outputs(output, 48), result)


def _shifted(word: str) -> str:
    return f"{{{{17{{{word}[47]}}}}, {word}[47:17]}}"


MODELS: Models = {
    "MULT18X18": partial(_multiply, a_bits=18, p_bits=36),
    "DSP48": partial(_bare_slice, a_bits=18),
    "DSP48E": partial(_bare_slice, a_bits=25),
    "DSP48E1": _dsp48e1,
    "DSP48E2": partial(_bare_slice, a_bits=27),
}
