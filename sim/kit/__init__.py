"""A driver, a monitor and a scoreboard for a user's own cocotb bench: see `wavelut.testbench`."""
