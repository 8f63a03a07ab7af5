"""The report's part on proofs, other tools' netlists and coverage."""

from wavelut.folder import Folder
from wavelut.records import RESULTS, Json
from wavelut.text import table


def facts(folder: Folder) -> Json:
    coverage = (RESULTS.current(folder) or {}).get("coverage")
    return {"coverage": coverage} if coverage else {}


def section(report: Json) -> list[str]:
    if not (found := report.get("coverage")):
        return []

    def share(hit: str, goals: str) -> str:
        return f"{found[hit]:,} of {found[goals]:,}"

    resets = f"{found['resets']}, of which {found['resets_with_in_valid']} with in_valid high"
    rows = [
        ["table words read", share("words_read", "table_words")],
        ["  where an error of one step shows", share("words_exposed", "table_words")],
        ["saturations", share("saturations_hit", "saturations")],
        ["sums at their bounds", share("sum_ends_hit", "sum_ends")],
        ["gaps in in_valid", f"{found['gaps']:,}"],
        ["resets in mid-stream", resets],
    ]
    return ["Coverage (testbench/coverage.json lists what was missed)", *table(rows, left=2)]
