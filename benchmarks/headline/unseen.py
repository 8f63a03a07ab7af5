"""The defaults on data that played no part in choosing them."""

import harness
import numpy as np
from sklearn import datasets, ensemble, linear_model
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wavelut
from wavelut.flow.synthesis import synthesize
from wavelut.model.scores import rmse

REGRESSION = {
    "`load_diabetes`": lambda: datasets.load_diabetes(return_X_y=True),
    "`make_friedman2`": lambda: datasets.make_friedman2(2000, noise=50, random_state=0),
    "`make_friedman3`": lambda: datasets.make_friedman3(2000, noise=0.1, random_state=0),
    "`make_swiss_roll`": lambda: datasets.make_swiss_roll(5000, noise=0.8, random_state=0),
}
CLASSIFICATION = {
    "`make_circles`": lambda: datasets.make_circles(1000, noise=0.08, random_state=0),
    "`make_hastie_10_2`": lambda: datasets.make_hastie_10_2(12000, random_state=0),
    "`make_gaussian_quantiles`": lambda: datasets.make_gaussian_quantiles(
        n_samples=4000, n_features=5, n_classes=4, random_state=0
    ),
}


def table() -> str:
    rows = [_row(name, *make(), False) for name, make in REGRESSION.items()]
    rows += [_row(name, *make(), True) for name, make in CLASSIFICATION.items()]
    header = ["data", "rows", "linear", "boosted trees", "best float", "fixed point", "sites"]
    return harness.table(header, rows)


def _row(name: str, x: np.ndarray, y: np.ndarray, classify: bool) -> list[object]:
    classes, indices = np.unique(y, return_inverse=True)
    x, x_test, y, y_test = train_test_split(x, indices if classify else y, random_state=0)
    inputs = tuple(f"x{index}" for index in range(x.shape[1]))
    labels = tuple(map(str, classes)) if classify else ()
    data = wavelut.Dataset(inputs, ("y",), x, y[:, None].astype(float), labels)
    training = wavelut.train(data)
    core = wavelut.quantize(training, data)
    luts = synthesize(wavelut.export(core)["wavelut_core.v"], "wavelut_core", "xcup").cost.luts
    ours = [training.best.network.predict(x_test), core.program.predict(x_test, inputs)]
    if classify:
        linear, trees = linear_model.LogisticRegression, ensemble.HistGradientBoostingClassifier
    else:
        linear, trees = linear_model.LinearRegression, ensemble.HistGradientBoostingRegressor
    baselines = (make_pipeline(StandardScaler(), linear()), trees(random_state=0))
    predictions = [model.fit(x, y).predict(x_test) for model in baselines]
    predictions += [outputs.argmax(axis=1) if classify else outputs[:, 0] for outputs in ours]
    scores = [
        f"{np.mean(found == y_test):.1%}" if classify else f"{rmse(found - y_test):#.4g}"
        for found in predictions
    ]
    return [name, f"{len(x):,}", *scores, luts]
