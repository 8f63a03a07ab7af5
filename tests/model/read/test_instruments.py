"""Files as instruments, loggers and spreadsheets write them."""

from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest

from wavelut.model.errors import WavelutError
from wavelut.model.read.tables import read, read_inputs, read_like, read_samples

ROWS = np.random.default_rng(0).uniform(-3, 3, (30, 2)).round(2).tolist()
TARGETS = [y for _, y in ROWS]


def lines(form, rows=ROWS):
    return "".join(form.format(a=a, y=y, k=k) + "\n" for k, (a, y) in enumerate(rows))


BODY, FIRST, REST = lines("{a},{y}"), lines("{a},{y}", ROWS[:9]), lines("{a},{y}", ROWS[9:])


@pytest.fixture
def save(tmp_path):
    def write(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


WRITTEN = {
    "units": ("a,y\nVolt,[mA]\n" + BODY, "start below 'Volt'"),
    "units and more": ("a,y\nV,V\nAvg,Smp\n" + BODY, "start below 'V'"),
    "settings below the names": ("a,y\nGain,2\nOffset,0.5\n" + BODY, "start below 'Gain'"),
    "settings beside the units": (
        "a,y,Start,Increment,\nVolt,Volt,-1e-03,1e-05\n" + lines("{a},{y},"),
        "'Start' is not an input",
    ),
    "settings that name a channel": ("Model,X1\nSource,y\nProbe,10\nRate,1e6\na,y\n" + BODY, ""),
    "a column that is never written": (
        "Logger\t\nChannels\t2\t\t\n***End***\t\t\t\nX\ta\ty\tComment\n" + lines("\t{a}\t{y}"),
        "'Comment' is not an input",
    ),
    "comment": ("a,y\n" + FIRST + "# restarted\n" + REST, "no rows: 1; the first is"),
    "commented rows": ("a,y\n#1,99\n" + FIRST + "#2,99\n" + REST, "no rows: 2"),
    "commented rows with a time": (
        "t,a,y\n" + lines("12:00:{k:02},{a},{y}") + "#12:00:31,1,999\n",
        "no rows: 1",
    ),
    "commented names": ("# from rig 4, today\n# a,y\n" + BODY, ""),
    "footer": ("a,y\n" + BODY + "End of data\n", "line 32"),
    "padded footer": ("a,y\n" + BODY + "Rows: 30,\n", "line 32"),
    "aligned footer": (("a,y\n" + BODY).replace(",", "  ") + "End of data\nall fine\n", "line 32"),
    "two files in one": ("a,y\nV,V\n" + FIRST + "a,y\nV,V\n" + REST, "no rows: 2"),
    "summary": (
        "name,a,y\n" + lines("unit{k},{a},{y}") + "Total,9.1,9.9\nMean:,0.3,0.3\n",
        "left out the summaries",
    ),
    "summary under numbers": ("a,y\n" + BODY + "\nSum,9.9\n", "left out the summaries"),
    "subtotals": (
        "name,a,y\nTotal,40,50\n" + lines("u{k},{a},{y}") + "Subtotal,20,30\nAverage (all),0,0\n",
        "'Subtotal'",
    ),
    "other comments": ("% rig 4\na,y\n" + FIRST + "// 1,99\n! paused\n" + REST, "no rows: 2"),
    "aligned commented names": (("% rig 4\n% a y\n" + BODY).replace(",", " "), ""),
    "wordy footers": ("a,y\n" + BODY + "30 rows\nFrom: lab, room 4, today\n", "no rows: 2"),
    "settings between two parts": ("a,y\n" + FIRST + "Part 2\nGain,2\na,y\n" + REST, "no rows: 3"),
    "units in cells": ("a,y\n" + lines("{a}V,{y} °C"), ""),
}


@pytest.mark.parametrize("form", WRITTEN)
def test_what_stands_around_the_rows_is_passed_over_and_said(save, form):
    (text, said), notes = WRITTEN[form], []
    data = read(save(text), "y", note=notes.append)
    assert (data.inputs, np.c_[data.x, data.y].tolist()) == (("a",), ROWS)
    assert said in "\n".join(notes)


def test_units_are_kept_and_a_later_file_must_agree(save):
    assert read(save("a,y\nVolt,[mA]\n" + BODY), "y", note=print).units == {"a": "Volt", "y": "mA"}
    data = read(save("a,y\n1.5 V,0.5\n250 mV,1.5\n2 kV,2.5\n"), "y")
    assert (data.x.tolist(), data.units) == ([[1.5], [0.25], [2000]], {"a": "V"})
    assert read_like(save("a,y\n12 mV,1\n"), data).x.tolist() == [[0.012]]
    with pytest.raises(WavelutError, match=r"is in mV, and that of the training table in V"):
        read_like(save("a,y\nmV,A\n" + BODY), data, note=print)
    with pytest.raises(WavelutError, match="line 2: '12 Hz' in column 'a' is not a number"):
        read_like(save("a,y\n12 Hz,1\n"), data)


def test_multipliers_fortran_and_units_above_the_names(save):
    data = read(save("a,b,y\n470,1.5D+01,2 m/s^2\n4.7k,2.5D-01,3 m/s^2\n100n,1,0.5 m/s^2\n"), "y")
    assert (data.x.tolist(), data.units) == ([[470, 15], [4700, 0.25], [1e-7, 1]], {"y": "m/s^2"})
    assert read(save("Model,X\nVertical Units,V\nGain,2\na,y\n" + BODY), "y").units == {"y": "V"}
    assert read(save("#cycles,y\n" + BODY), "y").inputs == ("#cycles",)


def test_labels_that_start_with_a_digit_or_a_hash_stay_labels(save):
    rows = "".join(f"#{k % 2},{k}.5,{['1st', '2nd', '3rd'][k % 3]}\n" for k in range(12))
    data = read(save("rig,a,y\n" + rows), "y", note=print)
    assert (data.classes, len(data)) == (("1st", "2nd", "3rd"), 12)


CODES = [902, 2402, 10, 3439, 77, 1864, 4000, 530, 3001, 171]


@pytest.mark.parametrize(
    ("top", "form"),
    [
        ("raw,y\n", "{:#04x}"),
        ("raw,y\n", "12'h{:X}"),
        ("raw,y\n", "{:03X}"),
        ("raw,y\n", "{:04X}h"),
        ("raw,y\n", "{:012b}"),
        ("raw[11:0],y\n", "{:03x}"),
        ("raw,y\nRadix - HEX,SIGNED\n", "{:x}"),
        ("raw,y\nRadix - BINARY,SIGNED\n", "{:b}"),
    ],
)
def test_other_radixes_are_numbers(save, top, form):
    path = save(top + "".join(f"{form.format(code)},{-code}\n" for code in CODES))
    assert read(path, "y", note=print).x[:, 0].tolist() == CODES
    assert read(path, top.split(",")[0], note=print).y[:, 0].tolist() == CODES


def test_a_stepped_parameter_is_a_column(save):
    steps = (f"Step Information: R={r}  (Step: 1/3)\n{BODY}" for r in ("10m", "1", "4.7K"))
    data = read(save(("a,y\n" + "".join(steps)).replace(",", "\t")), "y", note=pytest.fail)
    assert (data.inputs, len(data)) == (("a", "R"), 90)
    assert data.x[::30].tolist() == [[ROWS[0][0], r] for r in (0.01, 1, 4700)]


def test_settings_in_columns_beside_a_table_without_names(save):
    side = ["Record Length,30", "Sample Interval,1e-3", "Units,V", *[","] * 27]
    text = "".join(f"{own},,{a},{y},\n" for own, (a, y) in zip(side, ROWS, strict=True))
    data = read(save(text), "5", note=print)
    assert np.c_[data.x, data.y].tolist() == ROWS


@pytest.mark.parametrize("separator", ";\t")
def test_a_point_that_may_part_thousands_is_never_guessed(save, separator):
    path = save("rpm;y\n2.765;1.412\n774;437\n1.214;645\n".replace(";", separator))
    with pytest.raises(WavelutError, match=r"line 2: .* or a thousands point: .*--decimal"):
        read(path, "y")
    assert read(path, "y", decimal="comma").x[:, 0].tolist() == [2765, 774, 1214]
    assert read(path, "y", decimal="point").x[:, 0].tolist() == [2.765, 774, 1.214]
    with pytest.raises(WavelutError, match="or a thousands comma"):
        read(save("rpm;y\n2,765;1\n774;4\n1,214;6\n".replace(";", separator)), "y")
    grouped = save("a;y\n1.234.567,5;1 000\n2;0,5\n3;7\n")
    assert read(grouped, "y", decimal="comma").x[0].tolist() == [1234567.5]


def test_a_last_row_of_rounded_sums_is_refused_under_any_name(save):
    with pytest.raises(WavelutError, match="line 32 holds totals"):
        read(save("n,a,y\n" + lines("u{k},{k}.2,1{k}.4") + "Razem,440,2550\n"), "y", note=print)


def test_missing_names_numbers_and_words(save):
    path = save("a,y\n-1.0,2\nol,3\n" + BODY)
    assert read(path, "y", missing=[-1, "OL"], note=print).y[:, 0].tolist() == TARGETS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(save, encoding):
    path = save("T (°C),y\n" + BODY, encoding=encoding)
    with pytest.raises(WavelutError, match=f"--encoding {encoding}"):
        read(path, "y")
    data = read(path, "y", encoding=encoding)
    assert (data.inputs, data.y[:, 0].tolist()) == (("T (°C)",), TARGETS)
    with pytest.raises(WavelutError, match="'hex' is no encoding"):
        read(path, "y", encoding="hex")


def test_the_longest_sheet_is_read_and_named(tmp_path):
    book, notes = openpyxl.Workbook(), []
    for name, rows in ("Summary", ROWS[:4]), ("Data", ROWS):
        sheet = book.create_sheet(name)
        for row in ["a", "y"], *rows:
            sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    assert len(read(path, "y", note=notes.append)) == 30
    assert "read the sheet 'Data' of 'Summary', 'Data'" in notes[0]
    assert len(read(path, "y", sheet="summary", note=print)) == 4
    with pytest.raises(WavelutError, match="no sheet 'Raw'; its sheets are 'Sheet', 'Summary'"):
        read(path, "y", sheet="Raw")


def test_a_counting_column_is_kept_if_the_target_follows_it(save):
    swept = lines("{k},{a},{y}", [(a, 0.02 * k + 0.1 * a) for k, (a, _) in enumerate(ROWS)])
    assert read(save("code,a,y\n" + swept), "y").inputs == ("code", "a")
    assert read(save("Sample,a,y\n" + swept), "y", note=print).inputs == ("a",)
    assert read(save("code,a,y\n" + lines("{k},{a},{y}")), "y", note=print).inputs == ("a",)


def test_rows_to_predict_keep_their_places(save):
    assert read_inputs(save("1,2,3\n0.5,2.5,0.1\n"), ["3", "1"]).tolist() == [[0.1, 0.5]]
    found = read_inputs(save("a,b\n,\n0.5,2.5\n\n,\n2.5,0.5\n,\n"), ["a"])
    np.testing.assert_equal(found[:, 0], [np.nan, 0.5, np.nan, 2.5])
    found = read_inputs(
        save("a,b,c\n1,2,3\n2,2,3\nOL,2,\n# 3,2,3\n4,5,6\n5,5,6\n"), ["a"], note=print
    )
    np.testing.assert_equal(found[:, 0], [1, 2, np.nan, 4, 5])


STAMPS = {
    "iso": "%Y-%m-%d %H:%M:%S",
    "zoned": "%Y-%m-%dT%H:%M:%S.%fZ",
    "german": "%d.%m.%Y %H:%M",
    "american": "%m/%d/%y %I:%M %p",
    "named": "%d-%b-%Y %H:%M",
    "time of day": "%H:%M:%S",
    "two columns": "%d/%m/%Y,%H:%M",
    "seconds": "%s",
}


def log(form, hours):
    start = datetime(2024, 1, 31, 5)
    rows = (f"{(start + timedelta(hours=k)).strftime(STAMPS[form])},{k}.5\n" for k in hours)
    return "date," * (form == "two columns") + "time,y\n" + "".join(rows)


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("form", STAMPS)
def test_a_series_runs_forwards_and_never_across_a_jump(save, form, newest_first):
    hours = [*range(30), *range(35, 60)][:: -1 if newest_first else 1]
    path, notes = save(log(form, hours)), []
    data = read(path, "y", lags=2, horizon=3, inputs=[], note=notes.append)
    assert len(data) == 55 - 2 * 4
    assert (data.y - data.x == [3, 4]).all()
    assert "jumps" in notes[-1] and ("newest" in notes[0]) == newest_first
    np.testing.assert_equal(read_like(path, data, note=print).x, data.x)
    samples, places = read_samples(path, ["y"], timed=True, note=print)
    assert (len(samples), (samples[places, 0] - 0.5).tolist()) == (56, hours)


def test_shuffled_rows_are_sorted_and_working_days_have_no_gaps(save):
    shuffled = log("iso", np.random.default_rng(0).permutation(40).tolist())
    assert read(save(shuffled), "y", lags=1, note=print).x[:, 0].tolist() == [*np.arange(39) + 0.5]
    days, notes = [24 * day for day in range(70) if day % 7 < 5], []
    assert len(read(save(log("iso", days)), "y", lags=1, note=notes.append)) == 49
    assert "uneven steps" in notes[-1]
