"""cocotb benches that check logic against the Program."""
