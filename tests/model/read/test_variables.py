import h5py
import numpy as np
import pytest
from scipy.io import savemat, wavfile

from wavelut.model.errors import WavelutError
from wavelut.model.read import variables
from wavelut.model.read.tables import read

X = np.random.default_rng(0).normal(size=(30, 2))
Y = X.sum(axis=1)


def hdf5(path, **how):
    with h5py.File(path, "w", **how) as file:
        # MATLAB stores a matrix transposed.
        file["run/X"], file["run/y"], file["rate"], file["taps"] = X.T, Y[None], 1e3, [1, 2, 3]
        file["run/y"].attrs["units"] = "V"
        file["elsewhere"] = h5py.ExternalLink("other.h5", "/z")


def matlab_73(path):
    hdf5(path, userblock_size=512)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def records(path):
    with h5py.File(path, "w") as file:
        file["table"] = np.rec.fromarrays([*X.T, Y], names="X_1,X_2,y")


WRITERS = {
    "mat": lambda path: savemat(path, {"X": X, "y": Y, "fs": 1e3, "note": "rig 4"}),
    "struct.mat": lambda path: savemat(path, {"s": {"X": X.T, "y": Y}}, do_compression=True),
    "7.3.mat": matlab_73,
    "h5": hdf5,
    "records.hdf5": records,
    "npz": lambda path: np.savez(path, X=X, y=Y),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_variables_of_one_length_are_columns(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"t.{suffix}")
    data = read(path, "y", note=print)
    assert data.inputs == ("X_1", "X_2")
    assert (data.x.tolist(), data.y[:, 0].tolist()) == (X.tolist(), Y.tolist())
    assert data.units == ({"y": "V"} if suffix in ("h5", "7.3.mat") else {})


def test_a_lone_matrix_and_a_recording_go_by_position(tmp_path):
    codes = (1000 * X).astype(np.int16)
    wavfile.write(tmp_path / "t.wav", 48000, codes)
    savemat(tmp_path / "t.mat", {"data": codes})
    for name in "t.wav", "t.mat":
        data = read(tmp_path / name, "2", note=print)
        assert (data.inputs, np.c_[data.x, data.y].tolist()) == (("column 1",), codes.tolist())


def test_complex_samples_are_two_columns(tmp_path):
    savemat(tmp_path / "t.mat", {"u": X @ [1, 1j], "y": Y})
    data = read(tmp_path / "t.mat", "y")
    assert (data.inputs, data.x.tolist()) == (("u_re", "u_im"), X.tolist())


@pytest.mark.parametrize("content", [b"", b"not a table" * 40, None])
@pytest.mark.parametrize("suffix", ["mat", "h5", "npz", "wav"])
def test_a_damaged_file_is_refused(tmp_path, suffix, content):
    path = tmp_path / f"t.{suffix}"
    if content is None:
        WRITERS.get(suffix, lambda path: wavfile.write(path, 8000, X))(path)
        content = path.read_bytes()[: 30 if suffix == "wav" else 300]
    path.write_bytes(content)
    with pytest.raises(WavelutError, match=f"t.{suffix} cannot be read"):
        read(path, "y")


def test_sizes_are_refused_from_what_a_file_declares(tmp_path, monkeypatch):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        file.create_dataset("y", (10**12, 2), float, chunks=(1000, 2))
    with pytest.raises(WavelutError, match="too large"):
        read(tmp_path / "t.h5", "1", note=print)
    monkeypatch.setattr(variables, "MAX_BYTES", 50_000)
    savemat(tmp_path / "t.mat", {"s": {"y": np.zeros(10_000)}}, do_compression=True)
    with pytest.raises(WavelutError, match=r"needs 80,\d+ bytes in one piece"):
        read(tmp_path / "t.mat", "y")
