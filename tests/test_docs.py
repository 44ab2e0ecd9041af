"""The documentation's examples run, and its references are current."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests import cli_reference
from tests.conftest import ROOT, run, sql, write
from tests.provider import Answer, review

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:Save this as `(\S+)`:\n\n)?```(\w+)\n(.*?)```", re.S)
WITH_EXAMPLES = [page for page in PAGES if re.search("```(console|python)", page.read_text(encoding="utf-8"))]


@pytest.mark.slow
@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.name)
def test_the_examples_run(study, provider, path, monkeypatch):
    """Files to save are saved, and console and Python blocks are run, with the scripted provider as the panel."""
    study.panel("a", "b", params={"max_tokens": 1000})
    solution = Answer(calls=[("submit_solution", {"text": "A proof."})])
    provider.script = lambda call: (
        solution if "submit_solution" in call.text else review(confidence="high", findings=[], established=[])
    )
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    steps = 0
    for name, language, content in BLOCK.findall(path.read_text(encoding="utf-8")):
        commands = (
            [shlex.split(line.removeprefix("$ "), comments=True) for line in content.splitlines()]
            if language in ("console", "sh")
            else []
        )
        if name:
            write(name, content)
        elif language == "python":
            exec(content, {})
        elif language == "console" or (path.name, language) == ("README.md", "sh"):
            for command in (command for command in commands if command[0] == "judges"):
                run(*command[1:])
                steps += 1
                if command[1] == "init":
                    shutil.copy("panel.yaml", command[2])
                    solvers = Path("panel.yaml").read_text().replace("judges:", "solvers:").replace("name: ", "name: s")
                    write(Path(command[2], "solvers.yaml"), solvers)
    assert steps


def test_the_command_reference_is_current():
    assert cli_reference.PATH.read_text(encoding="utf-8") == cli_reference.reference()


def test_every_view_is_documented(study):
    study.grade()
    documented = (ROOT / "docs" / "database.md").read_text(encoding="utf-8")
    assert [view for view in sql("SHOW TABLES") if f"`{view}`" not in documented] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        assert (path.parent / target).exists()
        headings = re.findall(r"^#+ (.*)", (path.parent / target).read_text(encoding="utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.name)
def test_a_notebook_runs_with_no_key_and_draws_a_chart(path):
    shutil.copy(ROOT / "notebooks" / "simulated.py", Path())
    notebook = NotebookClient(nbformat.read(path, as_version=4), timeout=300).execute()
    assert "simulated" in notebook.cells[0].source
    assert any("vega" in str(output) for cell in notebook.cells for output in cell.get("outputs", ()))
