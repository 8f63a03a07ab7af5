from dataclasses import replace

import numpy as np
import pytest
from tables import dataset, oscillation, uniform

from wavelut.model.read.categories import in_effect_order
from wavelut.model.train.folds import Folds
from wavelut.model.train.front import front_of
from wavelut.model.train.partition import find_originals, partition
from wavelut.model.train.search import start_folds
from wavelut.model.train.simple import simple_models
from wavelut.model.wavelets import ADAPTIVE


def folds_of(data):
    return start_folds(data, None, ADAPTIVE, np.random.default_rng(0))


def parts(data):
    return partition(data, find_originals(data), np.random.default_rng(0))


@pytest.mark.parametrize("rows", [60, 1000])
def test_copies_of_a_row_stay_on_one_side(rows):
    data = dataset(*uniform(rows, 2)).take(np.arange(3 * rows) // 3)
    for learning, checking in zip(*parts(data), strict=False):
        assert len(checking) == 3 * rows // 5
        assert not set(learning // 3) & set(checking // 3)


def test_rows_that_are_equal_by_chance_are_no_copies():
    x = uniform(2000, 6)[0].round()
    assert (find_originals(dataset(x, x.sum(axis=1) % 2, "ab")) == np.arange(2000)).all()


@pytest.mark.parametrize(("rows", "blocks"), [(600, 4), (4000, 5)])
def test_a_series_is_validated_in_blocks_that_share_no_sample_with_learning(rows, blocks):
    data = oscillation(rows)
    learning, checking = parts(data)
    assert sum(1 + np.count_nonzero(np.diff(each) > 1) for each in checking) == blocks
    assert checking[-1][-1] == len(data) - 1
    for learned, checked in zip(learning, checking, strict=False):
        assert np.abs(learned[:, None] - checked).min() == 5


@pytest.mark.parametrize("rows", [400, 3000])
@pytest.mark.parametrize("effect", [0, 1])
def test_no_validation_row_has_a_say_in_the_order_of_labels(rows, effect):
    u, noise = uniform(rows, 1)
    codes = np.floor(20 * u)
    data = dataset(codes, effect * np.sin(codes[:, 0] ** 2) + 0.3 * noise)
    data = replace(data, categories={"x0": tuple(f"lot {n}" for n in range(20))})

    def order(data):
        coding = folds_of(in_effect_order(data)).nets[0].problem.coding
        return np.array(coding.table.categories["x0"])[np.argsort(coding.labels[0].places)].tolist()

    def spoiled(rows):
        y = data.y.copy()
        y[rows] += 9 * np.cos(codes[rows])
        return replace(data, y=y)

    learning, checking = parts(data)
    assert order(spoiled(checking[0])) == order(data) != order(spoiled(learning[0]))


def test_a_cut_in_the_delivered_network_alone_shows_in_the_criterion():
    x, noise = uniform(300, 2)
    whole = simple_models(folds_of(dataset(x, x.sum(axis=1) + 0.05 * noise)))[0]
    cut = whole.folds.delivered.fork()
    cut.keep(cut.source == 0)
    folds = Folds([*whole.folds.nets[:-1], cut], whole.folds.checking)
    assert folds.validate().loss > 20 * whole.exact.loss


@pytest.mark.parametrize(
    ("size", "errors", "earned"), [(0.9, 1.3, True), (5, 1.3, False), (5, 2, True)]
)
def test_wavelets_that_cost_more_than_the_simple_model_must_lead_more_clearly(size, errors, earned):
    x, noise = uniform(400, 1)
    (line,) = simple_models(folds_of(dataset(x, x[:, 0] + 0.3 * noise)))
    # A lead of a tenth, which is so many standard errors.
    gains = 0.1 * line.exact.loss * (1 + np.resize([20, -20], 400) / errors)
    exact = line.exact._replace(losses=line.exact.losses - gains)
    curved = line._replace(simple="", luts=size * line.luts, exact=exact)
    assert front_of([line, curved])[0].simple == ("" if earned else "line")
