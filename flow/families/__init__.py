"""What differs between FPGA families."""
