import numpy as np
import pytest

from wavelut.model.errors import WavelutError
from wavelut.model.read.tables import read, read_inputs, read_like

EFFECTS = {"north": 5, "NA": 1, "west end": 3}


@pytest.fixture
def table(tmp_path):
    lines = ['n,day,site,"mode, coded",name,a,y']
    for k, (site, effect) in enumerate([*EFFECTS.items()] * 8):
        lines.append(f"{k},2024-02-{k + 1:02},{site},{k % 2 + 7},s{k},{k * k},{effect + k / 99}")
    (path := tmp_path / "t.csv").write_text("\n".join(lines))
    return path


def test_text_is_a_category_in_the_order_of_its_effect(table):
    notes = []
    data = read(table, "y", note=notes.append)
    assert data.inputs == ("site", "mode, coded", "a")
    assert data.categories == {"site": ("NA", "west end", "north")}
    assert data.x[:3, 0].tolist() == [2, 0, 1]
    assert [note.split(": ")[1][:17] for note in notes] == [
        "it numbers the ro",
        "it holds dates or",
        "it holds text wit",
        "'NA', 'west end',",
    ]


def test_columns_are_chosen_by_name(table):
    data = read(table, "y", inputs="A,day,mode, coded,n", note=pytest.fail)
    assert data.inputs == ("a", "day", "mode, coded", "n")
    assert data.x[1].tolist() == [1, 19755, 8, 1]
    assert read(table, "y", ignore=["site", "a"], note=print).inputs == ("mode, coded",)
    coded = read(table, "y", categories=["mode, coded"], note=print)
    assert (coded.inputs, coded.categories) == (("mode, coded", "a"), {"mode, coded": ("7", "8")})


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"inputs": "a,b"}, "no column 'b'"),
        ({"ignore": "y"}, "'y' is both asked for and ignored"),
        ({"inputs": "a", "ignore": "a"}, "'a' is both asked for and ignored"),
        ({"inputs": "a,y"}, "'y' cannot be both an input and a target"),
        ({"categories": "y"}, "'y' cannot be both an input and a target"),
    ],
)
def test_contradictions_are_refused(table, how, message):
    with pytest.raises(WavelutError, match=message):
        read(table, "y", **how)


def test_an_ignored_column_takes_no_rows_and_raises_no_error(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b,y\n5,oops,2.5\n3,,1\n8,2,7\n1,4,0\n")
    assert read(path, "y", ignore="b", note=pytest.fail).x.tolist() == [[5], [3], [8], [1]]


@pytest.mark.parametrize("cell", ["{}%", "${}", "{} €"])
def test_amounts_with_a_sign_are_no_labels(tmp_path, cell):
    rows = "".join(f"{cell.format(k % 2)},{k}.5\n" for k in range(9))
    (path := tmp_path / "t.csv").write_text("a,y\n" + rows, "utf-8")
    with pytest.raises(WavelutError, match=r"line 2: .* is not a number"):
        read(path, "y")


def test_an_unseen_label_is_never_guessed(table, tmp_path):
    data, notes = read(table, "y", inputs="site", note=print), []
    (path := tmp_path / "new.csv").write_text("y,site\n1,NORTH\n2,east\n3,?\n4,west  end\n")
    codes = read_inputs(path, ["site"], categories=data.categories, note=notes.append)
    np.testing.assert_equal(codes[:, 0], [2, np.nan, np.nan, 1])
    assert notes[0].endswith(f"1; the first is 'east' in {path}, line 3")
    test = read_like(path, data, note=notes.append)
    assert (test.x.tolist(), test.y.tolist()) == ([[2], [1]], [[1], [4]])


def test_a_label_that_looks_like_a_gap_is_found_alone(table, tmp_path):
    (path := tmp_path / "new.csv").write_text("site\nNA\n")
    categories = read(table, "y", note=print).categories
    assert read_inputs(path, ["site"], categories=categories).tolist() == [[0]]


def test_a_label_that_only_incomplete_rows_have_gets_no_code(table):
    table.write_text(table.read_text() + "\n24,2024-03-01,east,7,s,1,")
    assert "east" not in read(table, "y", note=print).categories["site"]


def test_a_series_lags_its_categories(table):
    data = read(table, "y", inputs="site", lags=2, horizon=0, note=print)
    assert (data.inputs, data.x[0].tolist()) == (("site[k]", "site[k-1]"), [0, 2])
    assert (read_like(table, data).x == data.x).all()
