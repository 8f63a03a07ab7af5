"""Gowin cells, as Yosys writes them and as nextpnr packs them."""

from functools import partial

from wavelut.sim.netlist.gates import HIGH, LOW, Models, NetlistCell, join

from .block_ram import ReadPort, WriteMode, WritePort, block_ram, both
from .common import buffer, lut, lut_ram, mux, numbered, product, word

_WRITE_MODES: tuple[WriteMode, ...] = ("hold", "new", "old")
# What the packer writes into an ALU's LUT: mode 2 adds or subtracts as I3 chooses, and the other
# two start or end a chain with a carry of 0 or 1.
_ALU_TABLES = {"10": 0b0110_0000_1001_1010, "C2L": 0, "ONE2C": 0b1111}
# For each kind of flip-flop: its reset pin, the value that it gives, and whether it acts at once.
_RESETS = {
    "": ("", LOW, False),
    "R": ("RESET", LOW, False),
    "S": ("SET", HIGH, False),
    "C": ("CLEAR", LOW, True),
    "P": ("PRESET", HIGH, True),
}


def _alu(cell: NetlistCell) -> None:
    """The LUT says whether to pass the carry on, and its first four bits give the carry if not."""
    if "RAW_ALU_LUT" in cell.stored["parameters"]:
        table = cell.number("RAW_ALU_LUT")
    else:
        cell.require(ALU_MODE=tuple(_ALU_TABLES))
        table = _ALU_TABLES[cell.text("ALU_MODE", "").lstrip("0")]
    # An input that is left open reads as 1.
    inputs = [cell.pin(name, HIGH) for name in numbered("I", 4)]
    propagate, carry = cell.wire(cell.lookup(table, inputs)), cell.pin("CIN")
    cell.assign("SUM", f"{propagate} ^ {carry}")
    cell.assign("COUT", f"{propagate} ? {carry} : {cell.lookup(table & 0xF, inputs[:2])}")


def _flip_flop(cell: NetlistCell, reset: str, value: str, asynchronous: bool) -> None:
    """It starts with the value of its reset."""
    controls = {"reset": (cell.pin(reset), value), "asynchronous": asynchronous}
    clock, enable = cell.pin("CLK"), cell.pin("CE", HIGH)
    cell.register("Q", clock, cell.pin("D"), value, enable=enable, **controls)


def _distributed_ram(cell: NetlistCell, width: int) -> None:
    address = cell.bus("WAD", 4)
    for index, (data, net) in enumerate(
        zip(cell.bus("DI", width), cell.outputs("DO", width), strict=True)
    ):
        start = cell.number(f"INIT_{index}")
        memory = lut_ram(cell, start, cell.pin("CLK"), cell.pin("WRE"), address, [data])
        cell.drive([net], cell.wire(word(memory, cell.bus("RAD", 4), 1)))


def _multiplier(cell: NetlistCell, width: int) -> None:
    registers = "AREG BREG OUT_REG OUT0_REG OUT1_REG PIPE_REG ASIGN_REG BSIGN_REG SOA_REG"
    cell.require(**dict.fromkeys(registers.split(), "0"))
    factors = []
    for name in "AB":
        bits = cell.bus(name, width)
        extended = join([*bits, both(bits[-1], cell.pin(f"{name}SIGN"))])
        # A high ASEL or BSEL would pick the shift chain.
        factors.append(f"{cell.pin(f'{name}SEL')} ? {width + 1}'bx : {extended}")
    cell.drive(cell.outputs("DOUT", 2 * width), product(cell, factors[0], factors[1], 2 * width))


