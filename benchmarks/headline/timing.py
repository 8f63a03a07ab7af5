"""How long training takes, beside the peers' recorded times."""

import shutil
import time
from itertools import groupby
from pathlib import Path

import harness

from .peers import SEEDS, Peer, trained


def table(data: Path, targets: list[Peer], work: Path) -> str:
    # The first training after an install compiles the inner loops.
    trained(data, targets[0], SEEDS[0], work)
    rows = []
    for dataset, group in groupby(targets, key=lambda peer: peer.dataset):
        peers, seconds = list(group), []
        for seed in SEEDS:
            # The cores of an earlier training go with it.
            for run in work.glob(f"{dataset}-{seed}*"):
                shutil.rmtree(run)
            start = time.perf_counter()
            trained(data, peers[0], seed, work)
            seconds.append(time.perf_counter() - start)
        recorded = [peer.seconds for peer in peers if peer.seconds]
        rows.append(
            [dataset, _span(recorded, 0) if recorded else "not recorded", _span(seconds, 1)]
        )
    return harness.table(["data", "HGQ-LUT, s", "`wavelut train`, s"], rows)


def _span(values: list[float], digits: int) -> str:
    return " to ".join(dict.fromkeys(f"{end:.{digits}f}" for end in (min(values), max(values))))
