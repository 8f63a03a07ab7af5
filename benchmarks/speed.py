"""Times every command and every public Python name, and writes the tables of docs/speed.md.

`python benchmarks/speed.py small` (or `large`) prints one size, and publishes nothing.
"""

import os
import shlex
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import harness
import numpy as np
from amaranth.back import rtlil
from skl2onnx import to_onnx
from sklearn.neural_network import MLPRegressor

import wavelut
from wavelut.cli import COMMANDS

SIZES = {"small": (500, 4), "large": (100_000, 12)}
# In this order, since each may read what an earlier one wrote.
COMMAND_LINES = (
    "--help",
    "tools list",
    "train t.csv --target y -o out",
    "quantize out",
    "generate out",
    "report out",
    "report out --budgets",
    "report out --plots svg,pdf",
    "predict out t.csv",
    "predict out t.csv --float",
    "export out c",
    "export out formula",
    "verify out --stage rtl",
    "verify out --stage synth --part xc7vx485t",
    "build out --part lfe5u-25f",
    "run t.csv --target y --max-luts 150 -o whole",
    "import mlp.onnx t.csv --target y -o mlp",
    "run t.csv --target y --core learning --until generate -o learn",
    "image learn learn > image.json",
    "readback learn image.json -o back",
    "sweep t.csv --target y --method neuron --bits 4,6,8,10 -o sweep",
)
# Names that only hold values.
NOT_TIMED = {"WavelutError", *(name for name in wavelut.__all__ if name.endswith("Options"))}

Timings = dict[str, float]


def write_inputs(rows: int, inputs: int) -> MLPRegressor:
    """t.csv has two interactions, a ripple and noise. Inputs past the sixth are idle."""
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (rows, inputs)).round(4)
    y = x[:, 0] * x[:, 1] + 0.5 * np.sin(4 * x[:, 2]) + np.tanh(x[:, 3:6].sum(axis=1))
    y += random.normal(0, 0.2, rows)
    header = ",".join([*(f"x{index}" for index in range(inputs)), "y"])
    np.savetxt("t.csv", np.c_[x, y], "%.4f", ",", header=header, comments="")
    mlp = MLPRegressor(hidden_layer_sizes=(8,), activation="tanh", solver="lbfgs", random_state=0)
    with warnings.catch_warnings(action="ignore"):
        mlp.fit(x[:500], y[:500])
    Path("mlp.onnx").write_bytes(to_onnx(mlp, x[:1].astype(np.float32)).SerializeToString())
    return mlp


def commands() -> Iterator[tuple[str, float]]:
    for line in COMMAND_LINES:
        arguments, _, output = line.partition(" > ")
        start = time.perf_counter()
        printed = harness.wavelut(*shlex.split(arguments))
        yield f"wavelut {arguments}", time.perf_counter() - start
        if output:
            Path(output).write_text(printed, encoding="utf-8")


def calls(mlp: MLPRegressor) -> Timings:
    seconds = {}

    def timed(label: str, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        result = call(*arguments, **options)
        seconds[label] = time.perf_counter() - start
        return result

    def public(name: str, *arguments: Any, **options: Any) -> Any:
        return timed(name, getattr(wavelut, name), *arguments, **options)

    data = public("read", "t.csv", "y")
    public("Dataset", data.inputs, data.targets, data.x, data.y)
    public("define_wavelet", f"bell{len(data)}", _bell, lambda t: -np.tanh(t) * _bell(t))
    for options in wavelut.PairwiseOptions(), wavelut.NeuronOptions():
        timed(f"fit({type(options).__name__})", wavelut.fit, data, options)
    learner = public("Learner", data, wavelut.NeuronOptions())
    timed("Learner.partial_fit", learner.partial_fit, data.x, data.y)
    public("import_perceptron", mlp, data, note=len)
    core = public("quantize", public("train", data), data)
    timed("core.program.predict", core.program.predict, data.x, data.inputs)
    timed("core.point.network.predict", core.point.network.predict, data.x)
    public("precision", core, data)
    public("export", core)
    public("c_source", core)
    public("formula", core.point.network)
    for name in "component", "stream":
        rtlil.convert(public(name, core))
    series = public("lagged", data, 1, 0, column_lags={"y": 1})
    public("free_run", wavelut.fit(series, wavelut.NeuronOptions()).best.network, series)
    targets = {"WaveletRegressor": data.y[:, 0], "WaveletClassifier": data.y[:, 0] > 0}
    for name, y in targets.items():
        estimator = timed(f"{name}.fit", getattr(wavelut, name)().fit, data.x, y)
        timed(f"{name}.predict", estimator.predict, data.x)
    timed("WaveletClassifier.save", estimator.save, "saved")
    public("load", "saved")
    return seconds


def _bell(t: np.ndarray) -> np.ndarray:
    return 1 / np.cosh(t)


def measure(rows: int, inputs: int) -> tuple[Timings, Timings]:
    with tempfile.TemporaryDirectory() as work, chdir(work):
        os.environ["WAVELUT_CACHE"] = str(Path(work) / "cache")
        mlp = write_inputs(rows, inputs)
        from_python = calls(mlp)
        if rows == SIZES["small"][0]:
            # The first round has imported everything, and compiled the inner loops if need be.
            from_python = calls(mlp)
        print(*(f"{s:8.3f} {label}" for label, s in from_python.items()), sep="\n", flush=True)
        from_shell = {}
        for label, seconds in commands():
            print(f"{seconds:8.3f} {label}", flush=True)
            from_shell[label] = seconds
    timed = {label.partition(".")[0].partition("(")[0] for label in from_python}
    timed |= {line.split()[0] for line in COMMAND_LINES}
    if missing := {*COMMANDS, *wavelut.__all__} - timed - NOT_TIMED:
        raise RuntimeError(f"not timed: {', '.join(sorted(missing))}")
    return from_shell, from_python


def _shown(seconds: float) -> str:
    return "<0.001" if seconds < 0.001 else f"{seconds:.{1 + (seconds < 1) + (seconds < 0.1)}f}"


def main(sizes: list[str]) -> None:
    measured = [measure(*SIZES[size]) for size in sizes or SIZES]
    if sizes:
        return
    header = [f"{rows:,} rows of {inputs} inputs, s" for rows, inputs in SIZES.values()]
    for kind, columns in zip(("command", "call"), zip(*measured, strict=True), strict=True):
        rows = [[f"`{label}`", *(_shown(own[label]) for own in columns)] for label in columns[0]]
        text = f"{harness.table([kind, *header], rows)}\n\nOn {harness.machine()}."
        harness.publish("speed.md", f"{kind}s", text)


if __name__ == "__main__":
    main(sys.argv[1:])
