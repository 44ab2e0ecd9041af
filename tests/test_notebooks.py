"""The notebooks run with no key, and their stored outputs are what they give today."""

import nbformat
import pytest

from tests.reference.notebooks import NOTEBOOKS, executed


def outputs(notebook):
    """For each cell of code, its texts. A picture's bytes depend on the machine's fonts, so it is only noted."""
    return [
        [
            "picture" if "image/png" in each.get("data", ()) else each.get("text") or each["data"]
            for each in cell.outputs
        ]
        for cell in notebook.cells
        if cell.cell_type == "code"
    ]


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_a_notebook_shows_its_results_and_says_what_its_data_are(path):
    stored = nbformat.read(path, as_version=4)
    assert "simulated" in stored.cells[0].source or "model-written" in stored.cells[0].source
    assert ["picture"] in outputs(stored)
    assert outputs(executed(path)) == outputs(stored), "Run: python -m tests.reference.notebooks"
