"""Workarounds for GHDL 2, whose synthesis turns the VHDL into Verilog for Yosys."""

import re

_TYPE = re.compile(r"type (\w+) is array \(0 to (\d+)(\) of unsigned\(\d+ downto 0\);)")
_TABLE = re.compile(
    r'\b(?P<head>(?:constant|signal) \w+ : )(?P<type>\w+) := \((?P<words>[\s,"01]+")'
)


def padded(vhdl: str) -> str:
    """GHDL may take a table whose last 32 bits are equal for a constant.

    To prevent that, such a table gets a type with two more words, which no address can reach.
    """
    types = {name for name, *_ in _TYPE.findall(vhdl)}

    def with_longer(kind: re.Match[str]) -> str:
        return f"{kind[0]} type \\longer {kind[1]}\\ is array (0 to {int(kind[2]) + 2}{kind[3]}"

    def pad(table: re.Match[str]) -> str:
        words = re.findall("[01]+", table["words"])
        bits, width = "".join(words), len(words[0])
        if table["type"] not in types or len(bits) <= 32 or len(set(bits[-32:])) > 1:
            return table[0]
        more = "".join(f', "{(pair * width)[:width]}"' for pair in ("01", "10"))
        return f"{table['head']}\\longer {table['type']}\\ := ({table['words']}{more}"

    return _TYPE.sub(with_longer, _TABLE.sub(pad, vhdl))


def verilog_in(output: str) -> str:
    """GHDL prints notes first, and writes a constant of over 32 bits as a string."""
    verilog = output[output.index("module ") :]
    # The same product, in the form that Yosys gives the same gates as the exported Verilog's.
    verilog = re.sub(r"(\S+) \* (\S+); // smul", r"$signed(\1) * $signed(\2);", verilog)
    return re.sub(r'"([01XZ]+)"', lambda bits: f"{len(bits[1])}'b{bits[1]}", verilog)
