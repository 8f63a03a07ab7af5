import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import statuses

ROOT = Path(__file__).parents[2]


def call(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="installs the last commit")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_whole_job(source, tables, tmp_path):
    home = tmp_path / "my dir" / "é"
    home.mkdir(parents=True)
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call("git", "clone", ROOT, "clone", cwd=tmp_path)
        call(sys.executable, "-m", "build", "--outdir", "dist", "clone", cwd=tmp_path)
        (package,) = (tmp_path / "dist").glob("*.whl")
    call(sys.executable, "-m", "venv", "env", cwd=home)
    call(home / "env/bin/python", "-m", "pip", "install", package, cwd=home)
    shutil.copy(tables / "plant.csv", home)
    call(home / "env/bin/wavelut", "run", "plant.csv", "--target", "y", "-o", "out", cwd=home)
    stages = statuses(home / "out")
    for stage in "rtl verilator", "placed lfe5u-12f icarus", "bitstream lfe5u-12f":
        assert stages[stage] == "passed"
