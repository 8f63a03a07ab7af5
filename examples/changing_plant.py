"""A plant changes while it runs. A frozen core then goes wrong, and a learning core follows.

python examples/changing_plant.py plot.svg
"""

import sys

import numpy as np
from scipy.signal import lfilter

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.methods.online import Learner
from wavelut.model.methods.options import NeuronOptions
from wavelut.model.reloadable.core import Learning, design_for
from wavelut.model.scores import rmse
from wavelut.model.series import lagged

TRAINING, CHANGE, END = 4000, 3000, 10_000
NOISE = 0.03
WINDOW = 100


def plant(samples: int, change: int, seed: int) -> Dataset:
    """A tank behind a valve. At sample `change` the valve wears: it opens less, and leaks."""
    random = np.random.default_rng(seed)
    valve = random.uniform(-1, 1, samples)
    flow = np.where(np.arange(samples) < change, np.tanh(2 * valve), 0.5 * valve + 0.4 * valve**2)
    level = lfilter([0, 1], [1, -0.5], flow + random.normal(0, NOISE, samples))
    return lagged(Dataset(("valve",), ("level",), valve[:, None], level[:, None]), 1, 1)


def errors(learning: Learning, seed: int = 0) -> dict[str, Floats]:
    """Each forecast's error: of a frozen core, of the rule in float, and of the learning core."""
    before, stream = plant(TRAINING, TRAINING, seed), plant(END, CHANGE, seed + 1)
    options = NeuronOptions(
        wavelets=8, learn=("weights", *learning.adapt), forgetting=learning.beta
    )
    rule = Learner(before, options)
    rule.partial_fit(before.x, before.y)
    core = design_for(rule.network(), before, learning=learning)
    forecasts = {
        "frozen": core.predict(stream.x, stream.inputs),
        "learning, in float": rule.partial_fit(stream.x, stream.y),
        "learning, in fixed point": core.learn(stream)[0],
    }
    return {name: (found - stream.y).ravel() for name, found in forecasts.items()}


def plot(found: dict[str, Floats], path: str) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 5), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    _, in_float, fixed = found.values()
    curves = zip(found, found.values(), ("-", "-", "--"), strict=True)
    for name, error, style in curves:
        above.semilogy(*_rms(error), style, label=name)
    above.set(ylabel=f"RMSE of {WINDOW} forecasts", title=f"The plant changes at sample {CHANGE:,}")
    above.legend()
    below.semilogy(*_rms(fixed - in_float), color="0.3")
    below.set(xlabel="sample", ylabel="fixed less float")
    with rc_context({"svg.hashsalt": "", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None} if path.endswith(".svg") else None)


def _rms(values: Floats) -> tuple[Floats, Floats]:
    windows = values[: len(values) // WINDOW * WINDOW].reshape(-1, WINDOW)
    return WINDOW * (np.arange(len(windows)) + 0.5), np.sqrt(np.square(windows).mean(axis=1))


if __name__ == "__main__":
    found = errors(Learning())
    print("RMSE of the last 2,000 forecasts")
    for name, error in found.items():
        print(f"  {name:26}{rmse(error[-2000:]):.4f}")
    plot(found, sys.argv[1] if len(sys.argv) > 1 else "changing_plant.svg")
