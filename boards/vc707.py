"""AMD's VC707, which amaranth-boards lacks. The pins are as in LiteX-Boards' `xilinx_vc707.py`."""

from amaranth.build import Attrs, Clock, DiffPairs, Resource
from amaranth.vendor import XilinxPlatform
from amaranth_boards.resources import LEDResources, UARTResource

_1V8 = Attrs(IOSTANDARD="LVCMOS18")


class VC707Platform(XilinxPlatform):
    device, package, speed = "xc7vx485t", "ffg1761", "2"
    default_clk = "clk200"
    resources = (
        Resource(
            "clk200", 0, DiffPairs("E19", "E18", dir="i"), Clock(200e6), Attrs(IOSTANDARD="LVDS")
        ),
        *LEDResources(pins="AM39 AN39 AR37 AT37 AR35 AP41 AP42 AU39", attrs=_1V8),
        UARTResource(0, rx="AU33", tx="AU36", attrs=_1V8),
    )
    connectors = ()
