"""A bench for each kind of design: a core, its bus, a board.

A file `*_bench.py` is a cocotb test, which runs inside the simulator. The other modules plan such
a run and judge its outcome.
"""
