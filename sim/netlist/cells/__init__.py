"""What each FPGA cell does, as lines of Verilog without delays.

Only the modes that Yosys and nextpnr emit for our cores are modelled. Any other cell or mode is
refused, never guessed.
"""

from importlib import import_module

from wavelut.flow import families
from wavelut.flow.netlist import Netlist
from wavelut.flow.wrapper import primitives
from wavelut.sim.netlist.gates import Models, to_verilog


def models(family: str) -> Models:
    """The cell models of a family, from the modules of this folder that it names."""
    modules = (import_module(f".{name}", __name__) for name in families.find(family).cell_models)
    return {kind: model for module in modules for kind, model in module.MODELS.items()}


def netlist_verilog(netlist: Netlist) -> str:
    """A synthesized or placed netlist as one flat module, with the ports that it has."""
    return to_verilog(primitives(netlist), netlist.top, models(netlist.family))
