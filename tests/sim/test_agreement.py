"""Random Programs give the interpreter's results in Amaranth, Verilator, Icarus and GHDL."""

# amaranth: UnusedElaboratable=no
from typing import get_args

import pytest
from amaranth.hdl import ClockDomain, Module
from amaranth.sim import Simulator
from cores import Core, passed, reference_for
from programs import network_over, random_joints, random_program, random_series

from wavelut.hw.components import Network
from wavelut.model.program import Operation
from wavelut.model.quantize.words.flags import FLAGS, with_flags


def program_of(seed):
    if seed in JOINT_SEEDS:
        return random_joints(seed)
    if seed % 2:
        return random_program(seed)
    program = random_series(seed)
    return with_flags(program, network_over(program), FLAGS)


SEEDS, JOINT_SEEDS = range(12), (10, 11)


def in_amaranth(program, script):
    """The outputs in the cycles in which a result is due."""
    top, found = Module(), []
    top.domains.sync = sync = ClockDomain()
    top.submodules.core = core = Network(program)

    async def bench(context):
        for cycle, codes in enumerate(script.codes.tolist()):
            context.set(sync.rst, bool(script.reset[cycle]))
            for port, code in zip(core.inputs, [bool(script.valid[cycle]), *codes], strict=True):
                context.set(port, code)
            if script.compared[cycle] and context.get(core.out_valid):
                found.append([context.get(port) for port in core.outputs[1:]])
            await context.tick()

    simulator = Simulator(top)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return found


@pytest.mark.parametrize(
    "seed", [pytest.param(s, marks=[pytest.mark.slow] * (s not in (0, 1, 10))) for s in SEEDS]
)
def test_all_five_agree(tools, tmp_path, seed):
    core = Core(reference_for(program_of(seed)), tmp_path)
    script = core.bench().first_script()
    expected = script.expected[script.due & script.compared]
    assert in_amaranth(core.reference.program, script) == expected.tolist()
    for simulator in "icarus", "verilator", "ghdl":
        assert passed(core.check_rtl(simulator)).samples >= len(expected)


def test_the_seeds_hold_every_operation_and_kind_of_word():
    programs = list(map(program_of, SEEDS))
    assert {type(step) for p in programs for step in p.operations} == set(get_args(Operation))
    ports = [port for program in programs for port in program.inputs]
    assert {port.signed for port in ports} == {False, True}
    assert min(port.width for port in ports) == 1
    assert max(port.width for port in ports) > 32
