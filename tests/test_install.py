"""Installed from a wheel, away from the checkout and with no extras."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import ROOT


@pytest.mark.slow
def test_a_wheel_holds_everything_and_a_missing_extra_names_its_command(study):
    def call(*command, exits=0):
        done = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, env=os.environ | {"VIRTUAL_ENV": "env"}
        )
        assert done.returncode == exits, done.stderr
        return done.stdout + done.stderr

    call("uv", "build", "--out-dir", "dist", ROOT)
    call("uv", "venv", "env")
    call("uv", "pip", "install", "--constraints", ROOT / "constraints.txt", *Path("dist").glob("*.whl"))
    judges = Path("env", "Scripts" if os.name == "nt" else "bin", "judges").resolve()

    call(judges, "init", "mine")
    assert 'pip install ".[local]"' in call(judges, "grade", "mine", exits=2)
    shutil.copy("panel.yaml", "mine")
    assert 'pip install ".[dask]"' in call(judges, "grade", "mine", "--scheduler", "127.0.0.1:1", exits=2)
    assert "Leaderboard: my-rubric" in call(judges, "grade", "mine")
    call(judges, "audit", "--size", "2", "-o", "packet")
    call(judges, "report")
    assert "<math" in Path("report.html").read_text(encoding="utf-8")
