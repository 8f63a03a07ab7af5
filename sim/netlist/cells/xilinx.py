"""Xilinx LUTs, carry chains, flip-flops, LUT memories and buffers."""

from functools import partial

from wavelut.sim.netlist.gates import HIGH, LOW, Models, NetlistCell

from .common import buffer, lut, lut_ram, mux, numbered, word


def _flip_flop(cell: NetlistCell, reset: str, value: str, *, asynchronous: bool = False) -> None:
    cell.require_no_inversion()
    cell.register(
        "Q",
        cell.pin("C"),
        cell.pin("D"),
        f"1'b{cell.text('INIT', 'x')[-1]}",
        enable=cell.pin("CE"),
        reset=(cell.pin(reset), value),
        asynchronous=asynchronous,
    )


def _carry(cell: NetlistCell) -> None:
    cell.require(CARRY_TYPE="SINGLE_CY8")
    carry = cell.wire(f"{cell.pin('CI')} | {cell.pin('CYINIT')}")
    selects = cell.pins("S")
    for index, (select, data) in enumerate(zip(selects, cell.bus("DI", len(selects)), strict=True)):
        cell.assign("O", f"{select} ^ {carry}", index)
        carry = cell.wire(f"{select} ? {carry} : {data}")
        cell.assign("CO", carry, index)


def _shift_register(cell: NetlistCell, address_bits: int) -> None:
    cell.require_no_inversion()
    depth = 1 << address_bits
    stages = cell.state(depth, cell.number("INIT"))
    shifted = f"{{{stages}[{depth - 2}:0], {cell.pin('D')}}}"
    cell.update(stages, cell.pin("CLK"), shifted, enable=cell.pin("CE"))
    cell.assign("Q", word(stages, cell.bus("A", address_bits), 1))
    cell.assign(f"Q{depth - 1}", f"{stages}[{depth - 1}]")


def _one_bit_ram(
    cell: NetlistCell, address_bits: int, clock: str, address: str, data: str, reads: dict[str, str]
) -> None:
    """`reads` has the address of each output."""
    cell.require_no_inversion()
    written = cell.bus(address, address_bits), [cell.pin(data)]
    memory = lut_ram(cell, cell.number("INIT"), cell.pin(clock), cell.pin("WE"), *written)
    for output, name in reads.items():
        cell.assign(output, word(memory, cell.bus(name, address_bits), 1))


def _many_port_ram(cell: NetlistCell, address_bits: int, ports: str) -> None:
    """Each port has a memory of 64 bits. All are written at the last port's address."""
    cell.require_no_inversion()
    width, address = 64 >> address_bits, cell.bus(f"ADDR{ports[-1]}", address_bits)
    for port in ports:
        start, data = cell.number(f"INIT_{port}"), cell.bus(f"DI{port}", width)
        memory = lut_ram(cell, start, cell.pin("WCLK"), cell.pin("WE"), address, data)
        value = word(memory, cell.bus(f"ADDR{port}", address_bits), width)
        cell.drive(cell.outputs(f"DO{port}", width), cell.wire(value, width))


def _clock_control(cell: NetlistCell) -> None:
    cell.require_no_inversion()
    if [cell.pin(name) for name in ("S0", "CE0", "S1")] != [HIGH, HIGH, LOW]:
        cell.refuse("a clock that is gated or switched")
    buffer(cell, "I0", "O")


def _differential_input(cell: NetlistCell) -> None:
    cell.assign("O", f"{cell.pin('I')} != {cell.pin('IB')} ? {cell.pin('I')} : 1'bx")


_synthesized_ram = partial(_one_bit_ram, clock="WCLK", address="A", data="D")
_placed_ram = partial(_one_bit_ram, clock="CLK", address="WADR", data="I", reads={"O": "RADR"})

MODELS: Models = {
    **{
        f"LUT{n}": partial(lut, table="INIT", inputs=numbered("I", n), output="O")
        for n in range(1, 7)
    },
    **{f"MUXF{n}": partial(mux, select="S", low="I0", high="I1", output="O") for n in range(5, 10)},
    "INV": lambda cell: cell.assign("O", f"!{cell.pin('I')}"),
    "MUXCY": partial(mux, select="S", low="DI", high="CI", output="O"),
    "XORCY": lambda cell: cell.assign("O", f"{cell.pin('CI')} ^ {cell.pin('LI')}"),
    "CARRY4": _carry,
    "CARRY8": _carry,
    "FDRE": partial(_flip_flop, reset="R", value=LOW),
    "FDSE": partial(_flip_flop, reset="S", value=HIGH),
    "FDCE": partial(_flip_flop, reset="CLR", value=LOW, asynchronous=True),
    "FDPE": partial(_flip_flop, reset="PRE", value=HIGH, asynchronous=True),
    "SRL16E": partial(_shift_register, address_bits=4),
    "SRLC16E": partial(_shift_register, address_bits=4),
    "SRLC32E": partial(_shift_register, address_bits=5),
    **{
        f"RAM{1 << bits}X1{kind}": partial(_synthesized_ram, address_bits=bits, reads=reads)
        for bits in range(4, 10)
        for kind, reads in (("S", {"O": "A"}), ("D", {"SPO": "A", "DPO": "DPRA"}))
    },
    "RAM32M": partial(_many_port_ram, address_bits=5, ports="ABCD"),
    "RAM64M": partial(_many_port_ram, address_bits=6, ports="ABCD"),
    "RAM32M16": partial(_many_port_ram, address_bits=5, ports="ABCDEFGH"),
    "RAM64M8": partial(_many_port_ram, address_bits=6, ports="ABCDEFGH"),
    "RAMD32": partial(_placed_ram, address_bits=5),
    "RAMD64E": partial(_placed_ram, address_bits=6),
    **dict.fromkeys(("IBUF", "OBUF", "BUFG"), partial(buffer, source="I", output="O")),
    "IBUFDS": _differential_input,
    "BUFGCTRL": _clock_control,
}
