"""How well the learning core learns. Writes the tables and the plot of docs/learning.md.

python benchmarks/learning.py DATA
"""

import json
import runpy
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from experiments.common import load_series, nrmse
from harness import DOCS, publish, table

from wavelut.hw.reloadable.export import export
from wavelut.model.dataset import Dataset
from wavelut.model.methods import online
from wavelut.model.methods.options import NeuronOptions
from wavelut.model.network import Neuron
from wavelut.model.reloadable.core import Learning, design_for
from wavelut.model.reloadable.image import Image
from wavelut.model.reloadable.reference import CoreModel
from wavelut.model.reloadable.registers import FROZEN
from wavelut.model.scores import baseline, rmse
from wavelut.sim.benches.reloadable.bench import replay
from wavelut.sim.benches.reloadable.script import BusScript
from wavelut.sim.run.simulation import Simulation
from wavelut.sim.run.simulators import HdlDesign

PAGE = "learning.md"
EXAMPLE = runpy.run_path(str(DOCS.parent / "examples" / "changing_plant.py"))
WIDTHS, BETAS = (2, 4, 8, 12, 16, 20), (0.75, 0.875, 0.92, 0.95, 0.99)
CHECKING_ROWS = 5000
FOLD, DELAY = 9, 3
SHAPES = ("centres", "widths", "alphas")
RULES = {
    "weights, β = 0.95": Learning(),
    "weights, β = 0": Learning(beta=0),
    "weights, β = 1": Learning(beta=1),
    "weights, β = 0, update delay 31": Learning(beta=0, delay=31),
    "everything, β = 0.95": Learning(adapt=SHAPES),
    "everything, β = 0, update delay 3": Learning(adapt=SHAPES, beta=0, delay=3),
    "everything, with turning points": Learning(adapt=(*SHAPES, "turning-points")),
}
BLOCK = 100_000


def untaught(data: Dataset, width: float, beta: float) -> Image:
    """A core of 5 RASP wavelets for each input, whose weights and bias are 0."""
    network = online.Learner(data, NeuronOptions(wavelet="rasp", width=width)).network()
    synapses = tuple(replace(s, weights=0 * s.weights) for s in network.neurons[0].synapses)
    network = replace(network, neurons=(Neuron(0.0, synapses),))
    return design_for(network, data, fold=FOLD, learning=Learning(beta=beta, delay=DELAY))


def chosen(data: Dataset) -> tuple[float, float]:
    """The width and the beta that do best on the last training rows."""
    learning, checking = data.take(slice(-CHECKING_ROWS)), data.take(slice(-CHECKING_ROWS, None))

    def error(choice: tuple[float, float]) -> float:
        _, taught = untaught(learning, *choice).learn(learning)
        return nrmse(checking, taught.predict(checking.x, checking.inputs))

    return min(product(WIDTHS, BETAS), key=error)


def mackey_glass(folder: Path) -> str:
    data, test = load_series(folder, "mackey_glass")
    width, beta = chosen(data)
    image = untaught(data, width, beta)
    files, (port,), (output,) = export(image, name="core"), image.ports, image.outputs
    script = BusScript(image, json.loads(files["interface.json"]))
    for rows, frozen in (data, 0), (test, 1):
        samples = np.r_[rows.x[0, ::-1], rows.y[:, 0]]
        script.write(FROZEN, frozen)
        script.offer(port.encode(samples[:-1, None]), output.encode(samples[1:]))
        script.drain()
    learned = replace(image, parameters=script.read_back())
    replay(script, Simulation("verilator", HdlDesign("core", files["core.v"].encode())))
    network = learned.network(online.Learner(data, NeuronOptions()).network())
    errors = {
        f"the core, frozen after {len(data):,} samples": output.decode(
            script.results[-len(test) :]
        ),
        "its parameters, read back and evaluated in float": network.predict(test.x),
        "last value repeated": test.latest,
        "linear least squares": baseline(data, test.x),
    }
    found = [[name, f"{nrmse(test, guesses):.4f}"] for name, guesses in errors.items()]
    return (
        table(["", f"NRMSE on the next {len(test)}"], [["the paper", "0.0796"], *found])
        + f"\n\nChosen: a width of {width} and β = {beta}. Verilator matched the reference in all "
        f"{len(script.results):,} predictions and {len(image.words)} parameters."
    )


