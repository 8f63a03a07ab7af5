"""Measure wavelut beside its peers, and rebuild the tables and the plot of docs/benchmarks.md.

python benchmarks/fronts.py DATA_FOLDER

Keep the machine otherwise idle: some of the figures are times.
"""

from harness import DOCS, chosen_parts, machine, publish
from headline import clocks, cores, defaults, fewest, plot, scale, timing, unseen
from headline.peers import ON_ECP5, read_peers

PAGE = "benchmarks.md"
PARTS = ("times", "scale", "peers", "details", "fewest", "ecp5", "clocks", "defaults", "unseen")


def main() -> None:
    with chosen_parts(__doc__, PARTS) as (data, parts, work):
        peers = read_peers(data)
        targets = [peer for peer in peers if peer.is_target]
        if "times" in parts:
            publish(PAGE, "times", f"{timing.table(data, targets, work)}\n\nOn {machine()}.")
        if "scale" in parts:
            publish(PAGE, "scale", scale.table(work))
        if {"peers", "details"} & set(parts):
            results = cores.measure(data, targets, work)
            publish(PAGE, "peers", cores.comparison(results))
            plot.draw(peers, results, DOCS / "fronts.svg")
            if "details" in parts:
                publish(PAGE, "details", cores.details(results))
        if "fewest" in parts:
            publish(PAGE, "fewest", fewest.table(data, targets, work))
        if "ecp5" in parts:
            publish(PAGE, "ecp5", cores.comparison(cores.measure(data, ON_ECP5, work)))
        if "clocks" in parts:
            publish(PAGE, "clocks", clocks.table(data, targets, work))
        if "defaults" in parts:
            publish(PAGE, "defaults", defaults.table(data, targets, work))
        if "unseen" in parts:
            publish(PAGE, "unseen", unseen.table())


if __name__ == "__main__":
    main()
