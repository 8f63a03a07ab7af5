"""A netlist of FPGA cells as Verilog that simulators can run."""
