"""Clock and latency on an ECP5, beside KANELÉ's."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
from harness import judge, routed_mhz

from .peers import SEEDS, Peer, generated, trained

CLOCKS = (400, 50)
# Its published designs through the same open tools, with every port registered.
KANELE_MHZ = {"dry_bean": 200}


def table(data: Path, targets: list[Peer], work: Path) -> str:
    peers = [peer for peer in targets if peer.name == "KANELÉ"]
    trainings = {peer: trained(data, peer, SEEDS[0], work) for peer in peers}

    def ours(peer: Peer, clock: int) -> list[object]:
        run = generated(trainings[peer], peer, "--clock", clock)
        judged = judge(data, run / "rtl", data / f"{peer.dataset}.test.csv")
        figures = (judged[key] for key in ("accuracy", "sites", "ffs", "latency"))
        return _row(peer, f"wavelut `--clock {clock}`", *figures, routed_mhz(data, run / "rtl"))

    rows = []
    with ThreadPoolExecutor(2) as pool:
        for peer in peers:
            figures = (peer.score, peer.luts, peer.ffs, peer.latency, KANELE_MHZ[peer.dataset])
            rows += [_row(peer, peer.name, *figures), *pool.map(ours, [peer] * 2, CLOCKS)]
    header = ["data", "design", "accuracy", "size", "flip-flops", "MHz", "cycles", "latency, ns"]
    return harness.table(header, rows)


def _row(
    peer: Peer, design: str, score: float, luts: int, ffs: int, cycles: int, mhz: float
) -> list[object]:
    nanoseconds = f"{1000 * cycles / mhz:.1f}"
    return [peer.dataset, design, peer.show(score), luts, ffs, f"{mhz:.0f}", cycles, nanoseconds]
