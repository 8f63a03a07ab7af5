"""Compiling a design and running a cocotb bench on it."""
