"""A simulated study for the notebooks. A seeded random generator made every grade; no model and no person did."""

import csv
import logging
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

import judges

GRADES = ["unsolved", "trivial", "nontrivial", "breakthrough", "solved"]
SKILL = {"simulated-a": 1.0, "simulated-b": 0.75, "simulated-c": 0.0}
LENIENCE = {"simulated-1": 0.0, "simulated-2": 0.1, "simulated-3": 0.2, "simulated-4": 0.6}
RUBRICS = {"open-problem": 0.0, "open-problem-strict": -0.35}
PROBLEMS = 82


def simulated_study() -> Path:
    """Two rubrics, two repeats, and a graded random audit, in a temporary folder."""
    folder, chance = Path(tempfile.mkdtemp(prefix="simulated-")), np.random.default_rng(7)
    database, difficulty = folder / "simulated.duckdb", chance.normal(size=PROBLEMS)
    quality = {
        (n, name): skill - difficulty[n] + chance.normal(0, 0.6)
        for n in range(PROBLEMS)
        for name, skill in SKILL.items()
    }
    misleads = {submission: chance.exponential(0.25) for submission in quality}  # The error that judges share.
    for rubric, shift in RUBRICS.items():
        rows = [("problem_id", "solver", "judge", "repeat", "grade", "field")]
        for (n, solver), judge, repeat in product(quality, LENIENCE, (1, 2)):
            seen = quality[n, solver] + misleads[n, solver] + LENIENCE[judge] + shift + chance.normal(0, 0.35)
            rows.append((f"P{n}", solver, judge, repeat, _grade(seen), "mathematics" if n < 46 else "physics"))
        results = judges.import_grades(_saved(folder, rows), rubric=rubric, db=database)
    logging.disable(logging.WARNING)  # It would warn that there are no texts for the experts to read.
    results.audit(folder / "packet", size=90)
    logging.disable(logging.NOTSET)
    items = results.rows("FROM audit_items")
    rows = [
        (each["item"], "simulated-reference", _grade(quality[int(each["problem_id"][1:]), each["solver"]]))
        for each in items
    ]
    judges.import_grades(_saved(folder, [("item", "judge", "grade"), *rows]), expert=True, db=database)
    return database


def simulated_attempts() -> Path:
    """Four attempts by each solver at each problem, with what each one cost."""
    folder, chance = Path(tempfile.mkdtemp(prefix="simulated-")), np.random.default_rng(8)
    rows = [("problem_id", "solver", "attempt", "cost", "judge", "grade")]
    for (n, difficulty), (solver, skill) in product(enumerate(chance.normal(size=PROBLEMS)), SKILL.items()):
        for attempt in (1, 2, 3, 4):
            quality, cost = skill - difficulty + chance.normal(0, 0.6), round(chance.lognormal(skill, 0.3), 2)
            rows += [
                (f"P{n}", solver, attempt, cost, judge, _grade(quality + lenience + chance.normal(0, 0.35)))
                for judge, lenience in LENIENCE.items()
            ]
    return judges.import_grades(_saved(folder, rows), db=folder / "simulated.duckdb").path


def _grade(quality: float) -> str:
    return GRADES[np.searchsorted([-1.4, 0.2, 1.9, 2.1], quality)]


def _saved(folder: Path, rows: list) -> Path:
    with (folder / "grades.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "grades.csv"
