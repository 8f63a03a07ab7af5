"""Clock and latency on an ECP5, beside KANELÉ's."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
from harness import judge, report, wavelut

from .peers import ECP5, SEEDS, Peer, generated, trained

CLOCKS = (400, 50)
# Its published designs through the same open tools, with every port registered.
KANELE_MHZ = {"dry_bean": 200}


def table(data: Path, targets: list[Peer], work: Path) -> str:
    peers = [peer for peer in targets if peer.name == "KANELÉ"]
    trainings = {peer: trained(data, peer, SEEDS[0], work) for peer in peers}

    def ours(peer: Peer, clock: int) -> list[object]:
        run = generated(trainings[peer], peer, "--clock", clock)
        # A missed clock is still a measurement.
        wavelut("verify", run, "--part", ECP5, "--sim", "icarus", allowed=(0, 1))
        found = report(run)
        if any(s["status"] == "failed" and s["simulator"] for s in found["stages"]):
            raise RuntimeError(f"{run.name} does not equal its reference")
        (part,) = found["parts"].values()
        judged = judge(data, run / "rtl", data / f"{peer.dataset}.test.csv")
        figures = (judged[key] for key in ("accuracy", "sites", "ffs", "latency"))
        return _row(peer, f"wavelut `--clock {clock}`", *figures, part["placement"]["fmax_mhz"])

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