def changing_plant() -> str:
    rows, change = [], EXAMPLE["CHANGE"]
    EXAMPLE["plot"](EXAMPLE["errors"](Learning()), str(DOCS / "changing_plant.svg"))
    for name in "weights, β = 0.95", "weights, β = 0", "everything, β = 0.95":
        errors = EXAMPLE["errors"](RULES[name]).values()
        for span, part in (
            ("first 1,000", slice(change, change + 1000)),
            ("last 2,000", slice(-2000, None)),
        ):
            frozen, exact, fixed = (rmse(error[part]) for error in errors)
            figures = (f"{error:.4f}" for error in (frozen, exact, fixed))
            rows.append([name, span, *figures, f"{fixed / exact - 1:+.1%}"])
    header = ["learns", "samples after the change", "frozen", "float", "fixed point", "difference"]
    return table(header, rows)


def endurance(learning: Learning) -> list[str]:
    """Twice five million samples: the plant, silence, full-scale steps, a saturated truth."""
    data = EXAMPLE["plant"](BLOCK, BLOCK, 0)
    rule = online.Learner(data, NeuronOptions(wavelets=8, learn=("weights",)))
    rule.partial_fit(data.x, data.y)
    image = design_for(rule.network(), data, learning=learning)
    design, (output,), random = image.design, image.outputs, np.random.default_rng(0)
    learner = CoreModel(design, image.parameters)
    taps, truths = image.encode(data.x, data.inputs), output.encode(data.y)
    ends = np.array([[port.low, port.high] for port in (*image.inputs, output)])
    still, heaviest, drifts, errors = np.tile(taps[0], (BLOCK, 1)), 0, [[], []], []

    def run(blocks: int, x: np.ndarray, y: np.ndarray) -> float:
        nonlocal heaviest
        for _ in range(blocks):
            found = learner.run(x, y)
            heaviest = max(heaviest, np.abs(learner.parameters["weight"]).max())
        return rmse(output.decode(found) - output.decode(y))

    def forecasts() -> np.ndarray:
        return replace(image, parameters=learner.parameters).predict(data.x[:2000], data.inputs)

    for reach in (truths.min(), truths.max()), (output.low + 1, output.high - 1):
        errors.append(run(5, taps, truths))
        for noise, drift in zip((0, EXAMPLE["NOISE"]), drifts, strict=True):
            heard = [
                output.encode(data.y[0] + random.normal(0, noise, (BLOCK, 1)))
                for _ in range(15 if noise else 10)
            ]
            run(1, still, heard[0])
            before = forecasts()
            for block in heard[1:]:
                run(1, still, block)
            drift.append(rmse(forecasts() - before))
        ends[-1] = reach
        for _ in range(10):
            sides = random.integers(2, size=(BLOCK // 1000, len(ends))).repeat(1000, axis=0)
            steps = ends[np.arange(len(ends)), sides]
            run(1, steps[:, :-1], steps[:, -1:])
        run(5, taps, np.full_like(truths, output.high))
        errors.append(run(5, taps, truths))
    share = heaviest / design.held("weight").high
    return [
        f"{share:.0%}",
        *(f"{max(d):.4f}" for d in drifts),
        *(f"{errors[k]:.4f}" for k in (0, 1, 3)),
    ]


if __name__ == "__main__":
    publish(PAGE, "plant", changing_plant())
    header = [
        "learns",
        "largest weight",
        "drift in silence",
        "with a noisy truth",
        "RMSE at first",
        "after steps in range",
        "after steps over the port",
    ]
    publish(
        PAGE, "endurance", table(header, ([name, *endurance(rule)] for name, rule in RULES.items()))
    )
    publish(PAGE, "mackey-glass", mackey_glass(Path(sys.argv[1])))
