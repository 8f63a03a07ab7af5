"""iCE40 cells, as Yosys writes them and as nextpnr packs them."""

from collections.abc import Sequence
from functools import partial

from wavelut.sim.netlist.gates import HIGH, LOW, Models, NetlistCell, join

from .block_ram import ReadPort, WritePort, block_ram, both
from .common import buffer, dsp_register, lut, numbered, product

# Of the 16 data pins, those that a narrow word uses start here, for each mode.
_FIRST_DATA_PIN = (0, 0, 1, 3)


def _register(
    cell: NetlistCell, pins: Sequence[str], data: str, value: str, is_async: bool
) -> None:
    """`pins` are the output, the clock, the enable, and the reset, which loads `value`."""
    clock, enable, reset = cell.pin(pins[1]), cell.pin(pins[2], HIGH), cell.pin(pins[3])
    # A synchronous reset acts only while the register is enabled.
    gated = reset if is_async or enable == HIGH else both(enable, reset), value
    cell.register(pins[0], clock, data, LOW, enable=enable, reset=gated, asynchronous=is_async)


def _flip_flop(cell: NetlistCell, asynchronous: bool) -> None:
    reset, value = ("S", HIGH) if cell.pins("S") else ("R", LOW)
    _register(cell, ("Q", "C", "E", reset), cell.pin("D"), value, asynchronous)


def _majority(a: str, b: str, carry: str) -> str:
    return f"{a} & {b} | ({a} | {b}) & {carry}"


def _carry(cell: NetlistCell) -> None:
    cell.assign("CO", _majority(cell.pin("I0"), cell.pin("I1"), cell.pin("CI")))


def _logic(cell: NetlistCell) -> None:
    cell.require(NEG_CLK="0")
    inputs = cell.bus("I", 4)
    table = cell.lookup(cell.number("LUT_INIT"), inputs)
    cell.assign("LO", table)
    if cell.number("DFF_ENABLE"):
        value, asynchronous = f"1'b{cell.number('SET_NORESET')}", bool(cell.number("ASYNC_SR"))
        _register(cell, ("O", "CLK", "CEN", "SR"), table, value, asynchronous)
    else:
        cell.assign("O", table)
    if cell.number("CARRY_ENABLE"):
        carry = f"1'b{cell.number('CIN_SET')}" if cell.number("CIN_CONST") else cell.pin("CIN")
        cell.assign("COUT", _majority(inputs[1], inputs[2], carry))


def _pad(cell: NetlistCell) -> None:
    plain_input, plain_output = 0b000001, 0b011001
    if cell.number("PIN_TYPE") == plain_input:
        buffer(cell, "PACKAGE_PIN", "D_IN_0")
    elif cell.number("PIN_TYPE") == plain_output:
        buffer(cell, "D_OUT_0", "PACKAGE_PIN")
    else:
        cell.refuse(f"PIN_TYPE={cell.number('PIN_TYPE'):06b}")


def _bit_reversed(index: int, bits: int) -> int:
    return int(f"{index:0{bits}b}"[::-1], 2)


def _block_ram(cell: NetlistCell) -> None:
    """Narrow words interleave in a row of 16 bits. Bit-reversed indices make them contiguous."""
    cell.require(NEG_CLK_R="0", NEG_CLK_W="0", INIT_FILE="")

    def layout(side: str, mode: int) -> tuple[list[str], list[int]]:
        """A port's address, and the data pin of each bit of its word."""
        pins = cell.bus(f"{side}ADDR", 11)
        lanes = [_bit_reversed(index, 4 - mode) for index in range(16 >> mode)]
        data = [(lane << mode) + _FIRST_DATA_PIN[mode] for lane in lanes]
        return pins[8 : 8 + mode][::-1] + pins[:8], data

    def enable(side: str) -> str:
        return both(cell.pin(f"{side}CLKE", HIGH), cell.pin(f"{side}E"))

    address, pins = layout("R", cell.number("READ_MODE"))
    outputs = cell.outputs("RDATA", 16)
    read = ReadPort("R", cell.pin("RCLK"), address, [outputs[pin] for pin in pins], enable("R"))
    address, pins = layout("W", cell.number("WRITE_MODE"))
    data = cell.bus("WDATA", 16)
    masks = cell.bus("MASK", 16) if len(pins) == 16 else [LOW] * 16
    enables = [both(enable("W"), f"!{masks[pin]}") for pin in pins]
    write = WritePort("W", cell.pin("WCLK"), address, [data[pin] for pin in pins], enables)
    stored = "".join(f"{cell.number(f'INIT_{row:X}'):0256b}"[::-1] for row in range(16))
    contents = "".join(stored[index & ~15 | _bit_reversed(index & 15, 4)] for index in range(4096))
    block_ram(cell, 4096, int(contents[::-1], 2), [read], [write])


