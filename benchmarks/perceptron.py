"""Take a scikit-learn perceptron for breast cancer to logic, and put its cost in docs/import.md.

python benchmarks/perceptron.py DATA_FOLDER
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import publish, report, table, wavelut
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from wavelut.model.read.tables import read, read_like

TARGET = "diagnosis"
HIDDEN = 8
VIRTEX, ECP5 = "xc2v6000", "lfe5u-25f"
CHECKS = {
    ("rtl", "", "ghdl"): "VHDL-93 on GHDL",
    ("synth", VIRTEX, "icarus"): "Virtex-II netlist",
    ("synth", ECP5, "icarus"): "ECP5 netlist",
    ("placed", ECP5, "icarus"): "ECP5 after placement",
}


def train(learning: Path, test: Path, model: Path) -> float:
    """Write the perceptron as ONNX, and return scikit-learn's own test accuracy in percent."""
    data = read(learning, TARGET)
    held_out, labels = read_like(test, data), np.array(data.classes)
    mlp = MLPClassifier((HIDDEN,), "logistic", alpha=0.1, max_iter=5000, random_state=0)
    pipeline = make_pipeline(StandardScaler(), mlp).fit(data.x, labels[data.labels])
    model.write_bytes(to_onnx(pipeline, data.x[:1].astype(np.float32)).SerializeToString())
    return 100 * pipeline.score(held_out.x, labels[held_out.labels])


def results(found: dict[str, Any], original: float) -> str:
    network = found["delivered"]
    accuracies = {
        "scikit-learn": original,
        "imported, in float": network["scores"]["accuracy"],
        "fixed point": found["fixed"]["accuracy"],
    }
    costs = []
    for name in VIRTEX, ECP5:
        part = found["parts"][name]
        counts = [f"{part['cost'][key]:,}" for key in ("luts", "ffs", "dsps", "rams")]
        fmax = f"{part['placement']['fmax_mhz']:.0f} MHz" if part["placement"] else "not placed"
        costs.append([name, *counts, f"{found['latency']} cycles", fmax])
    stages = {(s["stage"], s["part"], s["simulator"]): s for s in found["stages"]}
    checks = [
        [title, stages[key]["status"], f"{stages[key]['samples']:,}"]
        for key, title in CHECKS.items()
    ]
    sections = [
        f"The perceptron has {len(network['inputs'])} inputs and {HIDDEN} sigmoid neurons.",
        table(
            ["model", f"accuracy on {found['scored']['rows']} test rows"],
            ([name, f"{accuracy:.2f}%"] for name, accuracy in accuracies.items()),
        ),
        table(["part", "LUT sites", "flip-flops", "DSPs", "RAMs", "latency", "routed Fmax"], costs),
        table(["simulation", "result", "samples"], checks),
    ]
    return "\n\n".join(sections)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds breast_cancer.train.csv and .test.csv")
    folder = parser.parse_args().data
    learning, test = (folder / f"breast_cancer.{part}.csv" for part in ("train", "test"))
    with tempfile.TemporaryDirectory() as work:
        model, run = Path(work, "model.onnx"), Path(work, "run")
        original = train(learning, test, model)
        wavelut("import", model, learning, "--target", TARGET, "--test", test, "-o", run)
        wavelut("quantize", run, "--part", VIRTEX, "--part", ECP5)
        wavelut("generate", run)
        wavelut("verify", run, "--sim", "ghdl,icarus")
        publish("import.md", "results", results(report(run), original))


if __name__ == "__main__":
    main()
