"""Workarounds for GHDL 2, whose synthesis turns the VHDL into Verilog for Yosys."""

import re

_TABLE = re.compile(
    r"(?P<head>type (?P<type>\w+) is array \(0 to )(?P<last>\d+)"
    r"(?P<body>\) of unsigned\((?P<top>\d+) downto 0\);\s+\w+ \w+ : (?P=type) := \("
    r'(?P<words>[\s,"01]+"))'
)


def padded(vhdl: str) -> str:
    """GHDL may take a table whose last 32 bits are equal for a constant.

    To prevent that, such a table gets two more words, which no address can reach.
    """

    def pad(table: re.Match[str]) -> str:
        bits, width = re.sub("[^01]", "", table["words"]), int(table["top"]) + 1
        if len(bits) <= 32 or len(set(bits[-32:])) > 1:
            return table[0]
        words = "".join(f', "{(pair * width)[:width]}"' for pair in ("01", "10"))
        return f"{table['head']}{int(table['last']) + 2}{table['body']}{words}"

    return _TABLE.sub(pad, vhdl)


def verilog_in(output: str) -> str:
    """GHDL prints notes first, and writes a constant of over 32 bits as a string."""
    verilog = output[output.index("module ") :]
    # The same product, in the form that Yosys gives the same gates as the exported Verilog's.
    verilog = re.sub(r"(\S+) \* (\S+); // smul", r"$signed(\1) * $signed(\2);", verilog)
    return re.sub(r'"([01XZ]+)"', lambda bits: f"{len(bits[1])}'b{bits[1]}", verilog)
