"""Run the defaults beside what a user would try first, and rebuild two tables of the docs.

python benchmarks/survey.py DATA_FOLDER
"""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from harness import publish, table

from wavelut.flow import tools

# For each folder of tables, the column of its index that describes them, and that column's heading.
FOLDERS = {"field": ("credit", "credit"), "hard": ("what", "trap")}
MODELS = ("core", "linear", "last", "trees", "perceptron")
HEADINGS = ("core", "linear", "last value", "boosted trees", "perceptron")
RESULT = re.compile(r"^(\w+) +(core .*)  ratio (\S+)  \d+ CPU s *(.*)$", re.MULTILINE)


def surveyed(folder: Path) -> str:
    """What the survey that lies beside the data prints about the tables in `folder`."""
    path = os.pathsep.join(
        [str(tools.folder()), str(Path(sys.executable).parent), *os.get_exec_path()]
    )
    command = [sys.executable, folder / ".." / ".." / "tools" / "survey", folder, "--sites"]
    return subprocess.check_output(command, env=os.environ | {"PATH": path}, text=True)


def summary(folder: Path, printed: str) -> str:
    """The table, with a row for every data set, also for one on which the run failed."""
    results = {match[1]: match for match in RESULT.finditer(printed)}
    key, heading = FOLDERS[folder.name]
    rows = []
    with (folder / "index.csv").open(encoding="utf-8", newline="") as index:
        for case in csv.DictReader(index):
            name = case["name"] + (f" `{case['options']}`" if case["options"] else "")
            if match := results.get(case["name"]):
                rows.append([name, *_cells(match, case["task"] == "classification"), case[key]])
            else:
                rows.append([name, "**failed**", *[""] * (len(MODELS) + 1), case[key]])
    found = json.loads(printed.splitlines()[-1])
    verdict = (
        f"The geometric mean of the ratios is {found['mean_ratio']:.2f}, and the worst is "
        f"{found['worst_ratio']:.2f}. Faulty: {', '.join(found['faulty']) or 'none'}."
    )
    return f"{table(['data', *HEADINGS, 'ratio', 'sites', heading], rows)}\n\n{verdict}"


def _cells(result: re.Match[str], classify: bool) -> list[str]:
    one_step, _, free = result[2].partition("  free run ")
    scores = {
        name: f"{score}{'%' * classify}" for name, score in map(str.split, one_step.split("  "))
    }
    for name, score in (
        zip(("core", "linear"), free.split(", linear "), strict=True) if free else ()
    ):
        scores[name] += f" ({score})"
    ratio = f"**{result[3]}**" if float(result[3]) > 1 else result[3]
    sites = re.match(r"\s+(\d+) sites", result.string[result.end() :])
    return [
        *(scores.get(name, "") for name in MODELS),
        f"{ratio} {result[4].lower()}".strip(),
        f"{int(sites[1]):,}" if sites else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data sets; ../tools/survey lies beside it")
    parser.add_argument("--only", choices=FOLDERS, action="append", help="rebuild just this table")
    arguments = parser.parse_args()
    tools.ensure(print)
    for name in arguments.only or FOLDERS:
        folder = arguments.data / name
        publish("benchmarks.md", name, summary(folder, surveyed(folder)))


if __name__ == "__main__":
    main()
