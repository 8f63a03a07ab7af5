import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from command_line import contents

from wavelut.folder import Folder
from wavelut.model.errors import WavelutError
from wavelut.pipeline import cores


def test_a_foreign_file_stops_the_run_before_training(wavelut, tables, tmp_path):
    (tmp_path / "model.json").write_text("mine")
    result = wavelut("run", tables / "plant.csv", "--target", "y", "-o", tmp_path, status=2)
    assert "model.json was not written by wavelut" in result.err
    assert contents(tmp_path) == {Path("model.json"): b"mine"}


def test_edited_rtl_is_neither_overwritten_nor_removed(wavelut, folder):
    verilog = folder / "rtl" / "plant_core.v"
    verilog.write_text(edited := verilog.read_text() + "// mine\n")
    (folder / "rtl" / "notes.txt").write_text("mine")
    assert "plant_core.v has been edited" in wavelut("generate", folder, status=2).err
    wavelut("generate", folder, "--name", "other")
    names = {path.name for path in (folder / "rtl").iterdir()}
    assert {name for name in names if not name.startswith("other")} == {
        "plant_core.v",
        "notes.txt",
        "interface.json",
        "component.xml",
    }
    assert {"other.v", "other.vhd"} <= names
    assert verilog.read_text() == edited


def test_an_interrupted_run_leaves_earlier_results_whole(wavelut, tables, folder, monkeypatch):
    before = contents(folder)
    monkeypatch.setattr(cores, "export", lambda *_: signal.raise_signal(signal.SIGTERM))
    arguments = tables / "test.csv", "--target", "y", "-o", folder, "--until", "generate"
    assert "interrupted" in wavelut("run", *arguments, status=130).err
    assert contents(folder) == before


def store(path, **files):
    folder = Folder(path)
    for name, content in files.items():
        folder.put(name, content)
    folder.commit()


def test_ctrl_c_waits_for_a_commit(tmp_path, monkeypatch, request):
    # A shell's background job starts with Ctrl-C ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        store(tmp_path, a=b"1", b=b"2")
    assert [Folder(tmp_path).read_intact(name, "") for name in "ab"] == [b"1", b"2"]


def test_a_full_disk_changes_nothing(tmp_path, monkeypatch):
    store(tmp_path, a=b"1", b=b"2")
    before, room = contents(tmp_path), iter(range(2))

    def fsync(_):
        if next(room, None) is None:
            raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        store(tmp_path, a=b"3", b=b"4")
    assert contents(tmp_path) == before


def test_a_second_writer_is_refused(wavelut, folder):
    with Folder(folder).locked():
        assert "another wavelut is at work" in wavelut("generate", folder, status=2).err


def test_a_ledger_cannot_name_files_outside(tmp_path):
    (tmp_path / "wavelut.json").write_text('{"format": 1, "files": {"../a": []}}')
    with pytest.raises(WavelutError, match="is damaged"):
        Folder(tmp_path)


def test_a_run_stays_out_of_a_sweep(wavelut, tables, tmp_path):
    store(tmp_path, **{"sweep.json": b"{}"})
    for arguments in ["report"], ["train", tables / "plant.csv", "--target", "y", "-o"]:
        assert "holds a sweep" in wavelut(*arguments, tmp_path, status=2).err


def test_a_folder_is_saved_off_the_main_thread(tmp_path):
    def save():
        with Folder(tmp_path).locked() as folder:
            folder.put("a", b"1")
            folder.commit()

    with ThreadPoolExecutor() as pool:
        pool.submit(save).result(timeout=60)
    assert (tmp_path / "a").read_bytes() == b"1"
