import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wavelut.model.errors import WavelutError
from wavelut.model.read import columns as columns_module
from wavelut.model.read import layout as layout_module
from wavelut.model.read import tables as reader
from wavelut.model.read import text as text_module
from wavelut.model.read.tables import read, read_inputs, read_like

CLEAN = "a,b,y\n1.5,20,0.25\n-2.5,7,1.75\n4.125,1000,3.5\n8.5,3,-1.5\n"
X = [[1.5, 20], [-2.5, 7], [4.125, 1000], [8.5, 3]]
Y = [[0.25], [1.75], [3.5], [-1.5]]


@pytest.fixture
def save(tmp_path):
    def write(text, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode())
        return path

    return write


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "aligned": "  " + CLEAN.replace(",", "    ").replace("\n", " \n "),
    "aligned decimal commas": CLEAN.replace(",", "  ").replace(".", ","),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "bom": "\ufeff" + CLEAN,
    "cr": CLEAN.replace("\n", "\r"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.strip(),
    "titles": "\ufeffMesures d'été, run 7\n\nTarget,y\n" + CLEAN,
    "group names": "in,in,out\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "rows of spaces": CLEAN.replace("\n", "\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("5\n", "5,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"' + CLEAN.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "accountants' negatives": CLEAN.replace("-2.5", "(2.5)").replace("-1.5", "1.5-"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(save, form):
    data = read(save(SAVED[form]), "Y", note=pytest.fail)
    assert (data.inputs, data.targets, data.classes) == (("a", "b"), ("y",), ())
    assert (data.x.tolist(), data.y.tolist()) == (X, Y)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(
        st.floats(allow_nan=False, allow_infinity=False).map(repr)
        | st.from_regex(r"[-+]?[0-9]{1,25}\.[0-9]{0,25}(e-?[0-9]{1,2})?", fullmatch=True),
        min_size=1,
    ),
    st.sampled_from(["", " "]),
)
def test_numbers_parse_as_float_does(tmp_path_factory, cells, padding):
    path = tmp_path_factory.mktemp("numbers") / "table.csv"
    path.write_text("a,b\n" + "".join(f"{padding}{cell},1\n" for cell in cells))
    assert read_inputs(path, ["a"])[:, 0].tolist() == list(map(float, cells))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,y\n", "a header and no rows"),
        ("1,2\n3,4\n", "no header, so its columns are 'column 1', 'column 2'"),
        ("a,b\n1,2\n", "no column 'y'; its columns are 'a', 'b'"),
        ("a,a,y\n5,2,3\n4,5,6\n", "2 columns named 'a'"),
        ("T\n\n" + CLEAN.replace(",7,", ",oops,"), "line 5: 'oops' in column 'b' is not a number"),
        (CLEAN.replace("3.5", "inf"), "line 4: 'inf' in column 'y'"),
        (CLEAN.replace("3.5", "1e999"), "line 4: '1e999' in column 'y'"),
        (CLEAN.replace(",7,", ","), "line 3: 2 cells under 3 column names"),
        (CLEAN.replace(",7,", ",7,7,"), "line 3: 4 cells under 3 column names"),
        ('t,a,y\n"two\nlines",1,2.5\nu,2,3\nv,x,4\n', "line 5: 'x'"),
        ('a,y\n"1,234",1\n"2,345",2\n', "line 2: .* decimal comma or a thousands comma"),
        ('a,y\n"1,234.5",1\n"2,345.5",2\n', "line 2: .* thousands separators"),
        ("a;y\n1.234;1,5\n5;2\n7;3\n", "has a comma, but '1.234' in column 'a' has a point"),
        ('a,y,t\n1,2.5,u\n3,4.5,"v\n4,5.5,w\n', "line 3: a quote is left open"),
        ("a,y\n1,cat\n2,cat\n", "single class, 'cat'"),
        ("a,y\n1,\n2,\n", "every row .* has an empty cell, in 'y'"),
        ("t,y\nu,1\nv,2\n", "no column of numbers"),
        ("a,y\n" + "1,1\n5,2\n3,3\n" * 2, "3 whole numbers.*--task"),
        ("a,b,y\n" + "1,2,0.5\n" * 6 + "6,12,3\n", "line 8 holds totals"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused_by_its_cause(save, text, message):
    with pytest.raises(WavelutError, match=message):
        read(save(text), "y", note=print)


def test_other_files_are_refused(tmp_path):
    with pytest.raises(WavelutError, match="does not exist"):
        read(tmp_path / "none.csv", "y")
    with pytest.raises(WavelutError, match="is not a file"):
        read(tmp_path, "y")
    (tmp_path / "old.csv").write_bytes("T (°C),y\n1,2\n".encode("cp1252"))
    with pytest.raises(WavelutError, match="not UTF-8"):
        read(tmp_path / "old.csv", "y")


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (columns_module, "MAX_ROWS", "limits are 2 rows"),
        (columns_module, "MAX_CELLS", "and 2 cells"),
        (layout_module, "MAX_COLUMNS", "3 columns; the limit is 2"),
        (reader, "MAX_LABELS", "more than 2 classes"),
    ],
)
def test_limits_are_stated(save, monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(WavelutError, match=message):
        read(save(CLEAN), "y", task="classification")


def test_gaps_never_become_numbers(save):
    path = save(CLEAN + "?,1,2\n3,,2\n3,1,NaN\n")
    notes = []
    assert read(path, "y", note=notes.append).x.tolist() == X
    assert notes == [
        f"left out 3 of 7 rows for empty cells in 'a', 'b', 'y'; the first is {path}, line 6"
    ]
    np.testing.assert_equal(read_inputs(path, ["B", "a"])[4:], [[1, np.nan], [np.nan, 3], [1, 3]])


def test_an_empty_line_in_a_lone_column_is_a_gap(save):
    np.testing.assert_equal(read_inputs(save("a\n1,5\n\n2\n\n"), ["a"]), [[1.5], [np.nan], [2]])


def test_text_dates_and_row_numbers_are_not_inputs(save):
    rows = [f"{k},{k + 1},2024-01-0{k + 1},s{k},{90 - 7 * k},,{k * k},{k}.5" for k in range(6)]
    notes = []
    data = read(save("\n".join([",n,day,site,ID,spare,a,y", *rows])), "y", note=notes.append)
    assert data.inputs == ("a",)
    assert {note.split("'")[1] for note in notes} == {"", "n", "day", "site", "ID", "spare"}


def test_a_lone_counting_column_is_an_input(save):
    data = read(save("code,y\n" + "".join(f"{k},{k}.5\n" for k in range(9))), "y")
    assert data.inputs == ("code",)


@pytest.mark.parametrize(
    ("labels", "task", "classes", "indices"),
    [
        (["b", "NA", " b", "?"], None, ("NA", "b"), [1, 0, 1]),
        (["1.0", "0.0", "1", "NA"], None, ("0.0", "1.0"), [1, 0, 1]),
        (["10", "02", "3", ""], "classification", ("02", "3", "10"), [2, 0, 1]),
        (["1", "0", "1", ""], "regression", (), [1, 0, 1]),
    ],
)
def test_labels_stay_as_written(save, labels, task, classes, indices):
    path = save("a,y\n" + "".join(f"{k}.5,{label}\n" for k, label in enumerate(labels)))
    data = read(path, "y", task=task, note=lambda _: None)
    assert (data.classes, data.labels.tolist()) == (classes, indices)


def test_several_targets_and_a_comma_in_a_name(save):
    assert read(save(CLEAN), "y, a").targets == ("y", "a")
    assert read(save(CLEAN.replace("y", '"y, in V"')), "y, in V").targets == ("y, in V",)
    with pytest.raises(WavelutError, match="a classifier has one target"):
        read(save(CLEAN), "y,a", task="classification")


def test_a_test_table_is_matched_by_name(save):
    data = read(save("a,b,kind\n1,5,cat\n3,4,dog\n"), "kind")
    test = read_like(save("KIND;more;B;A\ndog;x;1,5;2\nCat;y;3;4\n", "test.csv"), data)
    assert (test.inputs, test.classes) == (data.inputs, data.classes)
    assert (test.x.tolist(), test.labels.tolist()) == ([[2, 1.5], [4, 3]], [1, 0])
    with pytest.raises(WavelutError, match="line 3: 'emu' is none of the classes"):
        read_like(save("a,b,kind\n1,2,cat\n1,2,emu\n", "test.csv"), data)


def test_an_uneven_row_in_a_late_block_loses_and_repeats_nothing(save, monkeypatch):
    monkeypatch.setattr(text_module, "BLOCK_BYTES", 64)
    rows = [f"{k},1" for k in range(300)]
    rows[20:20] = [",", ""]
    rows[250] += ","
    found = read_inputs(save("\n".join(["a,b", *rows])), ["a"])[:, 0]
    np.testing.assert_equal(found, [*range(20), np.nan, *range(20, 300)])
