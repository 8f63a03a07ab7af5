"""The names of the Xilinx families."""

from .families.xilinx import FAMILIES

XILINX = [family.name for family in FAMILIES]
