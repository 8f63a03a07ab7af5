"""Turns free text into identifiers and comments that are safe in Verilog, VHDL and C."""

import re
import unicodedata
from collections import Counter

from wavelut.model.errors import WavelutError
from wavelut.model.port import Port
from wavelut.model.program import Program

CONTROL_PORTS = ("clk", "rst", "ce", "in_valid", "in_ready", "out_valid")
MAX_LENGTH = 64

# Tools read Verilog as SystemVerilog, and VHDL as VHDL-2008, so their words count too.
_VERILOG = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before
begin bind bins binsof bit bool break buf bufif0 bufif1 byte case casex casez cell chandle checker
class clocking cmos config const constraint context continue cover covergroup coverpoint cross
deassign default defparam design disable dist do edge else end endcase endchecker endclass
endclocking endconfig endfunction endgenerate endgroup endinterface endmodule endpackage
endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually
expect export extends extern final first_match for force foreach forever fork forkjoin function
generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies
import incdir include initial inout input inside instance int integer interconnect interface
intersect join join_any join_none large let liblist library local localparam logic longint
macromodule matches medium modport module nand negedge nettype new nexttime nmos nor
noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive
priority program property protected pull0 pull1 pulldown pullup pulsestyle_ondetect
pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime ref reg reject_on
release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime
s_until s_until_with scalared sequence shortint shortreal showcancelled signed small soft solve
specify specparam static string strong strong0 strong1 struct super supply0 supply1 sync_accept_on
sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0 tranif1
tri tri0 tri1 triand trior trireg type typedef union unique unique0 unsigned until until_with
untyped use uwire var vectored virtual void wait wait_order wand weak weak0 weak1 while wildcard
wire with within wone wor wreal xnor xor
"""
_VHDL = """
abs access after all architecture array assume_guarantee attribute block body buffer bus component
configuration constant disconnect downto elsif entity exit fairness file generic group guarded
impure in inertial is label linkage literal loop map mod next of on open others out port postponed
procedure process range record register reject rem report restrict_guarantee rol ror select
severity shared signal sla sll sra srl subtype then to transport unaffected units variable vmode
vprop vunit when
ieee std work std_logic std_logic_vector rising_edge to_integer resize shift_left shift_right
"""
_RESERVED = frozenset([*_VERILOG.split(), *_VHDL.split(), *CONTROL_PORTS])


def check_name(name: str) -> None:
    """Refuses a name that cannot be a Verilog module, a VHDL entity and a file."""
    if len(name) > MAX_LENGTH or not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name):
        raise WavelutError(
            f"{name!r} cannot name a core: use up to {MAX_LENGTH} ASCII letters, digits and single "
            "underscores, beginning with a letter and not ending with an underscore"
        )
    if name.lower() in _RESERVED:
        raise WavelutError(
            f"{name!r} cannot name a core: the word is reserved in its Verilog or VHDL"
        )


def identifier(text: str) -> str:
    """The ASCII letters and digits of `text`, in lower case and joined by single underscores."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "_".join(re.findall(r"[a-z0-9]+", plain))[:MAX_LENGTH].rstrip("_")


def title_of(port: Port) -> str:
    """What a port carries, for a comment."""
    label = "" if port.label is None else f", score of {quoted(port.label)}"
    if port.positive is not None and not port.classes:
        label = f", log-odds of {quoted(port.positive)}"
    return quoted(port.column) + label + (f" in {quoted(port.unit)}" if port.unit else "")


def quoted(text: str) -> str:
    """`text` in quotes, with an escape for each character that could act in a comment."""
    unsafe = re.compile(r"[^\w .,:;()\[\]%+=<>-]", re.ASCII)
    return '"' + unsafe.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + '"'


def c_string(text: str) -> str:
    """A C literal of `text` in UTF-8. An octal escape, unlike a hexadecimal one, ends by itself."""
    plain = range(32, 127)
    spelled = (chr(b) if b in plain and b not in b'"\\?' else f"\\{b:03o}" for b in text.encode())
    return f'"{"".join(spelled)}"'


class Namespace:
    """Hands out identifiers that differ from each other and from all reserved words."""

    def __init__(self, *taken: str) -> None:
        self._taken = {*_RESERVED, *(name.lower() for name in taken)}
        self._clashes: Counter[str] = Counter()

    def claim(self, text: str) -> str:
        """An identifier like `text`, which must begin with an ASCII letter."""
        name = stem = identifier(text)
        while name in self._taken:
            self._clashes[stem] += 1
            name = f"{stem}_{self._clashes[stem] + 1}"
        self._taken.add(name)
        return name


def port_names(program: Program, *taken: str) -> tuple[list[str], list[str]]:
    """The names of the input ports and of the output ports."""
    space = Namespace(*taken)

    def claim(prefix: str, position: int, port: Port) -> str:
        stem = identifier(port.column if port.label is None else f"{port.column} {port.label}")
        return space.claim(f"{prefix} {stem or position}")

    return (
        [claim("x", position, port) for position, port in enumerate(program.inputs)],
        [claim("out" if out.flag else "y", k, out.port) for k, out in enumerate(program.outputs)],
    )
