"""Hand-written Verilog that makes Yosys use each kind of cell."""


def _memory(name, width, address_bits, style, logic):
    values = f"{{3{{k * 32'h9e3779b1 ^ k * k * 32'd{width}}}}} >> 5"
    return f"""
    {style} reg [{width - 1}:0] {name}_words [0:{(1 << address_bits) - 1}];
    initial for (k = 0; k < {1 << address_bits}; k = k + 1) {name}_words[k] = {values};
    {logic}"""


def rom(name, width, bits):
    logic = f"always @(posedge clk) if (en) {name} <= {name}_words[r[{bits - 1}:0]];"
    return f"output reg [{width - 1}:0] {name}", _memory(
        name, width, bits, '(* rom_style = "block" *)', logic
    )


def ram(name, width, bits, read="r", transparent=False):
    """A block RAM that is written at `w`, and read at `read`."""
    write, read = f"w[{bits - 1}:0]", f"{read}[{bits - 1}:0]"
    value = f"{name}_words[{read}]"
    logic = f"""initial {name} = 0; always @(posedge clk) begin
        if (we) {name}_words[{write}] <= d;
        {name} <= {value};
        {f"if (we && {write} == {read}) {name} <= d;" * transparent}
        if (rst) {name} <= 0; end"""
    return f"output reg [{width - 1}:0] {name}", _memory(
        name, width, bits, '(* ram_style = "block" *)', logic
    )


def lut_ram(name, width, bits, read="r"):
    logic = f"""always @(posedge clk) if (we) {name}_words[w[{bits - 1}:0]] <= d;
    assign {name} = {name}_words[{read}[{bits - 1}:0]];"""
    return f"output [{width - 1}:0] {name}", _memory(name, width, bits, "", logic)


def registers(name, width, logic, inner=""):
    return (
        f"output reg signed [{width - 1}:0] {name} = 0",
        f"{inner}\nalways @(posedge clk) {logic}",
    )


PIPELINED = registers(
    "piped",
    30,
    "if (en) begin a1 <= a; a2 <= a1; b1 <= b; m <= a2 * b1; piped <= rst ? 0 : m - 30'sd77; end",
    "reg signed [15:0] a1 = 0, a2 = 0; reg signed [11:0] b1 = 0; reg signed [27:0] m = 0;",
)
ACCUMULATED = registers("summed", 32, "if (en) summed <= summed + $signed(d[9:0]) * b;")
UNSIGNED = "output [19:0] plain", "assign plain = d[9:0] * w[9:0];"
PRE_ADDED = registers(
    "folded",
    32,
    "begin ad <= $signed(d[11:0]) + b; folded <= ad * a + $signed(d[31:8]); end",
    "reg signed [12:0] ad = 0;",
)
WIDE = registers("wide", 50, "wide <= $signed(d[29:0]) * $signed(d[51:32]);")
ASYNCHRONOUS = (
    "output reg [3:0] cleared = 4'b0101",
    "always @(posedge clk or posedge rst) if (rst) cleared <= 4'b0101; else if (en) cleared <= d;",
)


def design(*pieces):
    ports, bodies = zip(*pieces, strict=True)
    return f"""module top(input clk, rst, en, we, input [12:0] r, w, input [71:0] d,
    input signed [15:0] a, input signed [11:0] b, {", ".join(ports)});
    integer k;
    {"".join(bodies)}
    endmodule
    """


EVERY_KIND = design(
    *(rom("o1", 18, 8), ram("o2", 9, 6), ram("o3", 36, 5, transparent=True), ram("o4", 4, 7, "w")),
    *(lut_ram("o5", 4, 4), PIPELINED, ACCUMULATED, UNSIGNED, ASYNCHRONOUS),
)
OTHER_MODES = design(
    *(rom("o1", 2, 12), rom("o2", 36, 10), ram("o3", 72, 4), ram("o4", 4, 11)),
    *(ram("o5", 18, 6, "w", transparent=True), lut_ram("o6", 2, 7), lut_ram("o7", 3, 6, "w")),
    *(lut_ram("o8", 7, 6), PRE_ADDED, WIDE),
)
