"""Cores in half of each peer's LUTs: judged from their Verilog, verified and placed."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from harness import judge, report, table, wavelut

from wavelut.options import Options

from .estimated import StoredTraining
from .peers import AS_PEERS, ECP5, SEEDS, Peer, quantized, trained

STAGES = ("rtl", "synth", "placed")


class Result(NamedTuple):
    """The test `scores` of all seeds, rising, and the median seed's `run` as it was `judged`."""

    peer: Peer
    scores: list[float]
    run: Path
    judged: dict[str, Any]

    @property
    def is_met(self) -> bool:
        peer, ours = self.peer, self.judged
        fits = ours["sites"] <= peer.budget and (not peer.ffs or ours["ffs"] <= peer.ffs)
        return fits and peer.is_matched_by(ours[peer.metric])

    @property
    def spread(self) -> str:
        low, high = map(self.peer.show, (self.scores[0], self.scores[-1]))
        return f"{self.peer.show(self.judged[self.peer.metric])} ({low} to {high})"


def measure(data: Path, targets: list[Peer], work: Path) -> list[Result]:
    trainings = {peer: [trained(data, peer, seed, work) for seed in SEEDS] for peer in targets}

    def result(peer: Peer) -> Result:
        options = (*AS_PEERS, *(("--part", peer.part) if peer.part else ()))
        runs = [quantized(training, peer, *options) for training in trainings[peer]]
        scores = {run: report(run)["fixed"][peer.metric] for run in runs}
        median = sorted(runs, key=scores.__getitem__)[len(runs) // 2]
        wavelut("generate", median)
        family = ["ecp5"] * bool(peer.part)
        judged = judge(data, median / "rtl", data / f"{peer.dataset}.test.csv", *family)
        print(peer.dataset, peer.budget, judged, flush=True)
        return Result(peer, sorted(scores.values()), median, judged)

    with ThreadPoolExecutor(2) as pool:
        largest_first = sorted(targets, key=lambda peer: -peer.luts)
        results = dict(zip(largest_first, pool.map(result, largest_first), strict=True))
    return [results[peer] for peer in targets]


def comparison(results: list[Result]) -> str:
    rows = [
        [
            own.peer.dataset,
            own.peer.name,
            own.peer.show(own.peer.score),
            own.spread,
            f"{own.peer.luts} / {own.judged['sites']}",
            f"{own.peer.ffs or 'not recorded'} / {own.judged['ffs']}",
            f"{own.peer.latency or 'not recorded'} / {own.judged['latency']}",
            "yes" if own.is_met else "**no**",
        ]
        for own in results
    ]
    header = ["data", "peer", "its score", "ours: median (range)", "its size / our sites"]
    header += ["flip-flops", "cycles", "target met"]
    scored = sum(own.peer.is_matched_by(own.judged[own.peer.metric]) for own in results)
    return (
        f"{table(header, rows)}\n\nThe score is reached in {scored} of {len(rows)} rows, "
        f"and the whole target in {sum(own.is_met for own in results)}."
    )


def details(results: list[Result]) -> str:
    def row(result: Result) -> list[object]:
        peer, run = result.peer, result.run
        wavelut("verify", run, "--part", ECP5, "--sim", "icarus", "--vectors", 100)
        found = report(run)
        plain = StoredTraining(run, peer.metric).core(peer.budget, Options())
        scores = (found["best"]["scores"], found["delivered"]["scores"], found["fixed"])
        placement = next(p["placement"] for p in found["parts"].values() if p["placement"])
        passed = {stage["stage"] for stage in found["stages"] if stage["status"] == "passed"}
        return [
            peer.dataset,
            result.judged["sites"],
            *(peer.show(entry[peer.metric]) for entry in scores),
            peer.show(plain.score) if plain else "none fits",
            f"{placement['fmax_mhz']:.0f}",
            ", ".join(stage for stage in STAGES if stage in passed),
        ]

    header = ["data", "sites", "best float", "delivered float", "fixed point"]
    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(row, results))
    return table([*header, "with default ports", "ECP5 MHz", "verified"], rows)
