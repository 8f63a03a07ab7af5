"""The sweep's own arguments. An axis takes a list, where other commands take one value."""

import argparse
from collections.abc import Callable
from typing import Any, get_args

from wavelut.options import DEFAULT_METHOD, LEAST_BITS, MOST_BITS, Rounding
from wavelut.sweep import MAX_POINTS

from .arguments import ARGUMENTS, number, some_of


def _numbers(least: int, most: int) -> Callable[[str], list[int]]:
    one = number(int, least, most)

    def parse(text: str) -> list[int]:
        found: list[int] = []
        for item in text.split(","):
            first, dash, last = item.partition("-")
            span = range(one(first or item), one(last if dash else first) + 1)
            if not 0 < len(span) <= MAX_POINTS:
                raise argparse.ArgumentTypeError(
                    f"{item!r} is not a rising range of at most {MAX_POINTS:,} numbers"
                )
            found += span
        return found

    return parse


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.lower().split(",")]


AXES: dict[str, tuple[Callable[[str], Any], str, str]] = {
    "bits": (_numbers(LEAST_BITS, MOST_BITS), "N", "word lengths for the best float network"),
    "rounding": (some_of(get_args(Rounding)), "MODE", "for --bits (default: nearest)"),
    "max-luts": (_numbers(1, 10**7), "N", "budgets, checked by synthesis"),
    "method": (_words, "NAME", f"training methods (default: {DEFAULT_METHOD})"),
    "wavelet": (_words, "NAME", "for the methods that have one (default: adaptive)"),
    "part": (_words, "PART", "parts to synthesize for (default: none)"),
    "seed": (_numbers(0, 2**32 - 1), "N", "seeds of training (default: 0)"),
}


def add_to(command: argparse.ArgumentParser) -> None:
    axes = command.add_argument_group("axes", "Each takes a list, such as 4,6,8-12.")
    for name, (parse, metavar, text) in AXES.items():
        axes.add_argument(
            f"--{name}",
            dest=f"sweep_{name.replace('-', '_')}",
            action="extend",
            type=parse,
            metavar=f"{metavar},...",
            help=text,
        )
    command.add_argument(
        "--jobs",
        dest="sweep_jobs",
        type=number(int, 1, 1024),
        metavar="N",
        help="points at a time (default: one for each core, or each thread of the cluster)",
    )
    command.add_argument(
        "--scheduler", metavar="ADDRESS", help="work on the Dask cluster of this scheduler"
    )
    command.add_argument("--plots", **ARGUMENTS["--plots"])
