"""Amaranth components, their schedule, and Verilog and VHDL export."""
