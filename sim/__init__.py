"""cocotb benches that hold logic against the Program."""
