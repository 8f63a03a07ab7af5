"""The tables that a command learns from, and the weights of their classes."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.options.domains import Domain
from wavelut.model.read import tables as reader
from wavelut.model.read.layout import listing
from wavelut.model.read.wild import wild_values
from wavelut.options.reading import ReadingOptions

Progress = Callable[[str], None]
_WEIGHT = Domain("a positive number, as --class-weight needs", lambda w: 0 < w < np.inf, float)


class TrainingTables:
    """The training rows, the test rows, and the reader's `notes` on what it left out."""

    def __init__(
        self,
        path: Path,
        target: str,
        options: ReadingOptions,
        say: Progress,
        complete: Callable[[Dataset], Dataset] = lambda data: data,
    ):
        """`complete` may add classes that the table lacks, before the test rows are read."""
        self.notes: list[str] = []
        self._say = say
        how, lags = asdict(options), dict(options.lags)
        test = how.pop("test")
        # A count of lags that names no column holds for all columns.
        how |= {"lags": lags.pop("", None), "column_lags": lags}
        self.data = complete(reader.read(path, target, note=self.note, **how))
        self.test = None
        if test:
            written = options.written
            if test.suffix.lower() not in reader.WORKBOOKS:
                written["sheet"] = None
            self.test = reader.read_like(test, self.data, note=self.note, **written)
            # A series would have it once for each lag.
            wild = {} if self.test.series else wild_values(self.test)
            for name, values in wild.items():
                self.note(
                    f"the test rows have {values[0]:g} in {name!r}, which looks wild. It is scored "
                    "as it is, unless --missing names it"
                )

    def note(self, message: str) -> None:
        self.notes.append(message.encode(errors="replace").decode())
        self._say(message)


def class_weights(text: str | None, data: Dataset) -> Floats | None:
    """One weight per class, from `balanced` or `LABEL=W,...`."""
    if text is None:
        return None
    if not data.classes:
        raise WavelutError("--class-weight is for classes, and this is a regression")
    if text == "balanced":
        return len(data) / len(data.classes) / np.bincount(data.labels)
    weights = np.ones(len(data.classes))
    for item in text.split(","):
        label, _, number = map(str.strip, item.rpartition("="))
        if label not in data.classes:
            raise WavelutError(
                f"--class-weight takes `balanced` or LABEL=W, not {item!r}; "
                f"the labels are {listing(data.classes)}"
            )
        weights[data.classes.index(label)] = _WEIGHT.read(number)
    return weights
