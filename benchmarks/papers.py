"""Repeat the papers' experiments, and rebuild the tables in docs/methods.md.

python benchmarks/papers.py DATA_FOLDER
"""

import argparse
from pathlib import Path

from experiments import claims, cube, mackey_glass, speed
from harness import publish
from threadpoolctl import threadpool_limits

from wavelut.flow import tools

TABLES = {
    "mackey-glass": mackey_glass.results,
    "cube": cube.results,
    "turning-points": claims.turning_points,
    "starts": claims.starts,
    "speed": speed.results,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data sets; ../tools/judge lies beside it")
    parser.add_argument("--only", choices=TABLES, action="append", help="rebuild just this table")
    arguments = parser.parse_args()
    tools.ensure(print)
    for name in arguments.only or TABLES:
        with threadpool_limits(1):
            text = TABLES[name](arguments.data)
        publish("methods.md", name, text)


if __name__ == "__main__":
    main()
