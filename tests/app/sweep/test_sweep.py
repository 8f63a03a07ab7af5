import csv
import os
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from command_line import contents, report_of, write_table
from sweeps import DOOMED, POINTS, sweep, trial
from tables import sectors

from wavelut.sweep import grid, views
from wavelut.sweep.trial import hold_out
from wavelut.sweep.workers import Processes

AXES = "--method", "neuron", "--seed", "0,1", "--bits", "3,6"


def rows_of(folder):
    with (folder / "sweep.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def locally(path, **trouble):
    own = trial(**trouble)
    return sweep(path, own, Processes(own, 2))


def others(rows):
    return [row for point, row in zip(POINTS, rows, strict=True) if point != DOOMED]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    rows = locally(folder)
    assert {row["status"] for row in rows} == {"done"}
    return rows, contents(folder)


@pytest.fixture
def command(tables, tmp_path):
    folder = tmp_path / "my dir" / "é"
    files = tables / "plant.csv", "--target", "y", "--test", tables / "test.csv"
    return folder, ("sweep", *files, "-o", folder)


def test_a_sweep_trains_each_network_once_and_agrees_with_run(wavelut, command, tmp_path):
    folder, arguments = command
    result = wavelut(*arguments, *AXES, "--rounding", "nearest,floor", "--plots", "pdf")
    assert result.err.count("Training") == 2
    assert "[8/8]" in result.err
    rows = {(row["seed"], row["bits"], row["rounding"]): row for row in rows_of(folder)}
    assert len(rows) == 8
    assert len({row["float_rmse"] for key, row in rows.items() if key[0] == "1"}) == 1
    coarse, floored, fine = (
        rows["1", "3", "nearest"],
        rows["1", "3", "floor"],
        rows["1", "6", "nearest"],
    )
    assert float(floored["rmse"]) != float(coarse["rmse"]) > float(fine["rmse"])
    assert int(coarse["estimated_luts"]) < int(fine["estimated_luts"])
    assert not fine["synthesized_luts"]
    assert (folder / "plots/word-length-rmse-by-bits.pdf").read_bytes().startswith(b"%PDF")
    assert (
        "estimated sites" in (folder / "plots/word-length-estimated-luts-by-bits.svg").read_text()
    )

    alone = "--method", "neuron", "--seed", 1, "--bits", 3, "--rounding", "floor"
    wavelut("run", *arguments[1:-1], tmp_path / "run", *alone, "--until", "quantize")
    assert report_of(tmp_path / "run")["fixed"]["rmse"] == pytest.approx(float(floored["rmse"]))

    more = wavelut(*arguments, *AXES, "--bits", "4").err
    assert "Points: 6, of which 4 are done" in more
    assert "Training" not in more

    before = contents(folder)
    for change, named in (["--ports", "codes"], "ports"), (["--ignore", "b"], "rows"):
        assert f"differs in its {named}" in wavelut(*arguments, *AXES, *change, status=2).err
    assert contents(folder) == before


def test_an_interrupted_sweep_resumes_to_the_same_files(wavelut, command, tmp_path):
    folder, arguments = command
    axes = "--method", "neuron", "--bits", "2-8", "--rounding", "nearest,ceil", "--jobs", "1"
    line = [sys.executable, "-m", "wavelut", *map(str, arguments), *axes]
    # A shell starts its background jobs, and so perhaps these tests, with Ctrl-C ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        line, stderr=subprocess.PIPE, text=True, process_group=0, preexec_fn=heed
    ) as process:
        next(said for said in process.stderr if said.startswith("[1/"))
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert {row["status"] for row in rows_of(folder)} == {"done", "not run"}
    assert "Training" not in wavelut(*arguments, *axes).err
    wavelut(*arguments[:-1], tmp_path / "whole", *axes)
    assert contents(folder) == contents(tmp_path / "whole")


@pytest.mark.parametrize(
    ("trouble", "problem"),
    [("raises", "ZeroDivisionError: =1+1, <b>"), ("killed", "its process ended with status -9")],
)
def test_a_failing_point_spares_the_others(undisturbed, tmp_path, trouble, problem):
    rows = locally(tmp_path, trouble=trouble)
    assert rows_of(tmp_path)[POINTS.index(DOOMED)]["problem"] == problem
    assert others(rows) == others(undisturbed[0])
    locally(tmp_path)
    assert contents(tmp_path) == undisturbed[1]


def test_a_failed_training_fails_only_its_own_points(tmp_path):
    rows = locally(tmp_path, trouble="untrainable")
    assert {(row["seed"], row["problem"]) for row in rows} == {
        (0, "MemoryError: no room"),
        (1, None),
    }


@pytest.mark.parametrize("place", ["local", "dask"])
def test_a_killed_worker_changes_nothing(undisturbed, tmp_path, place, request):
    (once := tmp_path / "once").touch()
    own = trial(trouble="killed", once=once)
    workers = Processes(own, 2) if place == "local" else request.getfixturevalue("cluster")(own)
    sweep(tmp_path / "sweep", own, workers)
    assert not once.exists()
    assert contents(tmp_path / "sweep") == undisturbed[1]


