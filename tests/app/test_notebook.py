import json
from pathlib import Path

import matplotlib

NOTEBOOK = Path(__file__).parents[2] / "examples" / "word_length.ipynb"


def test_the_notebook_runs_and_more_bits_come_closer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {}
    for cell in json.loads(NOTEBOOK.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    names["figure"].savefig("plot.png")
    short, long = names["results"].iloc[0], names["results"].iloc[-1]
    assert long["distance from float"] < short["distance from float"] / 10
    assert long["estimated sites"] > short["estimated sites"]
