"""From the arguments of `grade` to a checked job. Nothing here spends or writes."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from judges.api.arguments import PathLike
from judges.core.errors import InputError
from judges.core.panel import Judge, Panel
from judges.core.study import Problem
from judges.graders.checks.grader import require_checkable
from judges.graders.llm.prompts import check_prompts
from judges.inputs.lookalikes import warn_of_lookalikes
from judges.inputs.panels import DefaultPanel, default_panel, read_panel
from judges.inputs.rubrics import DEFAULT_RUBRIC, PinnedFiles, read_rubric
from judges.inputs.source import read_source, settings_file, study_folders
from judges.run.job import Job
from judges.store import snapshot, state

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Known:
    """What the study already holds, as far as reading a job needs it."""

    pinned_files: dict[str, str] = field(default_factory=dict)
    problems: dict[str, Problem] = field(default_factory=dict)
    default_judges: list[Judge] = field(default_factory=list)
    names: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    unmerged_fields: dict[str, set[str]] = field(default_factory=dict)
    """By problem, the fields that the first release ignored in the submissions, and that must stay ignored."""

    @classmethod
    def read(cls, database: Path) -> Self:
        if not snapshot.exists(database):
            return cls()
        with snapshot.read_state(database) as study:
            return cls(
                state.pinned_files(study),
                state.problems(study),
                state.default_judges(study),
                state.names(study),
                state.unmerged_fields(study),
            )


def read_job(
    source: Path,
    database: Path,
    problems: PathLike | None,
    panel: PathLike | None,
    rubrics: Sequence[PathLike],
    columns: Mapping[str, str],
    update_rubric: bool,
) -> Job:
    known = _Known.read(database)
    pinned = PinnedFiles({} if update_rubric else known.pinned_files)
    unmerged_fields = {} if update_rubric else known.unmerged_fields
    found = read_source(source, Path(problems) if problems else None, columns, known.problems, unmerged_fields)

    folders = study_folders(source)
    chosen = [read_rubric(each, pinned) for each in rubrics or [settings_file("rubric", *folders) or DEFAULT_RUBRIC]]
    name, uses = Counter(rubric.name for rubric in chosen).most_common(1)[0]
    if uses > 1:
        raise InputError(f'{uses} of the rubrics are named "{name}". Give each a `name` of its own.')
    attempted = {submission.problem_id for submission in found.submissions}
    for rubric in chosen:
        posed = [problem for problem in found.problems.values() if problem.id in attempted]
        check_prompts(rubric, posed)
        for problem in posed:
            require_checkable(rubric, problem)
    if pinned.is_outdated:
        log.info("The study keeps the bundled rubric that it began with. --update-rubric regrades with the new one.")

    needs_panel = any(rubric.can_prompt for rubric in chosen)
    judges, default = choose_panel(panel, folders, known.default_judges) if needs_panel else ([], None)
    note = default.note if default else None
    job = Job(
        found.problems, found.submissions, chosen, judges, note, pinned.used, folders[-1], update_rubric=update_rubric
    )
    warn_of_lookalikes(job.names, known.names)
    return job


def choose_panel(
    path: PathLike | None, folders: list[Path], earlier: list[Judge]
) -> tuple[list[Judge], DefaultPanel | None]:
    """The panel named, or a `panel.yaml` in `folders` or the working folder, or else the default.

    `earlier` is the default that the study already has. It stays, so that an upgrade or a new key never
    pays for a second panel; only the embedded one gives way, once there is a key.
    """
    if path := path or settings_file("panel", *folders, Path()):
        return list(read_panel(Path(path)).judges), None
    default = default_panel()
    hosted = [judge for judge in earlier if not judge.is_local]
    if hosted:
        default = DefaultPanel(Panel(judges=tuple(hosted)), "No panel was given, so the study keeps its judges.")
    elif earlier and default.panel.judges[0].is_local:
        default = DefaultPanel(Panel(judges=tuple(earlier)), default.note)
    return list(default.panel.judges), default
