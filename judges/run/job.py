"""What a run is asked to do."""

from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from judges.core.errors import InputError
from judges.core.panel import Judge
from judges.core.rubric import Rubric
from judges.core.study import Problem, Submission
from judges.graders.llm.brief import tools_offered


@dataclass(frozen=True)
class Job:
    """What the user asked for, read and checked."""

    problems: dict[str, Problem]
    submissions: list[Submission]
    rubrics: list[Rubric]
    judges: list[Judge]
    default_panel_note: str | None = None
    """How the judges were chosen, if the user named none."""
    bundled_files: dict[str, str] = field(default_factory=dict)
    folder: Path = Path()
    sandbox_fault: str | None = None
    """Why code cannot be run, if this job would run any."""
    repeats: int = 1
    limit: int | None = None
    retry_incomplete: bool = False

    def __post_init__(self) -> None:
        for name, number in (("repeats", self.repeats), ("limit", self.limit)):
            if number is not None and number < 1:
                raise InputError(f"--{name} must be 1 or more, not {number}.")

    @property
    def is_probe(self) -> bool:
        return self.submissions[0].probe is not None

    @property
    def wants_sandbox(self) -> bool:
        seats = product(self.rubrics, self.judges)
        return any("run_python" in tools_offered(rubric, judge, has_sandbox=True) for rubric, judge in seats)

    @property
    def names(self) -> dict[str, set[str]]:
        return {
            "problem": set(self.problems),
            "solver": {each.solver for each in self.submissions},
            "judge": {judge.name for judge in self.judges},
            "rubric": {rubric.name for rubric in self.rubrics},
        }
