"""The tools of one proof, which share a folder and a time limit."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from wavelut.flow import tools
from wavelut.sim.run.failure import Undecided

DEFAULT_SECONDS = 600
ONLY_PLAIN_REGISTERS = "not proven: only plain registers on the rising edge of clk can be compared"
# ABC words its verdict in another way once no register is left.
_EQUAL = re.compile(r"^(Networks are equivalent|UNSATISFIABLE)", re.MULTILINE)
_DIFFERENT = re.compile(
    r"^(Networks are (NOT EQUIVALENT|not equivalent)|SATISFIABLE)", re.MULTILINE
)


@dataclass(frozen=True)
class ProofSession:
    work: Path
    deadline: float
    out_of_time: str

    def run(self, tool: str, *arguments: str) -> str:
        # A Yosys of the user's own has its ABC beside it.
        path = f"{Path(tools.find('yosys')[0]).parent}{os.pathsep}{os.environ['PATH']}"
        left = max(self.deadline - time.monotonic(), 0.001)
        return tools.run(tool, arguments, self.work, timeout=left, env={"PATH": path})

    def yosys(self, script: str) -> None:
        (self.work / "read.ys").write_text(script)
        self.run("yosys", "-q", "read.ys")

    def example(self, script: str) -> str | None:
        """None if ABC's `script` proves that a miter stays low, and else its file `example`."""
        (self.work / "prove.abc").write_text(script)
        (path := self.work / "example").write_text("")
        verdict = self.run("yosys", "-Q", "-T", "-p", "exec -- yosys-abc -s -f prove.abc")
        if _DIFFERENT.search(verdict):
            return path.read_text().partition("#")[0]
        if _EQUAL.search(verdict) and "non-driven" not in verdict:
            return None
        raise Undecided(f"not proven: ABC came to no verdict{tools.complaint(verdict)}")


@contextmanager
def proof_session(timeout: float | None) -> Iterator[ProofSession]:
    """A tool that fails or runs out of time leaves the proof Undecided."""
    limit = timeout or DEFAULT_SECONDS
    with tools.workspace() as work:
        message = f"not proven: the proof ran out of time after {limit:g} s (--timeout)"
        session = ProofSession(work, time.monotonic() + limit, message)
        try:
            yield session
        except tools.ToolFailure as failure:
            if time.monotonic() >= session.deadline:
                raise Undecided(message) from failure
            raise Undecided(f"not proven: the designs cannot be read: {failure}") from failure
