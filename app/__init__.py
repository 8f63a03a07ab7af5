"""From a table of measurements to verified FPGA logic."""
