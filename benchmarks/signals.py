"""Build streaming cores with default settings, and rebuild their table in docs/benchmarks.md.

python benchmarks/signals.py DATA_FOLDER
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import judge, publish, report, table, wavelut

from wavelut import read
from wavelut.flow import tools
from wavelut.model.dataset import Dataset
from wavelut.model.scores import rmse

AMPLIFIER_LAGS = (5, 12, 20)
AMPLIFIER_TARGETS = "I_out,Q_out"
POLYNOMIAL_ORDER = 5


class Case(NamedTuple):
    """`unit` multiplies an RMSE. Without one, it is divided by the test targets' spread."""

    name: str
    target: str
    options: str
    score: str
    unit: float | None
    goal: float


CASES = (
    Case("mackey_glass", "x", "--lags 9", "NRMSE", None, 0.002),
    Case("mackey_glass", "x", "--lags 9 --horizon 30", "NRMSE", None, 0.08),
    Case("santafe_laser", "intensity", "--lags 8", "RMSE", 1, 2.7),
    Case("silverbox", "y", "--lags 5 --lags y=4 --horizon 0", "RMSE in mV", 1e3, 0.37),
)
FREE_RUN_GOAL = 0.5


def build(data: Path, name: str, target: str, options: str) -> tuple[dict, dict, list[object]]:
    """The run's report, what the judge says, and the cells for the cost."""
    train, test = (data / f"{name}.{part}.csv" for part in ("train", "test"))
    with tempfile.TemporaryDirectory() as folder:
        run, start = Path(folder), time.perf_counter()
        given = ["--target", target, "--test", test, *options.split(), "--until", "generate"]
        wavelut("run", train, *given, "-o", run)
        seconds = time.perf_counter() - start
        judged = judge(data, run / "rtl", test)
        cost = [f"{judged['sites']:,}", f"{judged['ffs']:,}", judged["latency"], f"{seconds:.0f}"]
        return report(run), judged, cost


def verdict(score: float, goal: float) -> str:
    return "yes" if score <= goal else "**no**"


def forecasts(data: Path) -> str:
    rows = []
    for name, target, options, score, unit, goal in CASES:
        found, judged, cost = build(data, name, target, options)
        values = np.loadtxt(data / f"{name}.test.csv", delimiter=",", skiprows=1, ndmin=2)
        unit = unit or 1 / values[-judged["rows"] :, -1].std()
        beside = found["persistence"], found["baseline"], found["delivered"]["scores"]
        errors = [f"{unit * scores['rmse']:.4g}" for scores in (*beside, judged)]
        met = verdict(unit * judged["rmse"], goal)
        rows.append([f"{name} `{options}`", score, *errors, goal, met, *cost])
        if free := found.get("free_run"):
            exact, fixed = (unit * free[kind]["rmse"] for kind in ("float", "fixed"))
            errors = ["", "", f"{exact:.4g}", f"{fixed:.4g}"]
            met = verdict(fixed, FREE_RUN_GOAL)
            rows.append(["the same in free run", score, *errors, FREE_RUN_GOAL, met, *[""] * 4])
    header = "data,score,last value,linear fit,float,core,goal,met,sites,flip-flops,cycles,seconds"
    return table(header.split(","), rows)


def memory_polynomial(train: Dataset, test: Dataset) -> float:
    """The test RMSE of a least-squares sum of `x |x|^k` over each complex lag `x`."""

    def terms(rows: Dataset) -> np.ndarray:
        real, imaginary = np.hsplit(rows.x, 2)
        x = real + 1j * imaginary
        return np.hstack([x * np.abs(x) ** power for power in range(POLYNOMIAL_ORDER)])

    predicted = terms(test) @ np.linalg.lstsq(terms(train), train.y @ [1, 1j])[0]
    return rmse(np.c_[predicted.real, predicted.imag] - test.y)


def amplifier(data: Path) -> str:
    rows = []
    for lags in AMPLIFIER_LAGS:
        found, judged, cost = build(
            data, "rf_amplifier", AMPLIFIER_TARGETS, f"--lags {lags} --horizon 0"
        )
        train, test = (
            read(data / f"rf_amplifier.{part}.csv", AMPLIFIER_TARGETS, lags=lags, horizon=0)
            for part in ("train", "test")
        )
        rival = memory_polynomial(train, test)
        errors = (
            found["baseline"]["rmse"],
            rival,
            found["delivered"]["scores"]["rmse"],
            judged["rmse"],
        )
        decibels = [f"{20 * np.log10(error / rmse(test.y)):.2f}" for error in errors]
        rows.append([lags, *decibels, verdict(judged["rmse"], rival), *cost])
    header = "lags,linear fit,memory polynomial,float,core,as low,sites,flip-flops,cycles,seconds"
    return table(header.split(","), rows)


TABLES = {"forecasts": forecasts, "amplifier": amplifier}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data sets; ../tools/judge lies beside it")
    parser.add_argument("--only", choices=TABLES, action="append", help="rebuild just this table")
    arguments = parser.parse_args()
    tools.ensure(print)
    for name in arguments.only or TABLES:
        publish("benchmarks.md", name, TABLES[name](arguments.data))


if __name__ == "__main__":
    main()