def _dsp_register(
    cell: NetlistCell, value: str, width: int, reset: str, hold: str, name: str = ""
) -> str:
    enable = f"{cell.pin('CE', HIGH)} & !{cell.pin(hold)}"
    return dsp_register(cell, value, width, reset, name, enable=enable, asynchronous=True)


def _dsp_input(cell: NetlistCell, name: str, reset: str) -> str:
    value = cell.wire(join(cell.bus(name, 16)), 16)
    if cell.number(f"{name}_REG"):
        return _dsp_register(cell, value, 16, reset, f"{name}HOLD")
    return value


def _dsp_product(cell: NetlistCell) -> str:
    partial_registers = ("TOP_8x8_MULT_REG", "BOT_8x8_MULT_REG", "PIPELINE_16x16_MULT_REG1")
    first, *others = map(cell.number, partial_registers)
    if others != [first, first] or (first and cell.pin("IRSTTOP") != cell.pin("IRSTBOT")):
        cell.refuse("partial products that are registered in different ways")
    factors = []
    for name, reset in ("A", "IRSTTOP"), ("B", "IRSTBOT"):
        factor = _dsp_input(cell, name, reset)
        factors.append(join([factor, f"{factor}[15]" if cell.number(f"{name}_SIGNED") else LOW]))
    result = product(cell, factors[0], factors[1], 32)
    for _ in range(first + cell.number("PIPELINE_16x16_MULT_REG2")):
        result = _dsp_register(cell, result, 32, "IRSTBOT", "")
    return result


def _dsp(cell: NetlistCell) -> None:
    """A 16 by 16 multiplier. Each half of the product may go through an accumulator."""
    cell.require(NEG_TRIGGER="0", MODE_8x8="0")
    multiplied, outputs = _dsp_product(cell), cell.outputs("O", 32)
    carries = [LOW, HIGH]
    for half, addend, low in ("BOT", "D", 0), ("TOP", "C", 16):
        result, subtract = f"{multiplied}[{low + 15}:{low}]", cell.pin(f"ADDSUB{half}")
        choice, carry_choice = (
            cell.number(half + name) for name in ("OUTPUT_SELECT", "ADDSUB_CARRYSELECT")
        )
        has_adder = cell.number(f"{half}ADDSUB_LOWERINPUT") == 2 and carry_choice < len(carries)
        if choice == 2 or (choice != 3 and not has_adder):
            cell.refuse(f"this use of the {half} adder")
        if has_adder:
            load, held = _dsp_input(cell, addend, f"IRST{half}"), cell.state(16, 0)
            other = load if cell.number(f"{half}ADDSUB_UPPERINPUT") else held
            flip = f"{{16{{{subtract}}}}}"
            total = cell.wire(f"{result} + {{{other} ^ {flip}}} + {carries[carry_choice]}", 17)
            following = f"{cell.pin(f'OLOAD{half}')} ? {load} : {total}[15:0] ^ {flip}"
            _dsp_register(cell, following, 16, f"ORST{half}", f"OHOLD{half}", held)
            carries[2:] = f"{total}[16]", f"{{{total}[16] ^ {subtract}}}"
            result = {0: following, 1: held, 3: result}[choice]
        cell.drive(outputs[low : low + 16], cell.wire(result, 16))
    for output, carry in zip(("ACCUMCO", "CO"), carries[2:], strict=False):
        cell.assign(output, carry)


MODELS: Models = {
    **{
        f"SB_DFF{enable}{reset}": partial(_flip_flop, asynchronous=reset in ("R", "S"))
        for enable in ("", "E")
        for reset in ("", "SR", "SS", "R", "S")
    },
    "SB_LUT4": partial(lut, table="LUT_INIT", inputs=numbered("I", 4), output="O"),
    "SB_CARRY": _carry,
    "ICESTORM_LC": _logic,
    "SB_IO": _pad,
    "SB_GB": partial(buffer, source="USER_SIGNAL_TO_GLOBAL_BUFFER", output="GLOBAL_BUFFER_OUTPUT"),
    **dict.fromkeys(("SB_RAM40_4K", "ICESTORM_RAM"), _block_ram),
    **dict.fromkeys(("SB_MAC16", "ICESTORM_DSP"), _dsp),
}
