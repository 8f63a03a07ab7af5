"""Counts the LUT sites that a netlist occupies once it is packed, which is more than its LUTs.

A carry bit takes the LUT beside it even if that computes nothing, and some packers add cells to
start and to end a chain. Each function gives the sites that its packer adds to the listed LUTs.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from .netlist import Bit, Module

Pins = dict[str, list[Bit]]
# nextpnr drives the constants 0 and 1 from a LUT each.
_CONSTANT_DRIVERS = 2


class Packing(NamedTuple):
    """What a packer wastes, for the estimate of a core that has not been synthesized.

    A carry chain takes its bits rounded up to a multiple of `chain_step`, and `chain_ends` more
    sites. Synthesis builds an adder of up to `soft_adder` bits from LUTs alone. A LUT shares the
    site of the carry bit that it feeds if it has at most `shared_inputs` inputs. Unless a site has
    a `bypass`, a flip-flop that is not the only reader of a LUT takes a site of its own.
    """

    chain_step: int = 1
    chain_ends: int = 0
    soft_adder: int = 2
    shared_inputs: int = 0
    bypass: bool = True


def xilinx(module: Module) -> int:
    """A carry bit or a wide multiplexer is wired to the LUTs beside it, which pass a signal on."""
    readers = _readers(module)
    wired: list[Bit] = []
    for pins in _cells(module, "CARRY4", "CARRY8"):
        results = [*enumerate(pins.get("O", ())), *enumerate(pins.get("CO", ()))]
        wired += pins["S"][: max((k + 1 for k, bit in results if readers[bit]), default=0)]
    wired += [pins["S"][0] for pins in _cells(module, "MUXCY")]
    # Before the Virtex-5, a chain's last bit can have a sum and no carry.
    stages = {(pins["S"][0], pins["CI"][0]) for pins in _cells(module, "MUXCY")}
    ends = ((pins["LI"][0], pins["CI"][0]) for pins in _cells(module, "XORCY"))
    wired += [end[0] for end in ends if end not in stages]
    first_level = "MUXF5" if any(_cells(module, "MUXF5")) else "MUXF7"
    wired += [pins[side][0] for pins in _cells(module, first_level) for side in ("I0", "I1")]
    return len(wired) - len(_lut_inputs(module).keys() & set(wired))


def series7(module: Module) -> int:
    """nextpnr takes whole CARRY4 cells, and passes both operands of each bit through its site.

    A LUT that feeds a carry bit moves into that site only if they need five inputs in all.
    """
    placed = [cell for cell in module["cells"].values() if cell["type"] == "SLICE_LUTX"]
    if placed:
        # The two halves of a site are called A6LUT and A5LUT, for instance.
        return len({cell["attributes"]["NEXTPNR_BEL"][:-4] for cell in placed}) - len(placed)
    luts, readers, extra = _lut_inputs(module), _readers(module), 0
    for pins in _cells(module, "CARRY4"):
        for operands in zip(pins["S"], pins["DI"], strict=True):
            own = [luts[bit] for bit in operands if bit in luts and readers[bit] == 1]
            if len(own) == 2 and len(own[0] | own[1]) <= 5:
                extra -= 1
            elif not own or len(own[0]) > 4:
                extra += 1
    wired = [pins[side][0] for pins in _cells(module, "MUXF7") for side in ("I0", "I1")]
    return extra + len(wired) - len(luts.keys() & set(wired))


def ecp5(module: Module) -> int:
    """nextpnr spends a slice of two sites to start each carry chain, and another to end it."""
    if any(_cells(module, "TRELLIS_COMB")):
        return 0
    slices = list(_cells(module, "CCU2C"))
    carries = {bit for pins in slices for bit in pins.get("COUT", ())}
    return 4 * sum(pins["CIN"][0] not in carries for pins in slices) + _CONSTANT_DRIVERS


def ice40(module: Module) -> int:
    """A logic cell holds a LUT, a carry on two of its inputs, and a flip-flop that alone reads it.

    A carry that comes from the fabric, or goes there, takes one more cell.
    """
    if any(_cells(module, "ICESTORM_LC")):
        return 0
    readers, luts = _readers(module), list(_cells(module, "SB_LUT4"))
    carries = list(_cells(module, "SB_CARRY"))
    hosts = Counter((pins["I1"][0], pins["I2"][0]) for pins in luts)
    lone_carries = (Counter((pins["I0"][0], pins["I1"][0]) for pins in carries) - hosts).total()
    results = {pins["O"][0] for pins in luts}
    stored = [pins["D"][0] for pins in _cells(module, "SB_DFF")]
    lone_ffs = sum(bit not in results or readers[bit] > 1 for bit in stored)
    inside = {pins["CO"][0] for pins in carries}
    entries = sum(pins["CI"][0] not in (*"01", *inside) for pins in carries)
    onward, summed = {pins["CI"][0] for pins in carries}, {pins["I3"][0] for pins in luts}
    exits = sum(readers[bit] > (bit in onward) + (bit in summed) for bit in inside)
    # The flip-flops of a tile share one set or reset, so a chain may be cut where that changes.
    sums = {pins["O"][0] for pins in luts if pins["I3"][0] in inside}
    on_chains = (pins for pins in _cells(module, "SB_DFF") if pins["D"][0] in sums)
    exits += len({bit for pins in on_chains for pin in "RS" for bit in pins.get(pin, ())})
    return lone_carries + lone_ffs + entries + exits + _CONSTANT_DRIVERS


def _cells(module: Module, *kinds: str) -> Iterator[Pins]:
    """The pins of each cell whose type starts with one of `kinds`."""
    cells = module["cells"].values()
    return (cell["connections"] for cell in cells if cell["type"].startswith(kinds))


def _inputs(cell: dict[str, Any]) -> list[Bit]:
    directions, pins = cell.get("port_directions", {}), cell["connections"].items()
    return [bit for pin, bits in pins if directions.get(pin) == "input" for bit in bits]


def _readers(module: Module) -> Counter[Bit]:
    """How many pins and ports read each net."""
    ports = (port for port in module["ports"].values() if port["direction"] != "input")
    readers = Counter(bit for port in ports for bit in port["bits"])
    readers.update(bit for cell in module["cells"].values() for bit in _inputs(cell))
    return readers


def _lut_inputs(module: Module) -> dict[Bit, set[Bit]]:
    """The nets that each Xilinx LUT reads, by the net that it drives."""
    return {
        cell["connections"]["O"][0]: set(_inputs(cell))
        for cell in module["cells"].values()
        if cell["type"].startswith(("LUT", "INV")) and "O" in cell["connections"]
    }
