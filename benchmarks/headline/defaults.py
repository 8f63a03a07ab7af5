"""The default cores: their clock, and how near the estimate comes to their sites."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
from harness import judge, routed_mhz, wavelut

from wavelut import records
from wavelut.folder import Folder
from wavelut.hw.cost import estimate
from wavelut.hw.export import export
from wavelut.options import Options
from wavelut.pipeline.cores import finished

from .peers import SEEDS, Peer, trained

FAMILIES = {None: "UltraScale+", "ecp5": "ECP5", "ice40": "iCE40"}
# The others take minutes on four-input LUTs.
ON_EVERY_FAMILY = ("concrete", "dry_bean", "power_plant")


def table(data: Path, targets: list[Peer], work: Path) -> str:
    def row(peer: Peer) -> list[object]:
        training = trained(data, peer, SEEDS[0], work)
        run = training.with_name(f"{training.name}-default")
        if not run.exists():
            wavelut("quantize", shutil.copytree(training, run))
        program = finished(records.load_core(Folder(run)), Options())
        # Only sites are asked of the judge, so it gets a few rows.
        lines = (data / f"{peer.dataset}.test.csv").read_text(encoding="utf-8").splitlines(True)
        (few := run / "few.csv").write_text("".join(lines[:4]), encoding="utf-8")

        def sites(family: str | None) -> str:
            if family and peer.dataset not in ON_EVERY_FAMILY:
                return ""
            (rtl := run / str(family)).mkdir(exist_ok=True)
            for name, text in export(program, name="core", family=family).items():
                (rtl / name).write_text(text, encoding="utf-8")
            judged = judge(data, rtl, few, family or "xcup")["sites"]
            return f"{judged:,} ({estimate(program, family=family).luts / judged - 1:+z.0%})"

        sizes = list(map(sites, FAMILIES))
        return [peer.dataset, *sizes, f"{routed_mhz(data, run / str(None)):.0f}"]

    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(row, {peer.dataset: peer for peer in targets}.values()))
    return harness.table(["data", *FAMILIES.values(), "ECP5 MHz"], rows)
