"""Options, and the split of the rows."""

import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from tables import curved, dataset, oscillation

from wavelut.model.errors import WavelutError
from wavelut.model.methods.options import METHODS, MethodOptions
from wavelut.model.split import split


def checking(data, **options):
    learning, rows = split(data, MethodOptions(**options), np.random.default_rng(0))
    assert sorted([*learning, *rows]) == list(range(len(data)))
    return rows.tolist()


def test_each_split():
    data = curved(10)
    assert checking(data, split="interleaved", checking_share=0.5) == [1, 3, 5, 7, 9]
    assert checking(data, split="chronological") == checking(oscillation(14)) == [8, 9]
    assert checking(data, checking_rows="1-3,7") == [0, 1, 2, 6]
    assert checking(data) == checking(data, split="random") != [8, 9]


def test_a_random_split_keeps_the_shares_of_the_classes():
    data = dataset(curved(100).x, np.arange(100) < 10, ("common", "rare"))
    assert np.bincount(data.labels[checking(data)]).tolist() == [18, 2]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("0", "names 0, and"), ("5-11", "run from 1 to 10"), ("4-2", "4-2"), ("2-10", "fewer than 2")],
)
def test_wrong_checking_rows_are_refused(rows, message):
    with pytest.raises(WavelutError, match=message):
        checking(curved(10), checking_rows=rows)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("neuron", {"forgetting": float("nan")}, "forgetting must be a number from 0 to 1"),
        ("neuron", {"wavelets": 2.5}, "wavelets must be a whole number from 2 to 64"),
        ("neuron", {"rule": "least-squares"}, "rule must be one of weighted, marquardt, gradient"),
        ("neuron", {"wavelet": "haar"}, "there is no wavelet 'haar'"),
        ("neuron", {"turning_points": True, "learn": ["weights"]}, "learn must include centres"),
        ("layers", {"hidden": (3, 0)}, "hidden must be a list of sizes from 1 to 256"),
        ("pairwise", {"turning_points": True}, "need an online rule"),
        ("pairwise", {"criterion": "pss", "rule": "gradient"}, "pss needs the rule least-squares"),
        ("kondo", {"checking_rows": "1-"}, "row numbers and ranges"),
        ("kondo", {"checking_rows": [1]}, "row numbers and ranges"),
        ("kondo", {"checking_rows": "1", "split": "random"}, "either split or checking_rows"),
    ],
)
def test_wrong_options_are_refused(method, options, message):
    with pytest.raises(WavelutError, match=message):
        METHODS[method](**options)


@pytest.mark.parametrize("kind", METHODS.values())
def test_options_survive_json(kind):
    assert kind(**json.loads(json.dumps(asdict(kind())))) == kind()


def test_options_need_no_compiler():
    script = "import sys, wavelut.model.methods.options; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 0
