"""Runs a netlist beside the Verilog that it came from, on the same random inputs."""

import re

from wavelut.flow import tools
from wavelut.flow.wrapper import core_view, primitives
from wavelut.sim.netlist.cells import models
from wavelut.sim.netlist.gates import to_verilog


def differing_cycles(source, netlist, cycles=600, wrapped=False):
    """The cycles in which an output bit that the source defines differs in the netlist."""
    module = core_view(netlist)[0] if wrapped else primitives(netlist)
    ports = {name: port for name, port in module["ports"].items() if name != "clk"}
    outputs = [name for name, port in ports.items() if port["direction"] == "output"]
    inputs = [name for name in ports if name not in outputs]

    def instance(kind, suffix):
        pins = [f".{name}({name}{suffix * (name in outputs)})" for name in ports]
        return f"{kind} run{suffix}(.clk(clk), {', '.join(pins)});"

    def draw(name):
        # Resets are rare, and corner values frequent.
        if name.startswith("rst"):
            return f"{name} = $random(seed) % 16 == 0;"
        corner = f"{len(ports[name]['bits'])}'d1 << {len(ports[name]['bits']) - 1}"
        return (
            f"case ($random(seed) & 7) 0: {name} = -1; 1: {name} = {corner}; 2: {name} = 7; "
            f"default: {name} = {{$random(seed), $random(seed), $random(seed)}}; endcase"
        )

    def size(name):
        return f"[{len(ports[name]['bits']) - 1}:0]"

    # A wrapper's output registers show what the source put out a cycle earlier.
    note = "".join(f"{name}_e = {name}_s;" for name in outputs)
    compare = "".join(
        f"if (^{name}_e !== 1'bx) begin seen = seen + 1; "
        f"wrong = wrong | {name}_e !== {name}_n; end "
        for name in outputs
    )
    compare = compare + note if wrapped else note + compare
    nets = [f"reg {size(name)} {name};" for name in inputs]
    nets += [f"wire {size(n)} {n}_s, {n}_n; reg {size(n)} {n}_e;" for n in outputs]
    bench = f"""module bench; reg clk = 0, wrong; integer seed = 1, seen = 0, differing = 0;
    {"".join(nets)}
    {instance(netlist.top, "_s")} {instance("gates", "_n")}
    initial begin repeat ({cycles}) begin
        {" ".join(map(draw, inputs))}
        #4 wrong = 0; {compare} differing = differing + wrong;
        #1 clk = 1; #4 clk = 0; #1;
    end $display("seen %0d differing %0d", seen, differing); end endmodule"""
    with tools.workspace() as work:
        gates = to_verilog(module, "gates", models(netlist.family))
        (work / "all.v").write_text("\n".join([source, gates, bench]))
        tools.run("iverilog", ["-g2005", "-o", "all.vvp", "-s", "bench", "all.v"], work)
        output = tools.run("vvp", ["-n", "all.vvp"], work, timeout=300)
    seen, differing = map(int, re.search(r"seen (\d+) differing (\d+)", output).groups())
    assert seen > 0.9 * cycles * len(outputs)
    return differing
