import bz2
import gzip
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from wavelut.model.errors import WavelutError
from wavelut.model.read import binary as binary_module
from wavelut.model.read.tables import read, read_inputs, read_like

SHARED = Path(__file__).parents[4] / "shared" / "data"
NAMES = ["day", "a", "site", "on", "y"]
ROWS = [[date(2024, 1, k + 1), k * 0.1 - 1, "ns"[k % 2], k % 3 == 0, k * 7.25] for k in range(12)]
ROWS[4][1] = None
TEXT = "".join(",".join(map(str, row)) + "\n" for row in [NAMES, *ROWS]).replace("None", "")


def workbook(path, rows, at=(1, 1)):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on the data"])
    sheet = book.create_sheet()
    for line, row in enumerate(rows, at[0]):
        for column, value in enumerate(row, at[1]):
            sheet.cell(line, column, value)
    book.save(path)
    return path


def parquet(path):
    pyarrow.parquet.write_table(pa.table(list(map(list, zip(*ROWS, strict=True))), NAMES), path)


WRITERS = {
    "csv.gz": lambda path: path.write_bytes(gzip.compress(TEXT.encode())),
    "tsv.bz2": lambda path: path.write_bytes(bz2.compress(TEXT.replace(",", "\t").encode())),
    "XLSX": lambda path: workbook(path, [["A title"], [], NAMES, *ROWS], at=(3, 2)),
    "parquet": parquet,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_rows_of_plain_text(tmp_path, suffix):
    (tmp_path / "t.csv").write_text(TEXT)
    WRITERS[suffix](path := tmp_path / f"é t.{suffix}")
    clean, found = (read(file, "y", note=print) for file in (tmp_path / "t.csv", path))
    assert (found.inputs, len(found)) == (("a", "site", "on"), 11)
    assert found.categories == clean.categories
    np.testing.assert_allclose(np.c_[found.x, found.y], np.c_[clean.x, clean.y], rtol=1e-14)
    assert read_inputs(path, ["day"])[:2, 0].tolist() == [19723, 19724]


def test_a_stray_word_on_a_sheet_is_named_with_its_line(tmp_path):
    path = workbook(tmp_path / "t.xlsx", [["a", "y"], [1, 2.5], ["oops", 3], [4, 5]], at=(5, 3))
    with pytest.raises(WavelutError, match="line 7: 'oops' in column 'a'"):
        read(path, "y")


def test_arrays_are_read_by_position_or_by_field(tmp_path):
    rows = np.array([[1.5, 9, 0.25], [np.nan, 2, 3], [4, 5, 6.5], [3, 1, 2]])
    np.save(path := tmp_path / "t.npy", np.asfortranarray(rows.astype(">f4")))
    data = read(path, "3", note=print)
    assert (data.inputs, data.x.tolist()) == (("column 1", "column 2"), [[1.5, 9], [4, 5], [3, 1]])
    np.save(path, np.rec.fromarrays(rows.T, names="a,b,y"))
    assert read(path, "y", note=print).y.tolist() == data.y.tolist()
    np.save(path, rows[:, 2])
    assert read(path, "1", lags=2, note=print).x.tolist() == [[3, 0.25], [6.5, 3]]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\), which is no table"),
        (np.zeros((2, 0)), r"shape \(2, 0\), which is no table"),
        (np.array([{}]), "cannot be read as an array of numbers"),
        (np.zeros((3, 2), complex), "cannot be read"),
        (np.zeros((0, 2)), "has no rows"),
    ],
)
def test_other_arrays_are_refused(tmp_path, array, message):
    np.save(tmp_path / "t.npy", array)
    with pytest.raises(WavelutError, match=message):
        read(tmp_path / "t.npy", "1", note=print)


@pytest.mark.parametrize("suffix", ["csv.gz", "xlsx", "xls", "parquet", "npy"])
def test_a_damaged_file_is_refused(tmp_path, suffix):
    (path := tmp_path / f"t.{suffix}").write_bytes(gzip.compress(TEXT.encode())[:-20])
    with pytest.raises(WavelutError, match=f"t.{suffix} cannot be read"):
        read(path, "y")


def test_a_workbook_is_refused_by_its_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(binary_module, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(WavelutError, match="unpacks to more than 1,000 bytes"):
        read(workbook(tmp_path / "t.xlsx", [NAMES, *ROWS]), "y")


@pytest.mark.parametrize("title", ["", "Iris, 1936\n\n"])
def test_without_a_header_columns_go_by_position(tmp_path, title):
    path = tmp_path / "t.data"
    path.write_text(title + "3,?,cat\n5.1,3,dog\n4.9,7,cat\n")
    data = read(path, "3", note=print)
    assert (data.inputs, data.targets) == (("column 1", "column 2"), ("column 3",))
    assert (data.x.tolist(), data.classes) == ([[5.1, 3], [4.9, 7]], ("cat", "dog"))
    assert read_like(path, data, note=print).labels.tolist() == [1, 0]
    assert len(read_inputs(path, ["column 1"])) == 3
    with pytest.raises(WavelutError, match="no column 'column 4'; it has no header"):
        read_inputs(path, ["column 2"], offered=["column 2", "column 4"])


def test_numbers_can_be_names(tmp_path):
    (path := tmp_path / "t.csv").write_text("400,410,kind\n0.5,3,cat\n0.7,1,dog\n")
    assert read(path, "kind").inputs == ("400", "410")
    assert read_inputs(path, ["410"]).tolist() == [[3], [1]]
    path.write_text(",0,1\n0,2.5,3\n1,7,1\n")
    assert read(path, "1", note=print).x.tolist() == [[2.5], [7]]


@pytest.mark.skipif(not SHARED.is_dir(), reason="the public files are not beside the checkout")
@pytest.mark.parametrize(
    ("name", "target", "twin", "rounding"),
    [
        ("Concrete_Data.xls", "Concrete compressive strength(MPa, megapascals)", "concrete", 0.051),
        ("concrete.txt", "9", "concrete", 0),
        ("Folds5x2_pp.xlsx", "EP", "power_plant", 0),
        ("airfoil_self_noise.dat", "TARGET", "airfoil", 0),
        ("gas-furnace.csv", "CO2", "gas_furnace", 0),
    ],
)
def test_public_files_have_the_rows_of_their_clean_twins(name, target, twin, rounding):
    data = read(SHARED / "as-saved" / name, target, note=print)
    parts = [np.loadtxt(path, delimiter=",", skiprows=1) for path in SHARED.glob(f"{twin}.*.csv")]
    found, clean = np.c_[data.x, data.y], np.vstack(parts)
    np.testing.assert_allclose(np.sort(found, 0), np.sort(clean, 0), rtol=0, atol=rounding)
    assert rounding or sorted(found.tolist()) == sorted(clean.tolist())
