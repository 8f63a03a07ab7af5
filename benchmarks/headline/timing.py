"""How long training and quantizing take, beside the peers' recorded times."""

import time
from itertools import groupby, pairwise
from pathlib import Path

import harness

import wavelut
from wavelut.hw.cost import estimate
from wavelut.model.program import Program
from wavelut.model.quantize.selection.deliver import deliver

from .peers import SEEDS, Peer, target_of, trained


def table(data: Path, targets: list[Peer], work: Path) -> str:
    # The first call after an install compiles the inner loops.
    _from_python(data, targets[:1])
    rows = []
    for dataset, group in groupby(targets, key=lambda peer: peer.dataset):
        peers, commands = list(group), []
        for seed in SEEDS:
            start = time.perf_counter()
            trained(data, peers[0], seed, work)
            commands.append(time.perf_counter() - start)
        recorded = [peer.seconds for peer in peers if peer.seconds]
        training, quantizing = _from_python(data, peers)
        rows.append(
            [
                dataset,
                _span(recorded, 0) if recorded else "not recorded",
                _span(commands, 1),
                f"{training:.1f}",
                _span(quantizing, 1),
            ]
        )
    header = ["data", "HGQ-LUT, s", "`wavelut train`, s", "`wavelut.train`, s", "quantizing, s"]
    return harness.table(header, rows)


def _from_python(data: Path, peers: list[Peer]) -> tuple[float, list[float]]:
    """The seconds of one training, and of fitting each budget with the estimate for synthesis."""
    path = data / f"{peers[0].dataset}.train.csv"
    rows = wavelut.read(path, target_of(path), task=peers[0].task)
    marks = [time.perf_counter()]
    training = wavelut.train(rows)
    marks.append(time.perf_counter())
    for peer in peers:
        deliver(training, rows, max_luts=peer.budget, ports="codes", class_output="scores",
                estimate=estimate, measure=_luts)  # fmt: skip
        marks.append(time.perf_counter())
    first, *rest = (end - start for start, end in pairwise(marks))
    return first, rest


def _luts(program: Program) -> int:
    return estimate(program).luts


def _span(values: list[float], digits: int) -> str:
    return " to ".join(dict.fromkeys(f"{end:.{digits}f}" for end in (min(values), max(values))))
