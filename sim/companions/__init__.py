"""Checks of the files that go with the HDL: interface.json, the C headers, the register map."""
