"""A million imported grades: `uv run benchmarks/analysis.py`. Linux only."""

import random
import tempfile
from itertools import product
from pathlib import Path

from measure import JUDGES, measure

GRADES = ["unsolved", "trivial", "nontrivial", "breakthrough", "solved"]

with tempfile.TemporaryDirectory() as name:
    folder, chance = Path(name), random.Random(0)
    with (folder / "grades.csv").open("w") as file:
        print("problem_id,solver,judge,grade", file=file)
        for problem, solver, judge in product(range(25_000), range(10), range(4)):
            print(f"p{problem},s{solver},j{judge},{GRADES[min(4, problem % 4 + chance.randrange(2))]}", file=file)
    for command in (["import", "grades.csv"], ["leaderboard"], ["agreement"]):
        print(f"{command[0]:12}{measure([*JUDGES, *command], folder)}")
