"""Helpers for the tests of the command line."""

import csv
import json
from typing import NamedTuple


class Result(NamedTuple):
    out: str
    err: str


def write_table(path, columns):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def report_of(folder):
    return json.loads((folder / "report.json").read_bytes())


def statuses(folder):
    """Each stage's status, by stage, part and simulator."""
    return {
        " ".join(filter(None, (s["stage"], s["part"], s["simulator"]))): s["status"]
        for s in report_of(folder)["stages"]
    }
