"""Runs the commands and the Python code that the manual shows. See docs/architecture.md."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from wavelut.cli import COMMANDS, main, parser
from wavelut.cli.arguments import ARGUMENTS, OPTIONS
from wavelut.demo import write_tables

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TIMEOUT = 1800


class Block(NamedTuple):
    language: str
    mark: str
    code: str


def blocks(page, *marks):
    fences = re.findall(r"^```(\w*) ?(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [Block(*fence) for fence in fences if fence[0] in ("sh", "python") and fence[1] in marks]


def runs():
    """A page with slow blocks runs twice: without them, and whole."""
    for page in PAGES:
        if blocks(page, ""):
            yield pytest.param(blocks(page, ""), id=page.stem)
        if blocks(page, "slow"):
            whole = blocks(page, "", "slow")
            yield pytest.param(whole, id=f"{page.stem}-whole", marks=pytest.mark.slow)


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    """What a reader has who followed the README."""
    folder = tmp_path_factory.mktemp("manual")
    write_tables(folder)
    shutil.copytree(ROOT / "examples", folder / "examples")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        first = "run plant.csv --target PE --test plant.test.csv -o out --until generate"
        assert main(first.split()) == 0
    return folder


@pytest.mark.parametrize("shown", list(runs()))
def test_a_page_runs(shown, start, tools, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(start, tmp_path / "my dir é"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "__main__"}
    for block in shown:
        if block.language == "python":
            exec(block.code, names)
            continue
        command = ["bash", "-e", "-o", "pipefail", "-c", block.code]
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
        assert done.returncode == 0, block.code + done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_blocks_that_are_not_run_by_default_parse(page):
    for block in blocks(page, "slow", "manual"):
        if block.language == "python":
            compile(block.code, page.name, "exec")
            continue
        for line in re.findall(r"^wavelut ([^|>\n]*)", block.code.replace("\\\n", ""), re.M):
            words = shlex.split(line, comments=True)
            assert parser(words[0]).parse_args(words).command == words[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_block_says_what_it_is(page):
    openings = re.findall(r"^```(.*)", page.read_text("utf-8"), re.M)[::2]
    assert [text for text in openings if not re.fullmatch(r"\w+( slow| manual)?", text)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    def exists(path, anchor):
        target = page.parent / path if path else page
        if not anchor or not target.exists():
            return target.exists()
        titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
        return anchor in (re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles)

    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose)
    assert [link for link in links if not exists(*link)] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_reference_names_every_command_and_flag():
    words = set(re.findall(r"wavelut \w+|-[\w-]+", (ROOT / "docs" / "cli.md").read_text("utf-8")))
    wanted = {f"wavelut {name}" for name in COMMANDS} | {a for a in ARGUMENTS if a.startswith("-")}
    wanted |= {own.flag for own in OPTIONS.values()}
    assert wanted - words == set()
