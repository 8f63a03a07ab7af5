"""The fewest sites in which a core reaches each peer's score."""

from bisect import bisect_left
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import chain, groupby
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean

import harness

from wavelut.flow.synthesis import reference_cost
from wavelut.hw.cost import estimate
from wavelut.hw.export import export
from wavelut.model.program import Program

from .estimated import StoredTraining
from .peers import SEEDS, Peer, trained

BUDGETS = sorted({round(4 * 2 ** (step / 6)) for step in range(61)})
# Budgets are searched from this share of the peer's LUTs, up to all of them.
LEAST_SHARE = 1 / 12
MAJORITY = len(SEEDS) // 2 + 1


def table(data: Path, targets: list[Peer], work: Path) -> str:
    groups = [list(own) for _, own in groupby(targets, key=lambda peer: peer.dataset)]
    runs = [[trained(data, peers[0], seed, work) for seed in SEEDS] for peers in groups]
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        found = list(zip(targets, chain(*pool.map(_fewest, runs, groups)), strict=True))
    rows = [
        [peer.dataset, peer.show(peer.score), peer.luts, sites, f"{peer.luts / sites:.1f}"]
        for peer, sites in found
    ]
    mean = geometric_mean(peer.luts / sites for peer, sites in found)
    header = ["data", "the peer's score", "its LUTs", "our sites", "ratio"]
    return f"{harness.table(header, rows)}\n\nThe geometric mean is {mean:.2f}."


def _fewest(runs: list[Path], peers: list[Peer]) -> list[int]:
    cores = [cache(StoredTraining(run, peers[0].metric).core) for run in runs]

    def median(peer: Peer, budget: int) -> Program | None:
        """The larger of the first cores that make a majority for the peer's score, if any do."""
        reached: list[Program] = []
        for tried, core in enumerate(cores, 1):
            if (found := core(budget)) and peer.is_matched_by(found.score):
                reached.append(found.program)
            if MAJORITY in (len(reached), tried - len(reached)):
                break
        return max(reached, key=estimate) if len(reached) == MAJORITY else None

    def fewest(peer: Peer) -> int:
        """A score that no budget reaches counts as twice the peer's LUTs."""
        tried = [budget for budget in BUDGETS if LEAST_SHARE * peer.luts <= budget <= peer.luts]
        at = bisect_left(tried, True, key=lambda budget: bool(median(peer, budget)))
        if at == len(tried):
            return 2 * peer.luts
        sites = reference_cost(export(median(peer, tried[at]), name="core")["core.v"], "core").luts
        print(peer.dataset, peer.luts, sites, flush=True)
        return sites

    return list(map(fewest, peers))
