"""What a bus and a board add to a core: python benchmarks/system.py DATA [bus] [boards]"""

import sys
import tempfile
from pathlib import Path

from harness import publish, report, table, wavelut

BOARDS = ("icebreaker", "ulx3s", "arty_a7", "kc705", "vc707")
PART = "lfe5u-12f-8"
CLOCKS = (100, 200, 300)


def bus(run: Path) -> None:
    rows = []
    for clock in CLOCKS:
        wavelut("generate", run, "--bus", "axis", "--part", PART, "--clock", clock)
        wavelut("build", run, allowed=(0, 1))
        found = report(run)
        bare, wrapped = found["parts"][PART], found["bus"]["parts"][PART]
        pairs = [(found["latency"], found["bus"]["latency"])]
        pairs += [(bare["cost"][key], wrapped["cost"][key]) for key in ("luts", "ffs")]
        pairs.append(
            (round(bare["placement"]["fmax_mhz"]), round(wrapped["placement"]["fmax_mhz"]))
        )
        rows.append([clock, *(f"{before} → {after}" for before, after in pairs)])
    header = ["breast-cancer core, `--clock`", "latency", "LUT sites", "flip-flops", "Fmax, MHz"]
    publish("bus.md", "bus", table(header, rows))


def boards(run: Path) -> None:
    wavelut("generate", run)
    rows = []
    for name in BOARDS:
        wavelut("build", run, "--board", name)
        board = report(run)["boards"][name]
        fmax = f"{board['fmax_mhz']:.0f} MHz" if board["fmax_mhz"] else "not placed"
        passed = dict.fromkeys(row["stage"] for row in board["stages"] if row["status"] == "passed")
        rows.append([name, board["cost"]["luts"], board["cost"]["ffs"], fmax, ", ".join(passed)])
    publish(
        "boards.md", "boards", table(["board", "LUT sites", "flip-flops", "Fmax", "passed"], rows)
    )


if __name__ == "__main__":
    data, wanted = Path(sys.argv[1]), sys.argv[2:]
    with tempfile.TemporaryDirectory() as folder:
        table_file = data / "breast_cancer.train.csv"
        wavelut("run", table_file, "--target", "diagnosis", "-o", folder, "--until", "quantize")
        for measure in boards, bus:
            if measure.__name__ in wanted or not wanted:
                measure(Path(folder))
