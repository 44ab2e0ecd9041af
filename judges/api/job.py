"""From the arguments of `grade` to a checked job. Nothing here spends or writes."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from judges.api.arguments import PathLike
from judges.core.errors import InputError
from judges.core.panel import Judge, Panel
from judges.graders.checks.verifier import require_checkable
from judges.graders.llm.prompts import check_prompts
from judges.inputs.lookalikes import warn_of_lookalikes
from judges.inputs.panels import DefaultPanel, default_panel, read_panel
from judges.inputs.rubrics import DEFAULT_RUBRIC, PinnedFiles, read_rubric
from judges.inputs.source import read_source, settings_file, study_folders
from judges.run.job import Job
from judges.store import snapshot, state

log = logging.getLogger(__name__)


def read_job(
    source: Path,
    database: Path,
    problems: PathLike | None,
    panel: PathLike | None,
    rubrics: Sequence[PathLike],
    columns: Mapping[str, str],
    update_rubric: bool,
) -> Job:
    with snapshot.read(database, must_exist=False) as study:
        library = PinnedFiles({} if update_rubric else state.pinned_files(study))
        stored_problems, seated, known = state.problems(study), state.default_judges(study), state.names(study)
    found = read_source(source, Path(problems) if problems else None, columns, stored_problems)

    folders = study_folders(source)
    chosen = [read_rubric(each, library) for each in rubrics or [settings_file("rubric", *folders) or DEFAULT_RUBRIC]]
    name, uses = Counter(rubric.name for rubric in chosen).most_common(1)[0]
    if uses > 1:
        raise InputError(f'{uses} of the rubrics are named "{name}". Give each a `name` of its own.')
    attempted = {submission.problem_id for submission in found.submissions}
    for rubric in chosen:
        posed = [problem for problem in found.problems.values() if problem.id in attempted]
        check_prompts(rubric, posed)
        for problem in posed:
            require_checkable(rubric, problem)
    if library.is_outdated:
        log.info("The study keeps the bundled rubric that it began with. --update-rubric regrades with the new one.")

    needs_panel = any(rubric.can_prompt for rubric in chosen)
    judges, default = choose_panel(panel, folders, seated) if needs_panel else ([], None)
    job = Job(
        found.problems, found.submissions, chosen, judges, default.note if default else None, library.used, folders[-1]
    )
    warn_of_lookalikes(job.names, known)
    return job


def choose_panel(
    path: PathLike | None, folders: list[Path], seated: list[Judge]
) -> tuple[list[Judge], DefaultPanel | None]:
    """The panel named, or a `panel.yaml` in `folders` or the working folder, or else the default.

    `seated` is the default that the study already has. It stays, so that an upgrade or a new key never
    pays for a second panel; only the embedded one gives way, once there is a key.
    """
    if path := path or settings_file("panel", *folders, Path()):
        return list(read_panel(Path(path)).judges), None
    default = default_panel()
    hosted = [judge for judge in seated if not judge.is_local]
    if hosted:
        default = DefaultPanel(Panel(judges=tuple(hosted)), "No panel was given, so the study keeps its judges.")
    elif seated and default.panel.judges[0].is_local:
        default = DefaultPanel(Panel(judges=tuple(seated)), default.note)
    return list(default.panel.judges), default
