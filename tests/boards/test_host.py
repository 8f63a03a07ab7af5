"""The host driver on a bad line. tests/app/test_boards.py has it talk to real netlists."""

import os
import random
from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import random_codes, series_program, small_program
from systems import awkward_program, exported

from wavelut.boards import frames, host
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program
from wavelut.sim.benches.board import ask
from wavelut.sim.run.failure import CheckFailed

PROGRAMS = [awkward_program(), series_program()]
PROTOCOLS = {program: frames.Protocol(exported(program)[1], 77) for program in PROGRAMS}


@dataclass
class Line:
    """A serial port with a board in software, on which each byte may be lost, changed or late."""

    program: Program
    trouble: float = 0
    seed: int = 0
    hello: int = 77 | 1 << frames.FINGERPRINT_BITS
    name: str = "the line"
    arrived: bytearray = field(default_factory=bytearray)

    def __post_init__(self):
        self.random = random.Random(self.seed)
        self.history = random_codes(self.program, self.program.warmup + 1).tolist()

    def noisy(self, content):
        for byte in content:
            if self.random.random() >= self.trouble:
                yield byte
            elif self.random.random() < 0.5:
                yield self.random.choice([0xFF, byte ^ 1 << self.random.randrange(8)])

    def write(self, content):
        protocol = PROTOCOLS[self.program]
        for frame in frames.split(bytes(self.noisy(content))):
            if frame[0] == 0xFF:
                answer = frames.frame(frames.HELLO, self.hello, frames.HELLO_GROUPS)
            elif (word := frames.word_in(frame, protocol.sample_groups)) is not None:
                self.history = [*self.history[1:], frames.unpack(word, self.program.inputs)]
                ports = protocol.interface.outputs.values()
                result = frames.pack(self.program.run(self.history)[-1], ports)
                answer = frames.frame(frame[0] & 127, result, protocol.result_groups)
            else:
                continue
            self.arrived += bytes(self.noisy(answer))

    @property
    def in_waiting(self):
        return min(len(self.arrived), self.random.randrange(20))

    def read(self, count):
        if self.random.random() < self.trouble:
            return b""
        chunk, self.arrived = self.arrived[:count], self.arrived[count:]
        return bytes(chunk)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from(PROGRAMS), st.integers(0, 999))
def test_every_row_gets_its_own_result_on_a_bad_line(program, seed):
    link = host.Host(Line(program, 0.003, seed), PROTOCOLS[program])
    codes = random_codes(program, 150, seed)
    assert np.array_equal(ask(link, program, codes), program.run(codes))
    assert link.repeats > 0


def test_a_good_line_needs_no_repeats_and_no_rows_are_fine():
    program = PROGRAMS[1]
    link = host.Host(Line(program), PROTOCOLS[program])
    for rows in 0, 1, 200:
        assert ask(link, program, random_codes(program, rows)).shape == (rows, 1)
    assert link.repeats == 0


@pytest.mark.parametrize(
    ("how", "error", "message"),
    [
        ({"trouble": 1}, WavelutError, "no board answers on the line"),
        ({"hello": 78}, WavelutError, "holds another core"),
        ({"hello": 77}, CheckFailed, "failed its self-test"),
    ],
)
def test_a_board_that_is_not_right_is_refused(how, error, message):
    program = PROGRAMS[0]
    with pytest.raises(error, match=message):
        ask(host.Host(Line(program, **how), PROTOCOLS[program]), program, random_codes(program, 3))


def test_a_line_that_dies_ends_the_run():
    program = PROGRAMS[0]
    with pytest.raises(WavelutError, match="no usable answer to row 1 in 5 attempts"):
        host.Host(Line(program, trouble=1), PROTOCOLS[program]).run(random_codes(program, 3))


def test_a_device_that_is_no_board_gets_a_message(tmp_path):
    protocol = frames.Protocol(exported(small_program())[1], 0)
    (tmp_path / "file").write_text("mine")
    terminal, silent = os.openpty()
    for device, message in (
        (tmp_path / "none", "No such file"),
        (tmp_path / "file", "it is not a serial port"),
        (os.ttyname(silent), "no board answers"),
    ):
        with (
            pytest.raises(WavelutError, match=message),
            host.connect(str(device), protocol, 0.01) as link,
        ):
            link.greet()
    os.close(terminal)
    os.close(silent)
    assert (tmp_path / "file").read_text() == "mine"
