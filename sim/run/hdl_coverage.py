"""Verilator's line and toggle coverage of a core, without that of the bench around it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from .simulation import Bench, Passed, Simulation

_HEADER = "# SystemC::Coverage-3\n"
DATABASE, LCOV = "testbench/coverage.dat", "testbench/coverage.info"


def measure(bench: Bench, simulation: Simulation, path: str) -> Passed:
    """Run `bench` in a `simulation` on Verilator. The written files call its Verilog `path`."""
    databases: list[str] = []
    design = replace(simulation.design, coverage=databases.append)
    passed = bench(replace(simulation, design=design))
    counts = _points(databases, design.source.count(b"\n") + 1)
    kinds: dict[str, list[int]] = defaultdict(list)
    lines: dict[int, list[int]] = defaultdict(list)
    database = _HEADER
    for point, count in counts.items():
        keys = dict(point) | {"f": path}
        kinds["toggles" if keys["page"].startswith("v_toggle") else "blocks and branches"].append(
            count
        )
        lines[int(keys["l"])].append(count)
        database += "C '" + "".join(f"\x01{k}\x02{v}" for k, v in keys.items()) + f"' {count}\n"
    shares = (
        f"{sum(map(bool, own)):,} of {len(own):,} {kind}" for kind, own in sorted(kinds.items())
    )
    files = {DATABASE: database.encode(), LCOV: _lcov(path, lines).encode()}
    return replace(passed, detail=f"{' and '.join(shares)} are hit: {LCOV}", files=files)


def _points(databases: Sequence[str], last_line: int) -> Counter[tuple[tuple[str, str], ...]]:
    """The count of each point, by its keys. The bench follows the core in the same file."""
    counts: Counter[tuple[tuple[str, str], ...]] = Counter()
    for line in "".join(databases).split("\n"):
        if line.startswith("C '"):
            text, _, count = line[3:].rpartition("' ")
            keys = dict(pair.split("\x02", 1) for pair in text.split("\x01")[1:])
            if int(keys["l"]) < last_line:
                counts[tuple(keys.items())] += int(count)
    return counts


def _lcov(path: str, lines: dict[int, list[int]]) -> str:
    """A line counts as often as its rarest point, and each of its points is a branch."""
    records = ["TN:wavelut", f"SF:{path}"]
    for line, counts in sorted(lines.items()):
        records.append(f"DA:{line},{min(counts)}")
        records += [f"BRDA:{line},0,{index},{count}" for index, count in enumerate(counts)]
    return "\n".join([*records, "end_of_record", ""])
