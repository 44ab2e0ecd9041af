"""Problems, from a table or from a folder of statements."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from judges.core.errors import InputError
from judges.core.study import Problem
from judges.core.wording import listed
from judges.inputs import files
from judges.inputs.check_data import CheckData
from judges.inputs.columns import Field, read_sheet

log = logging.getLogger(__name__)

ID_ALIASES = ("problem_idx", "question_id", "task_id")
STATEMENT_ALIASES = ("question", "problem_statement")
TITLE = Field("title", ("problem_title",))
REFERENCE = Field(
    "reference",
    ("reference_solution", "reference_answer", "gold_answer", "gold", "ground_truth"),
    preferred=("original_problem",),
    doubtful=("solution", "answer"),
)
FIELDS = (
    Field("id", ("problem_id", *ID_ALIASES), required=True),
    Field("statement", ("problem", "prompt", "text", *STATEMENT_ALIASES), required=True),
    TITLE,
    replace(REFERENCE, aliases=(*REFERENCE.aliases, "answer")),
)

_SUFFIXES = (".md", ".tex", ".txt", ".lean")


def read_problems(path: Path, chosen: Mapping[str, str]) -> dict[str, Problem]:
    return _from_folder(path) if files.require(path).is_dir() else _from_table(path, chosen)


def _from_table(path: Path, chosen: Mapping[str, str]) -> dict[str, Problem]:
    sheet = read_sheet(path, FIELDS, chosen)
    problems: dict[str, Problem] = {}
    rows: dict[str, int] = {}
    for row in sheet.table.rows:
        problem = Problem(
            id=sheet.name(row, "id"),
            statement=sheet.name(row, "statement"),
            title=sheet.get(row, "title"),
            reference=sheet.get(row, "reference"),
            tags=sheet.tags(row),
        )
        if problem.id in rows:
            raise sheet.error(row, "id", f'"{problem.id}" is already the id of row {rows[problem.id]}.')
        problems[problem.id], rows[problem.id] = problem, row.number
    beside = CheckData(path)
    return {name: beside.added_to(problem) for name, problem in problems.items()}


def _from_folder(folder: Path) -> dict[str, Problem]:
    if (folder / "problems").is_dir():  # The root of a benchmark's repository.
        folder = folder / "problems"
    problems: dict[str, Problem] = {}
    passed_over = []
    for entry in files.entries(folder):
        if entry.is_dir():
            problem = _from_file(entry.name, _readme(entry))
        elif entry.suffix.lower() in _SUFFIXES and entry.stem.lower() != "readme":
            problem = _from_file(entry.stem, entry)
        else:
            passed_over += [entry.name] if entry.stem.lower() != "readme" else []
            continue
        if problem.id in problems:
            raise InputError(f'{entry}: another file in {folder} is also problem "{problem.id}". Keep one.')
        problems[problem.id] = problem
    if not problems:
        raise InputError(f"{folder}: no problems here. Each is a file <id>.md, or <id>/README.md.")
    if passed_over:
        log.warning(f"{folder}: not read as problems: {listed(passed_over)}.")
    return problems


def _readme(folder: Path) -> Path:
    for entry in files.entries(folder):
        if entry.name.lower() == "readme.md":
            return entry
    raise InputError(f"{folder}: a problem's folder needs a README.md with its statement.")


def _from_file(problem_id: str, path: Path) -> Problem:
    """A first line such as `# ORB-PHYS-62: Title` gives the title; the rest is the statement."""
    statement, title = files.read_text(path).strip(), None
    heading = re.match(rf"# +(?:{re.escape(problem_id)} *: *)?(.+)\n", statement)
    if heading and path.suffix.lower() == ".md":
        statement, title = statement[heading.end() :].strip(), heading[1].strip()
    if not statement:
        raise InputError(f"{path}: the statement is empty.")
    return Problem(id=problem_id, statement=statement, title=title)
