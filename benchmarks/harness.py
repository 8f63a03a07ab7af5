"""What the benchmarks share: running wavelut and the judge, and writing tables into the docs."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wavelut.flow import tools

DOCS = Path(__file__).parents[1] / "docs"
TIMEOUT = 3600


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "wavelut", *map(str, arguments)]


def wavelut(*arguments: object, allowed: Sequence[int] = (0,)) -> str:
    """Run the command line, which must end with one of the `allowed` statuses."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=TIMEOUT)
    if done.returncode not in allowed:
        raise RuntimeError(f"{' '.join(done.args[2:])} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def report(run: Path) -> dict[str, Any]:
    return json.loads((run / "report.json").read_text(encoding="utf-8"))


def _tool(data: Path, name: str, *arguments: Path | str) -> bytes:
    """What one of the independent tools that lie beside `data` prints."""
    path = os.pathsep.join(
        map(str, (tools.folder(), Path(sys.executable).parent, os.environ["PATH"]))
    )
    tool = [sys.executable, data / ".." / "tools" / name, *arguments]
    return subprocess.check_output(tool, env=os.environ | {"PATH": path}, timeout=TIMEOUT)


def judge(data: Path, rtl: Path, test: Path, *family: str) -> dict[str, Any]:
    """Score and size a core from its Verilog alone."""
    return json.loads(_tool(data, "judge", rtl, test, *family))


def routed_mhz(data: Path, rtl: Path) -> float:
    """A core's clock on an LFE5U-85F at speed 8, with a register and a pad on every port."""
    return float(_tool(data, "clock", rtl))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def publish(page: str, marker: str, text: str) -> None:
    """Print `text`, and put it between `<!-- marker -->` and `<!-- /marker -->` in a docs page."""
    print(text, end="\n\n", flush=True)
    path = DOCS / page
    before, opening, rest = path.read_text(encoding="utf-8").partition(f"<!-- {marker} -->\n")
    after = rest[rest.index(f"<!-- /{marker} -->") :]
    path.write_text(f"{before}{opening}{text}\n{after}", encoding="utf-8")


@contextmanager
def chosen_parts(
    description: str, parts: Sequence[str]
) -> Iterator[tuple[Path, Sequence[str], Path]]:
    """From the command line: the data's folder, which `parts` to rebuild, and a folder for runs."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data sets; ../tools/judge lies beside it")
    parser.add_argument("--only", choices=parts, action="append", help="rebuild just this part")
    parser.add_argument("--keep", type=Path, help="keep the runs in this folder, and reuse them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        yield arguments.data.resolve(), arguments.only or parts, arguments.keep or Path(folder)


def machine() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    return f"{os.cpu_count()} cores of an {found[1] if found else platform.machine()}"
