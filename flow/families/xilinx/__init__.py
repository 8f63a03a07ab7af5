"""The Xilinx families."""
