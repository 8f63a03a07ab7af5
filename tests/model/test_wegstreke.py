import numpy as np
import pytest

from wavelut.model.wegstreke import wegstreke

LATEST = np.array([0.0, 1, 3])
Y = np.array([1.0, 3, 0])


@pytest.mark.parametrize(
    ("forecast", "expected"),
    [(Y, 1), (2 * LATEST - Y, -1), (LATEST, 0), ([9, 0, 2], (1 - 2 + 3) / 6)],
)
def test_each_move_counts_by_its_length(forecast, expected):
    assert wegstreke(Y, np.array(forecast), LATEST) == pytest.approx(expected)


def test_a_constant_series_scores_zero():
    assert wegstreke(Y, LATEST, Y) == 0
