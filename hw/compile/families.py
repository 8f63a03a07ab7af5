"""What the schedule knows of an FPGA family: the size of its LUTs and how long logic takes."""

from dataclasses import asdict, dataclass, replace

from wavelut.model.errors import WavelutError


@dataclass(frozen=True)
class Delays:
    """Nanoseconds, each with the routing that leads to the element."""

    register: float
    lut: float
    adder: float
    carry_bit: float
    # For each address bit beyond the `lut_inputs` that one LUT takes.
    wide_lut: float
    lut_inputs: int
    # For each doubling of the LUTs that one signal drives.
    fanout: float

    def table(self, address_bits: int, loads: int) -> float:
        beyond = max(address_bits - self.lut_inputs, 0)
        return self.lut + self.wide_lut * beyond + self.spread(loads)

    def add(self, width: int) -> float:
        return self.adder + self.carry_bit * width

    def times(self, factor: float) -> "Delays":
        delays = {name: value for name, value in asdict(self).items() if name != "lut_inputs"}
        return replace(self, **{name: factor * value for name, value in delays.items()})

    def spread(self, loads: int) -> float:
        return self.fanout * loads.bit_length()


@dataclass(frozen=True)
class Sizes:
    """LUTs, on average, as Yosys maps them."""

    # For each two-way choice in a table that is too wide for one LUT.
    multiplexer: float
    # Beside one LUT for each bit, where tables do not fold.
    adder_extra: float = 0.0


@dataclass(frozen=True)
class Family:
    name: str
    lut_inputs: int
    sizes: Sizes
    delays: Delays

    @property
    def folds(self) -> bool:
        """Whether the LUT of an adder's bit has inputs to spare that synthesis will use."""
        return self.lut_inputs == 6

    @property
    def term_inputs(self) -> int:
        """The widest address at which a table that is added to a sum is still at its cheapest."""
        return self.lut_inputs - self.folds


_XILINX, _XILINX_LUT4 = Sizes(0.55), Sizes(0.35)
_ECP5 = Family("ecp5", 4, Sizes(0.35, 0.5), Delays(0.55, 0.75, 1.3, 0.025, 0.35, 4, 0.12))
_ICE40_HX = Family("ice40", 4, Sizes(0.7), Delays(1.2, 1.3, 1.9, 0.15, 1.1, 4, 0.15))
_FAMILIES = {
    family.name: family
    for family in (
        Family("xcup", 6, _XILINX, Delays(0.3, 0.35, 0.65, 0.01, 0.2, 6, 0.05)),
        Family("xcu", 6, _XILINX, Delays(0.4, 0.45, 0.8, 0.015, 0.25, 6, 0.06)),
        Family("xc7", 6, _XILINX, Delays(0.6, 0.6, 1.1, 0.03, 0.3, 6, 0.08)),
        Family("xc6v", 6, _XILINX, Delays(0.7, 0.7, 1.2, 0.03, 0.35, 6, 0.09)),
        Family("xc5v", 6, _XILINX, Delays(0.8, 0.85, 1.4, 0.03, 0.4, 6, 0.1)),
        Family("xc4v", 4, _XILINX_LUT4, Delays(0.8, 0.85, 1.6, 0.045, 0.45, 4, 0.14)),
        Family("xc2vp", 4, _XILINX_LUT4, Delays(1.0, 1.1, 2.0, 0.05, 0.5, 4, 0.17)),
        Family("xc2v", 4, _XILINX_LUT4, Delays(1.2, 1.3, 2.4, 0.06, 0.6, 4, 0.2)),
        Family("xcve", 4, _XILINX_LUT4, Delays(1.7, 1.8, 3.2, 0.08, 0.8, 4, 0.28)),
        Family("xcv", 4, _XILINX_LUT4, Delays(2.2, 2.3, 4.0, 0.1, 1.0, 4, 0.35)),
        _ECP5,
        _ICE40_HX,
    )
}
# One netlist routed at 116, 86 and 46 MHz on an HX, an LP and an UltraPlus.
_FAMILIES |= {
    name: replace(_ICE40_HX, delays=_ICE40_HX.delays.times(slower))
    for name, slower in (("ice40lp", 1.35), ("ice40up", 2.5))
}
# With no part named, the logic is shaped for six-input LUTs and still meets its clock on an ECP5.
_PORTABLE = replace(_FAMILIES["xcup"], delays=_ECP5.delays)


def find_family(name: str | None) -> Family:
    if name is None:
        return _PORTABLE
    if name not in _FAMILIES:
        raise WavelutError(f"unknown FPGA family {name!r}; choose from {', '.join(_FAMILIES)}")
    return _FAMILIES[name]
