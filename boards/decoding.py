"""The logic that an iCE40 bitstream configures, as Verilog, by way of Project IceStorm's tools."""

from wavelut.flow import tools

from .catalog import Board


def decode(bitstream: bytes, board: Board, top: str) -> bytes:
    """The module `top`. A port is whatever the bitstream connects to that pad of `board`."""
    pins = "".join(f"set_io {pad.port} {pad.location}\n" for pad in board.pads)
    with tools.workspace() as work:
        (work / "top.bit").write_bytes(bitstream)
        (work / "top.pcf").write_text(pins)
        tools.run("iceunpack", ["top.bit", "top.asc"], work)
        options = ["-s", "-n", top, "-d", str(board.part.package), "-p", "top.pcf"]
        (work / "decoded.v").write_text(tools.run("icebox_vlog", [*options, "top.asc"], work))
        # That declares its ports twice, which simulators refuse, and has no model of block RAM.
        script = [
            "read_verilog -defer +/ice40/cells_sim.v",
            "read_verilog decoded.v",
            f"hierarchy -top {top}",
            *("proc", "flatten", "opt_expr", "opt_clean -purge", "write_verilog -noattr flat.v"),
        ]
        tools.run("yosys", ["-p", "; ".join(script)], work)
        return (work / "flat.v").read_bytes()
