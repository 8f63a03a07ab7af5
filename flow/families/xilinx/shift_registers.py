"""Turns shift-register LUTs into flip-flops, since the open placers cannot time paths into them."""

from wavelut.flow.netlist import Module, add_cell, unused_nets

# The pins of each kind's address, and its output from the last stage.
_KINDS = {"SRL16E": (("A0", "A1", "A2", "A3"), "Q15"), "SRLC32E": (("A",), "Q31")}


def unroll(module: Module) -> None:
    """Replace each shift register of a fixed length by a chain of flip-flops."""
    nets = unused_nets(module)
    for name, cell in list(module["cells"].items()):
        if cell["type"] not in _KINDS:
            continue
        pins, (address_pins, last) = cell["connections"], _KINDS[cell["type"]]
        address = [bit for pin in address_pins for bit in pins[pin]]
        if set(address) - {"0", "1"} or "1" in cell["parameters"].get("IS_CLK_INVERTED", ""):
            continue
        del module["cells"][name]
        taps = [(int("".join(reversed(address)), 2), net) for net in pins.get("Q", ())]
        taps += [((1 << len(address)) - 1, net) for net in pins.get(last, ())]
        inner = [(stage, next(nets)) for stage in range(max(stage for stage, _ in taps))]
        sources = [pins["D"][0], *(net for _, net in inner)]
        start = int(cell["parameters"].get("INIT", "0"), 2)
        for stage, net in inner + taps:
            inputs = {"C": pins["CLK"][0], "CE": pins["CE"][0], "R": "0", "D": sources[stage]}
            parameters = {"INIT": str(start >> stage & 1)}
            add_cell(module, f"{name}${net}", "FDRE", parameters, inputs, {"Q": net})
