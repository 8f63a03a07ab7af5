"""Tables in files of named arrays: MATLAB, HDF5 and numpy's archives, and the channels of a WAV."""

import struct
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wavelut.model.errors import WavelutError

from .binary import check_archive, plain
from .layout import BLOCK_CELLS, Query, TableLayout, check_width, listing, numbered

# MATLAB's older files and WAV files are loaded whole, and so is each chunk of an HDF5 file.
MAX_BYTES = 500_000_000


class NamedArray(NamedTuple):
    """A vector or a matrix, which may still lie in its file, or one `field` of its records."""

    name: str
    array: Any
    field: str | None = None
    unit: str = ""

    def width(self, rows: int) -> int:
        return int(self.array.size // rows)

    def columns(self, rows: int, part: slice) -> np.ndarray:
        """Some rows of each column (columns, rows). The rows may run along either axis."""
        is_upright = self.array.shape[0] == rows
        cells = np.asarray(self.array[part] if is_upright else self.array[:, part])
        cells = cells[self.field] if self.field else cells
        cells = cells.astype(cells.dtype.newbyteorder("="), copy=False)
        return np.atleast_2d(cells.T) if is_upright else cells


@dataclass(frozen=True)
class Variables(TableLayout):
    """The variables that are as long as the wanted one, or else as the longest."""

    variables: list[NamedArray]
    rows: int

    @classmethod
    def of(cls, path: Path, query: Query) -> "Variables":
        found = [own for own in _load(path) if own.array.ndim in (1, 2) and own.array.size > 1]
        if not found:
            raise WavelutError(f"{path} holds no vector or matrix")
        # The last part of a name is enough, unless two have the same.
        leaves = Counter(own.name.rpartition("/")[2] for own in found)
        found = [
            own._replace(name=leaf) if leaves[leaf := own.name.rpartition("/")[2]] == 1 else own
            for own in found
        ]
        lead = max(
            found, key=lambda own: (query.mentions([own.name, f"{own.name}_1"]), own.array.size)
        )
        rows = max(lead.array.shape)
        kept = [own for own in found if rows in own.array.shape]
        check_width(path, sum(own.width(rows) for own in kept))
        names, units = list[str](), dict[int, str]()
        for own in kept:
            count = own.width(rows)
            units |= dict.fromkeys(range(len(names), len(names) + count * bool(own.unit)), own.unit)
            names += [f"{own.name}_{k + 1}" for k in range(count)] if count > 1 else [own.name]
        if len(kept) == 1 and not query.mentions(names):
            names = list(numbered(len(names)))
        table = cls(path, query, tuple(names), kept, rows, units=units)
        if others := [own.name for own in found if rows not in own.array.shape]:
            table.notes.append(
                f"{path}: these are not {rows:,} long, and no columns: {listing(others, 5)}"
            )
        return table

    def blocks(self) -> Iterator[list[pa.Array]]:
        step = BLOCK_CELLS // len(self.names)
        for start in range(0, self.rows, step):
            parts = (own.columns(self.rows, slice(start, start + step)) for own in self.variables)
            yield [plain(pa.array(column)) for part in parts for column in part]

    def is_longer(self, rows: int) -> bool:
        return self.rows > rows


def _load(path: Path) -> list[NamedArray]:
    load = {".wav": _wav, ".npz": _npz, ".mat": _matlab}.get(path.suffix.lower(), _hdf5)
    try:
        return list(load(path))
    except (ValueError, TypeError, LookupError, EOFError, struct.error, zlib.error) as error:
        raise WavelutError(f"{path} cannot be read: {error}") from None


def _variables(name: str, array: Any, unit: str = "") -> Iterator[NamedArray]:
    """An array of numbers or of text, each field of its records, or each member of a structure."""
    if isinstance(array, Mapping):
        for key, member in array.items():
            yield from _variables(f"{name}/{key}".lstrip("/"), member)
    elif not hasattr(array, "dtype") or not hasattr(array, "nbytes"):
        return
    elif array.dtype.names:
        fields = (field for field in array.dtype.names if array.dtype[field].kind in "biufSU")
        yield from (NamedArray(f"{name}/{field}", array, field) for field in fields)
    elif array.dtype.kind == "c" and isinstance(array, np.ndarray):
        yield from (NamedArray(f"{name}_re", array.real), NamedArray(f"{name}_im", array.imag))
    elif array.dtype.kind in "biufSU" or (array.dtype.metadata or {}).get("vlen") in (str, bytes):
        yield NamedArray(name, array, unit=unit)
    elif isinstance(array, np.ndarray) and all(isinstance(cell, str) for cell in array.flat):
        yield NamedArray(name, array)


def _check_bytes(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise WavelutError(
            f"{path} needs {size:,} bytes in one piece, and the limit is {MAX_BYTES:,}: "
            "save the table as Parquet or CSV"
        )


def _wav(path: Path) -> Iterator[NamedArray]:
    from scipy.io import wavfile

    _check_bytes(path, path.stat().st_size)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Chunk .non-data. not understood")
        samples = wavfile.read(path)[1]
    # 24 bits arrive at the top of 32.
    if samples.dtype == np.int32 and not np.bitwise_or.reduce(samples, axis=None) & 0xFF:
        samples = samples >> 8
    yield NamedArray("channel", samples)


def _npz(path: Path) -> Iterator[NamedArray]:
    check_archive(path)
    with path.open("rb") as file:
        yield from _variables("", dict(np.lib.npyio.NpzFile(file, allow_pickle=False)))


def _matlab(path: Path) -> Iterator[NamedArray]:
    from scipy.io import matlab

    try:
        version, _ = matlab.matfile_version(str(path))
        if version == 2:
            yield from _hdf5(path)
            return
        _check_bytes(path, _unpacked_bytes(path) if version else path.stat().st_size)
        stored = matlab.loadmat(str(path), simplify_cells=True)
    except matlab.MatReadError as error:
        raise ValueError(error) from None
    if any(isinstance(value, matlab.MatlabOpaque) for value in stored.values()):
        stored = {k: v for k, v in stored.items() if not isinstance(v, matlab.MatlabOpaque)}
        if all(name.startswith("__") for name in stored):
            raise ValueError("it holds only objects, such as a table; use writetable")
    yield from _variables("", {k: v for k, v in stored.items() if not k.startswith("__")})


def _unpacked_bytes(path: Path) -> int:
    """What the variables of a version 5 file declare, a compressed one in its first bytes."""
    compressed, total = 15, 0
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(128).endswith(b"IM") else ">II")
        while len(start := file.read(tag.size)) == tag.size:
            kind, size = tag.unpack(start)
            following = file.tell() + size
            if kind == compressed:
                size = tag.unpack(zlib.decompressobj().decompress(file.read(4096), tag.size))[1]
            total += size
            file.seek(following)
    return total


def _hdf5(path: Path) -> Iterator[NamedArray]:
    import h5py

    file, names = h5py.File(path, "r"), list[str]()
    # Links are not followed, and neither is storage in other files.
    file.visit(names.append)
    for name in names:
        array = file[name]
        if not isinstance(array, h5py.Dataset) or array.external or array.is_virtual:
            continue
        if name.startswith("#") or array.attrs.get("MATLAB_class") == b"char" or not array.shape:
            continue
        _check_bytes(path, int(np.prod(array.chunks or 1, dtype=float)) * array.dtype.itemsize)
        unit = array.attrs.get("units", array.attrs.get("unit", ""))
        unit = unit.decode(errors="replace") if isinstance(unit, bytes) else str(unit)
        yield from _variables(name, array, unit[:40])
