"""Measure wavelut beside its peers, and rebuild the tables and the plot of docs/benchmarks.md.

python benchmarks/fronts.py DATA_FOLDER

Keep the machine otherwise idle: some of the figures are times.
"""

import argparse
import tempfile
from pathlib import Path

from harness import DOCS, machine, publish
from headline import clocks, cores, plot, scale, timing, unseen
from headline.peers import read_peers

PAGE = "benchmarks.md"
PARTS = ("times", "scale", "peers", "clocks", "unseen")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data sets; ../tools/judge lies beside it")
    parser.add_argument("--only", choices=PARTS, action="append", help="rebuild just this part")
    arguments = parser.parse_args()
    data, parts = arguments.data.resolve(), arguments.only or PARTS
    peers = read_peers(data)
    targets = [peer for peer in peers if peer.is_target]
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if "times" in parts:
            publish(PAGE, "times", f"{timing.table(data, targets, work)}\n\nOn {machine()}.")
        if "scale" in parts:
            publish(PAGE, "scale", scale.table(work))
        if "peers" in parts:
            results = cores.measure(data, targets, work)
            publish(PAGE, "peers", cores.comparison(results))
            publish(PAGE, "details", cores.details(results))
            plot.draw(peers, results, DOCS / "fronts.svg")
        if "clocks" in parts:
            publish(PAGE, "clocks", clocks.table(data, targets, work))
        if "unseen" in parts:
            publish(PAGE, "unseen", unseen.table())


if __name__ == "__main__":
    main()
