"""The peers' recorded results, and wavelut's runs on the same splits."""

import csv
import shutil
from pathlib import Path
from typing import NamedTuple

from harness import wavelut

SEEDS = (0, 1, 2)
# The peers leave scaling and the argmax outside their designs.
AS_PEERS = ("--ports", "codes", "--class-output", "scores")


class Peer(NamedTuple):
    """A design, whose size over `divisor` is our budget. `luts` are sites if it has a `part`."""

    dataset: str
    name: str
    metric: str
    score: float
    luts: int
    ffs: int
    latency: int
    seconds: float | None
    is_target: bool
    part: str | None = None
    divisor: int = 2

    @property
    def budget(self) -> int:
        return self.luts // self.divisor

    @property
    def task(self) -> str:
        return "regression" if self.metric == "rmse" else "classification"

    def is_matched_by(self, score: float) -> bool:
        return score <= 1.02 * self.score if self.metric == "rmse" else score >= self.score - 0.3

    def show(self, score: float) -> str:
        return f"{score:#.4g}" if self.metric == "rmse" else f"{score:.2f}%"


ECP5 = "lfe5u-85f-8bg756"
# HGQ-LUT's designs as nextpnr packs them.
ON_ECP5 = [
    Peer("kin8nm", "HGQ-LUT", "rmse", 0.0886, 884, 0, 0, None, True, ECP5),
    Peer("kin8nm", "HGQ-LUT", "rmse", 0.0835, 1448, 0, 0, None, True, ECP5),
    Peer("power_plant", "HGQ-LUT", "rmse", 3.928, 589, 0, 0, None, True, ECP5, 3),
]


def read_peers(data: Path) -> list[Peer]:
    with (data / "peers.csv").open(newline="", encoding="utf-8") as file:
        return [
            Peer(
                row["dataset"],
                row["peer"].replace("KANELE", "KANELÉ"),
                row["metric"],
                float(row["score"]),
                int(row["luts"]),
                int(row["ffs"]),
                int(row["latency_cycles"]),
                float(row["train_seconds"]) if row["train_seconds"] else None,
                row["target"] == "yes",
            )
            for row in csv.DictReader(file)
        ]


def target_of(table: Path) -> str:
    return table.read_text(encoding="utf-8").partition("\n")[0].split(",")[-1]


def trained(data: Path, peer: Peer, seed: int, work: Path) -> Path:
    """The run folder of the one training that serves all budgets of the peer's data set."""
    run, table = work / f"{peer.dataset}-{seed}", data / f"{peer.dataset}.train.csv"
    if not run.exists():
        test = data / f"{peer.dataset}.test.csv"
        wavelut("train", table, "--target", target_of(table), "--task", peer.task,
                "--test", test, "--seed", seed, "-o", run)  # fmt: skip
    return run


def quantized(training: Path, peer: Peer, *options: object) -> Path:
    """A copy of the run folder, with the core for the peer's budget."""
    run = training.with_name("-".join(map(str, (training.name, peer.budget, *options))))
    if not run.exists():
        shutil.copytree(training, run)
        wavelut("quantize", run, "--max-luts", peer.budget, *options)
    return run


def generated(training: Path, peer: Peer, *options: object) -> Path:
    run = quantized(training, peer, *AS_PEERS, *options)
    wavelut("generate", run)
    return run
