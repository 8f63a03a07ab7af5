"""MNIST with its columns shuffled. Rebuilds the tables of docs/wide.md.

python benchmarks/wide.py DATA_FOLDER
"""

import shutil
from pathlib import Path

import harness
import numpy as np
from headline.scale import apart, trained

PAGE, PARTS = "wide.md", ("mnist", "ecp5")
BUDGETS = (700, 2800, 5000)
PLACED, ECP5 = 2800, "lfe5u-85f-8"


def _shuffle(data: Path, work: Path) -> None:
    from pyarrow.csv import read_csv, write_csv

    for part in "train", "test":
        table = read_csv(data / f"mnist.{part}.csv.gz")
        order = np.random.default_rng(0).permutation(table.num_columns)
        write_csv(table.select(order.tolist()), work / f"mnist.{part}.csv")


def mnist(data: Path, work: Path) -> str:
    work.mkdir(parents=True, exist_ok=True)
    apart(_shuffle, data, work)
    test, rows = work / "mnist.test.csv", []
    given = work / "mnist.train.csv", "--target", "digit", "--task", "classification"
    seconds, megabytes = apart(trained, *given, "-o", work / "mnist")
    for budget in BUDGETS:
        run = shutil.copytree(work / "mnist", work / f"mnist-{budget}", dirs_exist_ok=True)
        harness.wavelut(
            "quantize", run, "--max-luts", budget, "--ports", "codes", "--class-output", "scores"
        )
        harness.wavelut("generate", run)
        found = harness.judge(data, run / "rtl", test)
        sizes = (f"{found[key]:,}" for key in ("sites", "ffs", "latency"))
        ports = len(harness.report(run)["interface"]["inputs"])
        rows.append([f"{budget:,}", f"{found['accuracy']:.2f}%", *sizes, ports])
    header = ["`--max-luts`", "accuracy", "sites", "flip-flops", "cycles", "pixels read"]
    cost = f"`wavelut train` took {seconds:.0f} CPU seconds and {megabytes:,} MB for all of them"
    return f"{harness.table(header, rows)}\n\n{cost}, on {harness.machine()}."


def on_ecp5(work: Path) -> str:
    run = work / f"mnist-{PLACED}"
    harness.wavelut("verify", run, "--part", ECP5)
    report = harness.report(run)
    (part,) = report["parts"].values()
    passed = {each["stage"] for each in report["stages"] if each["status"] == "passed"}
    mhz, cost = part["placement"]["fmax_mhz"], part["cost"]
    row = [
        f"{cost['luts']:,}",
        f"{cost['ffs']:,}",
        f"{mhz:.0f}",
        f"{1000 * report['latency'] / mhz:.0f}",
        ", ".join(stage for stage in ("rtl", "synth", "placed") if stage in passed),
    ]
    return harness.table(["sites", "flip-flops", "MHz", "latency, ns", "stages passed"], [row])


def main() -> None:
    with harness.chosen_parts(__doc__, PARTS) as (data, parts, work):
        if "mnist" in parts:
            harness.publish(PAGE, "mnist", mnist(data, work))
        if "ecp5" in parts:
            harness.publish(PAGE, "ecp5", on_ecp5(work))


if __name__ == "__main__":
    main()
