"""The cost of two cores on every Virtex family, for docs/parts.md: families.py DATA_FOLDER"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import publish, report, table, wavelut

# The parts of a group have LUTs of one size and the same kinds of block, and share a core.
GROUPS = (
    ("xcv1000", "xcv2000e"),
    ("xc2v6000", "xc2vp30", "xc4vlx60"),
    ("xc5vlx110", "xc6vlx240t", "xc7vx485t", "xcvu095", "xcvu9p"),
)


def costs(run: Path) -> list[list[str]]:
    """A row for each part, from a netlist that has passed."""
    rows = []
    for names in GROUPS:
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
        header = ["part", "LUT sites", "flip-flops", "DSPs", "block RAMs", "samples that match"]
        publish("parts.md", marker, table(header, costs(run)))


def with_blocks() -> None:
    """A smooth function with little noise, for which the quantizer takes DSPs and block RAM."""
    random = np.random.default_rng(0)
    a, b = random.uniform(-1, 1, (2, 1500))
    rows = np.column_stack([a, b, np.sin(12 * a) + b * b / 50 + random.normal(0, 2e-4, len(a))])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sine.csv"
        np.savetxt(path, rows, "%.5f", ",", header="a,b,y", comments="")
        measure("blocks", path, "--target", "y", "--use", "dsp,bram")


def main(data: Path) -> None:
    measure("breast cancer", data / "breast_cancer.train.csv", "--target", "diagnosis")
    with_blocks()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
