"""The fewest sites, by the estimate, in which a core reaches each peer's score."""

from bisect import bisect_left
from functools import cache
from pathlib import Path
from statistics import geometric_mean, median

import harness
from threadpoolctl import threadpool_limits

from wavelut import records
from wavelut.folder import Folder
from wavelut.hw.cost import estimate
from wavelut.model.quantize.forms.interpolated import Resources
from wavelut.model.quantize.selection.budget import best_estimated
from wavelut.model.quantize.selection.candidates import Candidates
from wavelut.model.scores import score
from wavelut.model.training import Training

from .peers import SEEDS, Peer, trained

BUDGETS = [round(4 * 2 ** (step / 4)) for step in range(41)]
# Budgets are searched from this share of the peer's LUTs, up to all of them.
LEAST_SHARE = 1 / 12


def table(data: Path, targets: list[Peer], work: Path) -> str:
    rows, ratios = [], []
    for dataset in dict.fromkeys(peer.dataset for peer in targets):
        peers = [peer for peer in targets if peer.dataset == dataset]
        with threadpool_limits(1):
            by_seed = [_fewest(trained(data, peers[0], seed, work), peers) for seed in SEEDS]
        for peer, sites in zip(peers, map(median, zip(*by_seed, strict=True)), strict=True):
            ratios.append(peer.luts / sites)
            rows.append([dataset, peer.show(peer.score), peer.luts, sites, f"{ratios[-1]:.1f}"])
    header = ["data", "the peer's score", "its LUTs", "our sites", "ratio"]
    return f"{harness.table(header, rows)}\n\nThe geometric mean is {geometric_mean(ratios):.2f}."


def _fewest(run: Path, peers: list[Peer]) -> list[int]:
    rows, test = records.load_rows(Folder(run))
    assert test is not None
    training = Training.from_json(records.MODEL.load(Folder(run))["training"])
    candidates = Candidates(training, rows, estimate, False, Resources(), frugal=True)

    @cache
    def core(budget: int) -> tuple[int, float]:
        found = best_estimated(candidates, budget)
        scores = score(test, found.program.predict(test.x, test.inputs))
        return found.estimate, getattr(scores, peers[0].metric)

    def fewest(peer: Peer) -> int:
        """A score that no budget reaches counts as twice the peer's LUTs."""
        tried = [budget for budget in BUDGETS if LEAST_SHARE * peer.luts <= budget <= peer.luts]
        at = bisect_left(tried, True, key=lambda budget: peer.is_matched_by(core(budget)[1]))
        return core(tried[at])[0] if at < len(tried) else 2 * peer.luts

    return list(map(fewest, peers))
