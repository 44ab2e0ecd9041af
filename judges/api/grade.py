"""The main job."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from judges.api.arguments import DEFAULT_DB, PathLike, database_path
from judges.api.blocking import blocking
from judges.api.job import read_job
from judges.api.results import Results
from judges.api.running import Confirm, RunOptions, run_job


async def grade_async(
    source: PathLike,
    *,
    problems: PathLike | None = None,
    panel: PathLike | None = None,
    rubric: PathLike | Sequence[PathLike] = (),
    db: PathLike = DEFAULT_DB,
    columns: Mapping[str, str] | None = None,
    repeats: int = 1,
    limit: int | None = None,
    budget: float | None = None,
    dry_run: bool = False,
    retry_incomplete: bool = False,
    update_rubric: bool = False,
    scheduler: str | None = None,
    confirm: Confirm | None = None,
) -> Results:
    """Have every judge of the panel review every submission, paying only for what the study lacks.

    The arguments are those of `judges grade`. `confirm`, if given, is asked before a default panel spends
    money and before paid reviews are superseded. Bad input raises `InputError` before anything is spent.
    A judge that cannot be reached raises nothing: its reviews stay pending, as `results.run` shows.
    The first cancellation, or Ctrl-C, lets the requests in flight finish; the second leaves at once.
    """
    options = RunOptions(budget, dry_run, scheduler, confirm)
    database = database_path(db)
    rubrics = [rubric] if isinstance(rubric, str | Path) else rubric or []
    job = await asyncio.to_thread(
        read_job, Path(source), database, problems, panel, rubrics, columns or {}, update_rubric
    )
    job = replace(job, repeats=repeats, limit=limit, retry_incomplete=retry_incomplete)
    results = Results(database, rubric=job.rubrics[0].name if len(job.rubrics) == 1 else None)
    results.run = await run_job(job, database, options)
    return results


grade = blocking(grade_async)
