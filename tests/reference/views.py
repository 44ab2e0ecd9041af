"""The database's views: their columns and types from a real study, and what they mean from views.yaml."""

import functools
import tempfile
from pathlib import Path

import duckdb
import yaml

import judges
from tests.reference.markdown import link, table

MEANINGS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
_SHARED = MEANINGS.pop("_shared")


@functools.cache
def columns():
    """By view, its columns' types."""
    with tempfile.TemporaryDirectory() as folder:
        grade = {"problem_id": "p", "solver": "s", "judge": "j", "grade": "solved"}
        path = judges.import_grades([grade], db=Path(folder, "judges.duckdb")).path
        with duckdb.connect(path, read_only=True) as study:
            views = [name for (name,) in study.sql("SHOW TABLES").fetchall()]
            return {view: {row[0]: row[1] for row in study.sql(f"DESCRIBE {view}").fetchall()} for view in views}


def sections():
    yield table(
        ["View", ""], [(link(view), entry["about"].split(". ")[0].rstrip(".")) for view, entry in MEANINGS.items()]
    )
    for view, entry in MEANINGS.items():
        meanings = _SHARED | entry.get("columns", {})
        yield f"## {view}"
        yield entry["about"].strip()
        rows = [(f"`{name}`", kind.split("(")[0].lower(), meanings[name]) for name, kind in columns()[view].items()]
        yield table(["Column", "Type", ""], rows)
