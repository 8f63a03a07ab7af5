"""Cores at half of each peer's LUTs: judged from their Verilog, verified and placed."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from harness import judge, report, table, wavelut

from wavelut import records
from wavelut.flow.synthesis import synthesize
from wavelut.folder import Folder
from wavelut.hw.cost import estimate
from wavelut.hw.export import verilog
from wavelut.model.core import Core
from wavelut.model.quantize.calibration.rows import CalibrationRows
from wavelut.model.quantize.calibration.sensitivities import Sensitivities
from wavelut.model.quantize.forms.interpolated import Resources
from wavelut.model.quantize.quantizer import TableQuantizer
from wavelut.model.scores import score
from wavelut.model.train.problem import Goal

from .peers import SEEDS, Peer, generated, trained

STAGES = ("rtl", "synth", "placed")


class Result(NamedTuple):
    """`judged` has an entry per seed, by rising score. The rest is of the median seed's core."""

    peer: Peer
    judged: list[dict[str, Any]]
    report: dict[str, Any]
    default_luts: int
    default_score: float

    @property
    def median(self) -> dict[str, Any]:
        return self.judged[len(self.judged) // 2]

    @property
    def scores(self) -> list[float]:
        return [entry[self.peer.metric] for entry in self.judged]


def measure(data: Path, targets: list[Peer], work: Path) -> list[Result]:
    trainings = {peer: [trained(data, peer, seed, work) for seed in SEEDS] for peer in targets}

    def result(peer: Peer) -> Result:
        runs = [generated(training, peer) for training in trainings[peer]]
        test = data / f"{peer.dataset}.test.csv"
        judged = {run: judge(data, run / "rtl", test) | _estimated(run) for run in runs}
        runs.sort(key=lambda run: judged[run][peer.metric])
        median = runs[len(runs) // 2]
        wavelut("verify", median, "--sim", "icarus")
        print(peer.dataset, peer.budget, *judged.values(), flush=True)
        return Result(peer, [judged[run] for run in runs], report(median), *_defaults(median, peer))

    with ThreadPoolExecutor(2) as pool:
        largest_first = sorted(targets, key=lambda peer: -peer.luts)
        results = dict(zip(largest_first, pool.map(result, largest_first), strict=True))
    return [results[peer] for peer in targets]


def _core(run: Path) -> Core:
    return Core.from_json(records.FIXED.load(Folder(run))["core"])


def _estimated(run: Path) -> dict[str, int]:
    return {"estimate": estimate(_core(run).program).luts}


def _defaults(run: Path, peer: Peer) -> tuple[int, float]:
    """LUTs and test score of the same network, at the same price, with the default ports."""
    core = _core(run)
    data, test = records.load_rows(Folder(run))
    assert test is not None
    calibration = CalibrationRows(data, Goal.of(data, None), np.arange(len(data)))
    quantizer = TableQuantizer(
        core.point, Sensitivities(core.point.network, calibration), True, Resources()
    )
    program = quantizer.program(quantizer.formats(core.price))
    text = verilog(program.finished("index"), name="core")
    scores = score(test, program.predict(test.x, test.inputs))
    return synthesize(text, "core", "xcup").cost.luts, getattr(scores, peer.metric)


def comparison(results: list[Result]) -> str:
    rows, reached = [], 0
    for result in results:
        peer, ours, (low, middle, high) = result.peer, result.median, result.scores
        met = peer.is_matched_by(middle) and ours["luts"] <= peer.budget and ours["ffs"] <= peer.ffs
        reached += met
        rows.append(
            [
                peer.dataset,
                peer.name,
                peer.show(peer.score),
                f"{peer.show(middle)} ({peer.show(low)} to {peer.show(high)})",
                f"{peer.luts} / {ours['luts']}",
                f"{peer.ffs} / {ours['ffs']}",
                f"{peer.latency} / {ours['latency']}",
                "yes" if met else "**no**",
            ]
        )
    header = ["data", "peer", "its score", "ours: median (range)", "LUTs, its / ours"]
    header += ["flip-flops", "cycles", "target met"]
    errors = [core["estimate"] / core["luts"] - 1 for result in results for core in result.judged]
    return (
        f"{table(header, rows)}\n\nThe target is met in {reached} of {len(rows)} rows. "
        f"Over all {len(errors)} cores, the estimate of LUTs is {min(errors):+.0%} to "
        f"{max(errors):+.0%} off."
    )


def details(results: list[Result]) -> str:
    rows = []
    for peer, judged, found, default_luts, default_score in results:
        scores = (found["best"]["scores"], found["delivered"]["scores"], found["fixed"])
        placement = next(p["placement"] for p in found["parts"].values() if p["placement"])
        passed = {stage["stage"] for stage in found["stages"] if stage["status"] == "passed"}
        rows.append(
            [
                peer.dataset,
                judged[len(judged) // 2]["luts"],
                *(peer.show(entry[peer.metric]) for entry in scores),
                f"{default_luts} at {peer.show(default_score)}",
                f"{placement['fmax_mhz']:.0f}",
                ", ".join(stage for stage in STAGES if stage in passed),
            ]
        )
    header = ["data", "LUTs", "best float", "delivered float", "fixed point"]
    return table([*header, "LUTs with default ports", "ECP5 MHz", "verified"], rows)
