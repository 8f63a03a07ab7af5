"""Divide the rows into a learning and a checking part."""

import numpy as np

from .arrays import Ints, Mask
from .dataset import Dataset
from .errors import WavelutError
from .methods.options import MethodOptions


def split(data: Dataset, options: MethodOptions, random: np.random.Generator) -> tuple[Ints, Ints]:
    """The learning rows and the checking rows, each in the table's order."""
    if options.checking_rows:
        checks = _listed(options.checking_rows, len(data))
    else:
        checks = np.zeros(len(data), bool)
        checks[_picked(data, options, random)] = True
    if np.count_nonzero(~checks) < 2:
        raise WavelutError("the checking part leaves fewer than 2 rows to learn from")
    return np.flatnonzero(~checks), np.flatnonzero(checks)


def _picked(data: Dataset, options: MethodOptions, random: np.random.Generator) -> Ints:
    rows = len(data)
    count = max(round(options.checking_share * rows), 1)
    if options.split == "chronological" or (options.split == "auto" and data.series):
        return np.arange(rows - count, rows)
    evenly = np.arange(1, count + 1) * rows // count - 1
    if options.split == "interleaved":
        return evenly
    order = random.permutation(rows)
    # Picking evenly from rows sorted by class gives both parts their share of every class.
    return (order[np.argsort(data.labels[order], kind="stable")] if data.classes else order)[evenly]


def _listed(text: str, rows: int) -> Mask:
    listed = np.zeros(rows, bool)
    for part in text.split(","):
        ends = list(map(int, part.split("-")))
        if not 1 <= ends[0] <= ends[-1] <= rows:
            raise WavelutError(f"checking_rows names {part}, and the rows run from 1 to {rows}")
        listed[ends[0] - 1 : ends[-1]] = True
    return listed
