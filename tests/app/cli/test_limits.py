"""Tables past each limit are refused within a cap on memory and on processor time."""

import gzip
import subprocess
import sys

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from wavelut.model.read.columns import MAX_ROWS

pytestmark = pytest.mark.slow
CAPPED = 'ulimit -v 2000000 && ulimit -t 20 && exec "$@"'


def header(columns):
    return ",".join(["y", *(f"x{index}" for index in range(1, columns))]).encode() + b"\n"


def repeated(path, start, piece, times):
    """A gzip file may consist of many members, so one piece is compressed only once."""
    pack = gzip.compress if path.suffix == ".gz" else bytes
    path.write_bytes(pack(start) + pack(piece) * times)


def long_text(path):
    repeated(path, header(2), b"1.5,2\n" * 10**6, 21 if path.suffix == ".csv" else 2000)


def many_cells(path):
    repeated(path, header(1000), (b"1.5," * 999 + b"2\n") * 1000, 5000)


def wide_text(path):
    repeated(path, header(50_000), b"1," * 49_999 + b"2\n", 100)


def one_line(path):
    repeated(path, header(2) + b"1,2\n", b"7" * 10**7, 500)


def many_classes(path):
    rows = "".join(f"class{k}" + ",1" * 9 + "\n" for k in range(100_000))
    repeated(path, header(10), rows.encode(), 190)


def long_parquet(path):
    column = pa.repeat(1.5, MAX_ROWS + 1)
    pyarrow.parquet.write_table(pa.table({"x": column, "y": column}), path)


def wide_parquet(path):
    pyarrow.parquet.write_table(pa.table({f"x{k}": [1.5] for k in range(2000)}), path)


def long_array(path):
    np.lib.format.open_memmap(path, "w+", [("x", "i1"), ("y", "i1")], (10 * MAX_ROWS,))


def far_cell(path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["x", "y"])
    workbook.active["ZZ1000000"] = 1
    workbook.save(path)


@pytest.mark.parametrize(
    ("write", "suffix", "message"),
    [
        (long_text, ".csv", "the limits are 20,000,000 rows"),
        (long_text, ".csv.gz", "the limits are 20,000,000 rows"),
        (many_cells, ".csv.gz", "and 200,000,000 cells"),
        (wide_text, ".csv", "50,000 columns; the limit is 1,024"),
        (one_line, ".csv.gz", "a line past the limit"),
        (many_classes, ".csv.gz", "more than 256 classes"),
        (long_parquet, ".parquet", "the limits are 20,000,000 rows"),
        (wide_parquet, ".parquet", "2,000 columns; the limit is 1,024"),
        (long_array, ".npy", "the limits are 20,000,000 rows"),
        (far_cell, ".xlsx", "reaches to cell ZZ1000000"),
    ],
)
def test_a_table_past_a_limit_is_refused(tmp_path, write, suffix, message):
    write(table := tmp_path / f"table{suffix}")
    command = [sys.executable, "-m", "wavelut", "train", table, "--target", "y", "-o", "out"]
    done = subprocess.run(
        ["sh", "-c", CAPPED, "sh", *command],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    table.unlink()
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert message in done.stderr
