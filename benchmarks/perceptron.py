"""Take a scikit-learn perceptron for breast cancer to logic, and put its cost in docs/import.md.

python benchmarks/perceptron.py DATA_FOLDER
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from wavelut.model.reader import read, read_like

PAGE = Path(__file__).parents[1] / "docs" / "import.md"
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


def wavelut(*arguments: object) -> None:
    command = [sys.executable, "-m", "wavelut", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=3600)


def results(report: dict[str, Any], original: float) -> str:
    network, latency = report["delivered"], report["latency"]
    lines = [
        f"The perceptron has {len(network['inputs'])} inputs and {HIDDEN} sigmoid neurons, and is "
        "imported from ONNX with default options.",
        "",
        f"| accuracy on {report['scored']['rows']} test rows | |",
        "|---|---|",
        f"| scikit-learn | {original:.2f}% |",
        f"| imported, in float | {network['scores']['accuracy']:.2f}% |",
        f"| fixed point | {report['fixed']['accuracy']:.2f}% |",
        "",
        "| part | LUT4s | flip-flops | multipliers | block RAMs | latency | routed Fmax |",
        "|---|---|---|---|---|---|---|",
    ]
    for name in VIRTEX, ECP5:
        part = report["parts"][name]
        counts = " | ".join(f"{part['cost'][key]:,}" for key in ("luts", "ffs", "dsps", "rams"))
        fmax = f"{part['placement']['fmax_mhz']:.0f} MHz" if part["placement"] else "not placed"
        lines.append(f"| {name} | {counts} | {latency} cycles | {fmax} |")
    stages = {(s["stage"], s["part"], s["simulator"]): s for s in report["stages"]}
    lines += ["", "| simulation | result | samples |", "|---|---|---|"]
    for key, title in CHECKS.items():
        lines.append(f"| {title} | {stages[key]['status']} | {stages[key]['samples']:,} |")
    return "\n".join(lines)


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
        text = results(json.loads((run / "report.json").read_bytes()), original)
    print(text)
    block = r"(?s)(?<=<!-- results -->\n).*(?=<!-- /results -->)"
    page = re.sub(block, lambda _: f"{text}\n", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
