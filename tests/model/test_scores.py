import numpy as np
import pytest
from sklearn import linear_model, metrics

from wavelut.model import scores
from wavelut.model.dataset import Dataset
from wavelut.model.scores import baseline, score


def table(x, y, classes=()):
    names = tuple(f"x{k}" for k in range(x.shape[1]))
    return Dataset(names, ("p", "q")[: y.shape[1]], x, y.astype(float), classes)


def test_rmse_is_pooled_over_all_targets():
    found = score(table(np.zeros((2, 1)), np.zeros((2, 2))), np.array([[1.0, 7], [-1, 7]]))
    assert found.rmse == pytest.approx(5)
    assert found.target_rmse == {"p": 1, "q": 7}


def test_class_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    logits, labels = random.normal(size=(50, 4)), random.integers(3, size=50)
    found = score(table(logits, labels[:, None], tuple("abcd")), logits + 1000)
    chosen = logits.argmax(axis=1)
    shares = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    recall = metrics.recall_score(labels, chosen, labels=range(3), average=None)
    assert found.accuracy == pytest.approx(100 * metrics.accuracy_score(labels, chosen))
    assert found.log_loss == pytest.approx(metrics.log_loss(labels, shares, labels=range(4)))
    assert list(found.recall.values()) == [*map(pytest.approx, 100 * recall), None]


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_the_linear_fit_ignores_scales_and_constant_and_duplicate_columns(scale, monkeypatch):
    monkeypatch.setattr(scores, "BLOCK_ROWS", 16)
    random = np.random.default_rng(1)
    x, y = random.normal(size=(70, 3)), random.normal(size=(70, 2))
    expected = linear_model.LinearRegression().fit(x[:50], y[:50]).predict(x[50:])
    wild = np.column_stack([x * [scale, 1 / scale, 1] + [0, 0, 1e6], x[:, 0], np.full(70, 3.0)])
    found = baseline(table(wild[:50], y[:50] * scale), wild[50:])
    np.testing.assert_allclose(found / scale, expected, atol=1e-8)
    assert np.isfinite(score(table(wild[50:], y[50:] * scale), found).rmse)


def test_the_baseline_of_a_classifier_is_the_majority_class():
    data = table(np.zeros((4, 1)), np.array([[1], [0], [1], [1]]), ("a", "b"))
    found = score(data, baseline(data, data.x))
    assert (found.accuracy, found.recall) == (75, {"a": 0, "b": 100})
