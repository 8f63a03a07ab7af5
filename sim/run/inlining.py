"""The table functions of an exported core as plain assignments, for long runs on Verilator.

Verilator turns an assignment into a look-up, but leaves a function as a tree of branches, which
takes four times as long. Icarus is faster with functions, so the export keeps them.
"""

import re

# Only address bits, sized numbers and comments may stand in the body. Other text is left alone.
_TABLE = re.compile(
    rb"function (?P<range>\[\d+:0\]) (?P<name>\w+)\(input (?P<address_range>\[\d+:0\]) a\);\n"
    rb" +(?P=name) =(?P<body>(?:[\s?:;]|a\[\d+\]|\d+'d\d+|// \d+\n)*+)endfunction\n"
    rb" +assign (?P<target>\w+) = (?P=name)\((?P<address>[\w\[\]{}:,' ]+)\);"
)


def inline_tables(verilog: bytes) -> bytes:
    """The same logic with the same line numbers, so that messages still fit the exported file."""

    def inline(table: re.Match[bytes]) -> bytes:
        address = table["name"] + b"$a"
        declaration = b"wire %s %s = %s;\n" % (table["address_range"], address, table["address"])
        body = table["body"].replace(b"a[", address + b"[")
        value = b"wire %s %s =%s\n" % (table["range"], table["name"], body)
        return declaration + value + b"assign %s = %s;" % (table["target"], table["name"])

    return _TABLE.sub(inline, verilog)
