"""What each FPGA cell does, as lines of Verilog without delays.

Only the modes that Yosys and nextpnr emit for our cores are modelled. Any other cell or mode is
refused, never guessed.
"""

from wavelut.flow.devices import XILINX
from wavelut.flow.netlist import Netlist
from wavelut.flow.wrapper import primitives
from wavelut.sim.netlist.gates import to_verilog

from . import ecp5, ice40, xilinx, xilinx_dsp, xilinx_ram

MODELS = {
    **dict.fromkeys(XILINX, xilinx.MODELS | xilinx_dsp.MODELS | xilinx_ram.MODELS),
    "ecp5": ecp5.MODELS,
    "ice40": ice40.MODELS,
}


def netlist_verilog(netlist: Netlist) -> str:
    """A synthesized or placed netlist as one flat module, with the ports that it has."""
    return to_verilog(primitives(netlist), netlist.top, MODELS[netlist.family])