@pytest.fixture(scope="module")
def scheduler():
    distributed = pytest.importorskip("distributed")
    from dask import config

    # On a busy machine a killed worker can take longer to come back than the default allows.
    patience = config.set({"distributed.deploy.lost-worker-timeout": "5 minutes"})
    with (
        patience,
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as started,
    ):
        yield started.scheduler_address


@pytest.fixture
def cluster(scheduler):
    from wavelut.sweep.cluster import Cluster

    return lambda own: Cluster(own, scheduler)


def test_a_sweep_that_is_resumed_on_dask_gives_the_same_files(
    wavelut, command, scheduler, tmp_path
):
    folder, arguments = command
    wavelut(*arguments, *AXES)
    moved = *arguments[:-1], tmp_path / "moved"
    wavelut(*moved, "--method", "neuron", "--bits", "3")
    assert "of which 1 are done" in wavelut(*moved, *AXES, "--scheduler", scheduler).err
    assert contents(tmp_path / "moved") == contents(folder)


@pytest.mark.slow
def test_a_point_that_kills_its_dask_workers_spares_the_others(undisturbed, tmp_path, cluster):
    own = trial(trouble="killed")
    rows = sweep(tmp_path, own, cluster(own))
    assert rows[POINTS.index(DOOMED)]["problem"] == "its worker died"
    assert others(rows) == others(undisturbed[0])


@pytest.mark.slow
@pytest.mark.usefixtures("tools")
def test_budgets_are_synthesized_for_each_part(wavelut, command):
    folder, arguments = command
    wavelut(*arguments, "--max-luts", "30,120", "--part", "ice40hx8k,xc7a35t")
    rows = rows_of(folder)
    assert len(rows) == 4
    assert all(0 < int(row["synthesized_luts"]) <= int(row["max_luts"]) for row in rows)
    assert (folder / "plots/lut-budget-rmse-by-synthesized-luts.svg").exists()


def test_names_stay_text_and_a_failure_sets_the_status(wavelut, tmp_path):
    data, name = sectors(150), "=1+1<script>"
    labels = np.array(["a", "*/", "$x^$"])[data.labels]
    path = write_table(tmp_path / "t.csv", {"u": data.x[:, 0], "v": data.x[:, 1], name: labels})
    arguments = "sweep", path, "--target", name, "--method", "neuron", "-o"
    out = wavelut(*arguments, tmp_path / "good", "--wavelet", "rasp,bspline").out
    assert "held-out rows" in out
    assert {row["target"] for row in rows_of(tmp_path / "good")} == {f"'{name}"}
    assert "=1+1&lt;script&gt;" in (tmp_path / "good/sweep.html").read_text()

    write_table(path, {"u": [1] * 150, name: labels})
    assert "Failed" in wavelut(*arguments, tmp_path / "bad", status=1).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--bits 1", "'1' is not a whole number from 2 to 18"),
        ("--bits 8-4", "'8-4' is not a rising range"),
        ("--seed -1", "'-1' is not a whole number"),
        ("--seed 0-999 --bits 2-18", "17,000 points; the limit is 10,000"),
        ("--rounding floor", "--rounding is swept with --bits"),
        ("--method magic", "'magic' is not one of gmdh, pairwise"),
        ("--wavelet morlet", "there is no wavelet 'morlet'"),
        ("--method kondo --wavelet rasp", "method kondo has no --wavelet"),
        ("--part z80", "z80"),
    ],
)
def test_a_wrong_axis_is_refused_before_any_work(wavelut, command, options, message):
    folder, arguments = command
    assert message in wavelut(*arguments, *options.split(), status=2).err
    assert not folder.exists()


def test_a_sweep_leaves_other_files_alone(wavelut, command, generated):
    folder, arguments = command
    assert "is a run folder" in wavelut(*arguments[:-1], generated, status=2).err
    folder.mkdir(parents=True)
    (folder / "sweep.csv").write_text("mine")
    assert "will not be overwritten" in wavelut(*arguments, status=2).err


def test_a_method_without_wavelets_is_trained_once():
    points = grid.points(method=["kondo", "neuron"], wavelet=["rasp", "bspline"], seed=[3, 3])
    assert [point.recipe.wavelet for point in points] == [None, "rasp", "bspline"]


def test_a_fifth_of_each_class_is_held_out():
    data = sectors(200)
    learning, held = hold_out(data)
    assert np.bincount(held.labels).tolist() == (np.bincount(data.labels) // 5).tolist()
    assert sorted([*learning.x[:, 0], *held.x[:, 0]]) == sorted(data.x[:, 0])


def test_the_table_gives_the_median_and_the_range_of_the_seeds(undisturbed):
    rows = [undisturbed[0][0] | {"seed": seed, "rmse": rmse} for seed, rmse in enumerate([9, 1, 2])]
    header, line = (row.cells for row in views.medians(rows, "test rows")[1:])
    found = dict(zip(header, line, strict=True))
    assert [found[key] for key in ("seeds", "RMSE", "least", "most")] == [
        "3",
        "2.000",
        "1.000",
        "9.000",
    ]