def _ram_port(cell: NetlistCell, side: str, data: str) -> tuple[ReadPort, WritePort]:
    """`side` ends the names of the port's pins, and `data` those of its data pins."""
    number = {"": "", "A": "0", "B": "1"}[side]
    cell.require(READ_MODE="0", READ_MODE0="0", READ_MODE1="0")
    suffix = side and f"_{number}"
    width = cell.number(f"BIT_WIDTH{suffix}")
    chosen = f"({join(cell.bus(f'BLKSEL{side}', 3))} == 3'd{cell.number(f'BLK_SEL{suffix}')})"
    clock, enable = cell.pin(f"CLK{side}"), both(cell.pin(f"CE{side}"), chosen)
    pins = cell.bus(f"AD{side}", 14)
    address = pins[width.bit_length() - 1 :]
    # Where one port only writes, its enable is the write enable.
    writing = both(enable, cell.pin(f"WRE{side}", HIGH))
    # The address pins that a wide word leaves over enable its bytes.
    byte, places, first_output = 9 if width % 9 == 0 else 8, list(range(width)), 0
    if is_placed := "BSRAM_SUBTYPE" in cell.stored.get("attributes", {}):
        # nextpnr names the block's own pins, of which each byte has nine.
        places = [k + k // byte * (9 - byte) for k in places]
        first_output = 18 * (cell.stored["type"] == "SDP" and width < 32)
    if is_placed and not side and width >= 32:
        pins[2:4] = cell.bus("ADB", 2)
    enables = [both(writing, pins[k // byte]) if width > 9 else writing for k in range(width)]
    inputs, results = cell.bus(f"DI{data}", 36), cell.outputs(f"DO{data}", 36)[first_output:]
    outputs, reset = [results[k] for k in places], cell.pin(f"RESET{side}")
    asynchronous = cell.text("RESET_MODE", "SYNC") == "ASYNC"
    mode = _WRITE_MODES[cell.number(f"WRITE_MODE{number}")]
    return (
        ReadPort(side, clock, address, outputs, enable, reset, asynchronous),
        WritePort(side, clock, address, [inputs[k] for k in places], enables, mode),
    )


def _block_ram(cell: NetlistCell, readers: list[str], writers: list[str]) -> None:
    kind = cell.stored["type"] + cell.stored.get("attributes", {}).get("BSRAM_SUBTYPE", "")
    row = 288 if "X9" in kind else 256
    contents = sum(cell.number(f"INIT_RAM_{k:02X}") << k * row for k in range(64))
    ports = {side: _ram_port(cell, side, side * (len(readers) > 1)) for side in readers + writers}
    reads, writes = [ports[side][0] for side in readers], [ports[side][1] for side in writers]
    block_ram(cell, 64 * row, contents, reads, writes)


def _constant(cell: NetlistCell, output: str, value: str) -> None:
    cell.assign(output, value)


MODELS: Models = {
    **{
        f"LUT{n}": partial(lut, table="INIT", inputs=numbered("I", n), output="F")
        for n in range(1, 5)
    },
    **{
        f"MUX2_LUT{n}": partial(mux, select="S0", low="I0", high="I1", output="O")
        for n in range(5, 9)
    },
    "ALU": _alu,
    **{
        f"DFF{kind}{enabled}": partial(_flip_flop, reset=pin, value=value, asynchronous=at_once)
        for kind, (pin, value, at_once) in _RESETS.items()
        for enabled in ("", "E")
    },
    **{f"RAM16SDP{n}": partial(_distributed_ram, width=n) for n in (1, 2, 4)},
    **{f"MULT{n}X{n}": partial(_multiplier, width=n) for n in (9, 18, 36)},
    **dict.fromkeys(("SP", "SPX9"), partial(_block_ram, readers=[""], writers=[""])),
    **dict.fromkeys(("SDP", "SDPB", "SDPX9B"), partial(_block_ram, readers=["B"], writers=["A"])),
    **dict.fromkeys(("DP", "DPB", "DPX9B"), partial(_block_ram, readers=[*"AB"], writers=[*"AB"])),
    **dict.fromkeys(("IBUF", "OBUF", "BUFG"), partial(buffer, source="I", output="O")),
    **dict.fromkeys(("VCC", "GOWIN_VCC"), partial(_constant, output="V", value=HIGH)),
    **dict.fromkeys(("GND", "GOWIN_GND"), partial(_constant, output="G", value=LOW)),
    # These only configure the chip, or reserve a place on it.
    **dict.fromkeys(("GSR", "PINCFG", "BANDGAP", "BLOCKER_LUT", "DUMMY_CELL"), lambda cell: None),
}
