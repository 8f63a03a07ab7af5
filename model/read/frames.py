"""The columns of text in a pandas data frame, as categories."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wavelut.model.errors import InvalidInput

from .categories import MAX_LABELS
from .layout import listing


def labels_of(frame: Any) -> dict[str, tuple[str, ...]]:
    """The labels of each named column that holds text or is categorical. An array has none."""
    found = {}
    for name in frame.columns if hasattr(frame, "select_dtypes") else ():
        column = frame[name]
        if not isinstance(name, str) or getattr(column.dtypes, "kind", "") != "O":
            continue
        values = column.dropna().unique()
        if column.dtype == "category" or any(isinstance(value, str) for value in values):
            found[name] = tuple(sorted(set(map(str, values))))
            if len(found[name]) > MAX_LABELS:
                raise InvalidInput(f"column {name!r} has more than {MAX_LABELS} labels, the limit")
    return found


def with_codes(frame: Any, categories: Mapping[str, Sequence[str]]) -> Any:
    """A copy with each label's position in its place, and NaN for a gap."""
    if not categories:
        return frame
    if not hasattr(frame, "select_dtypes") or not set(categories) <= set(frame.columns):
        raise InvalidInput(f"X must be a data frame with the labels of {listing([*categories])}")
    frame = frame.copy()
    for name, labels in categories.items():
        indices, values = frame[name].factorize()
        if unknown := [str(value) for value in values if str(value) not in labels]:
            raise InvalidInput(f"training has not seen {listing(unknown, 3)} in column {name!r}")
        frame[name] = np.array([*(labels.index(str(value)) for value in values), np.nan])[indices]
    return frame
