"""The cost of two cores on every Virtex family, for docs/parts.md: families.py DATA_FOLDER"""

import sys
import tempfile
from itertools import groupby
from pathlib import Path

from harness import publish, report, table, wavelut

from wavelut.flow.parts import parse

PARTS = (
    *("xcv1000", "xcv2000e", "xc2v6000", "xc2vp30", "xc4vlx60"),
    *("xc5vlx110", "xc6vlx240t", "xc7vx485t", "xcvu095", "xcvu9p"),
)


def costs(run: Path) -> list[list[str]]:
    """A row for each part, from a netlist that has passed. The logic is shaped for its LUTs."""
    rows = []
    for _, group in groupby(PARTS, key=lambda name: parse(name).lut_inputs):
        names = list(group)
        options = [word for name in reversed(names) for word in ("--part", name)]
        wavelut("generate", run, *options)
        wavelut("verify", run, *options, "--stage", "synth")
        found = report(run)
        passed = {
            stage["part"]: stage["samples"]
            for stage in found["stages"]
            if (stage["stage"], stage["status"]) == ("synth", "passed")
        }
        for name in names:
            use = [f"{used:,} of {room:,}" for used, room in found["parts"][name]["use"].values()]
            rows.append([name, *use, f"{passed[name]:,}"])
    return rows


def measure(marker: str, *training: object) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder) / "run"
        wavelut("run", *training, "-o", run, "--until", "quantize")
        header = ["part", "LUTs", "flip-flops", "DSPs", "block RAMs", "samples that match"]
        publish("parts.md", marker, table(header, costs(run)))


def main(data: Path) -> None:
    measure("breast cancer", data / "breast_cancer.train.csv", "--target", "diagnosis")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
