"""What a run has to do: every slot that it asks for, less those that the study has already filled."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from judges.core.check import CHECK
from judges.core.errors import InputError
from judges.core.panel import Judge
from judges.core.review import Review, ReviewKey, Slot, Transcript
from judges.core.study import Identity, Problem, Submission
from judges.graders.llm.brief import tools_offered
from judges.run.job import Job
from judges.store import entries, state
from judges.store.journal import Entry
from judges.store.snapshot import Snapshot
from judges.store.writer import Writer


class Task(NamedTuple):
    """One review to get from a judge."""

    ticket: ReviewKey
    problem: Problem
    submission: Submission
    place: int
    """In the order of the whole plan."""


@dataclass
class Plan:
    job: Job
    texts: entries.Texts
    changes: list[Entry]
    """What the study must learn before any review is filed."""
    tasks: dict[str, list[Task]]
    """By judge, all in the same order of submissions."""
    counts: dict[str, Counter[str]]
    """By judge, the slots that are no task: `complete`, `incomplete`, `empty`, and `deferred` by the limit."""
    checks: list[Task] = field(default_factory=list)
    """To run first. Until then, `tasks` assumes that they will all be undecided."""
    check_fault: str | None = None
    superseded: Counter[str] = field(default_factory=Counter)
    """Paid reviews that will no longer count, by what changed."""
    elsewhere: dict[str, set[str]] = field(default_factory=dict)
    """The problems, solvers, judges, rubrics and submissions that the study holds and this run does not."""
    retired: dict[str, set[str]] = field(default_factory=dict)
    """Those of this run that are left out."""
    transcripts: dict[ReviewKey, Transcript] = field(default_factory=dict)
    """Already paid for, in reviews that were interrupted."""

    def commit(self, writer: Writer) -> None:
        writer.append(self.changes)
        self.changes = []

    @property
    def busy_judges(self) -> list[Judge]:
        return [judge for judge in self.job.judges if self.tasks[judge.name]]


def make_plan(job: Job, snapshot: Snapshot) -> Plan:
    """Compare the job with the study. The snapshot is left showing the study with the job's changes."""
    texts, retired = state.texts(snapshot), state.retired(snapshot)
    before, paid = state.slot_states(snapshot, of_probes=job.is_probe), state.paid_slots(snapshot)
    slots = list(_slots(job, retired))
    if not slots:
        raise InputError("Everything in this run is retired. `judges retire --undo` brings things back.")
    changes = list(state.changes(snapshot, _definitions(job, texts)))
    if job.is_probe and any(entry.table == "seats" and "probe:" not in entry.row["rubric"] for entry in changes):
        raise InputError(
            f"Probes need the tools that the study's reviews had. {job.sandbox_fault or 'Grade again first.'}"
        )
    changes += (entries.slot(slot) for slot in slots if slot not in before)
    snapshot.preview(entry for entry in changes if entry.table != "texts")
    after = state.slot_states(snapshot, of_probes=job.is_probe) if changes else before

    names = [judge.name for judge in job.judges]
    if taken := state.imported_slots(snapshot, names).intersection(slots):
        raise InputError(f'The study holds imported grades by "{min(taken).judge}". Give this judge another `name`.')
    plan = Plan(job, texts, changes, {name: [] for name in names}, {name: Counter() for name in (*names, CHECK)})
    _assign(plan, slots, after)
    plan.superseded.update(filter(None, (_what_changed(before[slot], after[slot]) for slot in paid if slot in before)))
    plan.elsewhere = {} if job.is_probe else _elsewhere(job, after)
    plan.retired = {kind: found for kind, asked in job.names.items() if (found := retired[kind] & asked)}
    plan.transcripts = state.transcripts(snapshot) if plan.busy_judges else {}
    return plan


def _slots(job: Job, retired: dict[str, set[str]]) -> Iterator[Slot]:
    """Problem by problem, so that a run that stops early has treated solvers and rubrics alike."""
    order = {name: position for position, name in enumerate(job.problems)}
    judges = [judge for judge in job.judges if judge.name not in retired["judge"]]
    rubrics = [rubric for rubric in job.rubrics if rubric.name not in retired["rubric"]]
    for submission in sorted(job.submissions, key=lambda each: order[each.problem_id]):
        if submission.problem_id not in retired["problem"] and submission.solver not in retired["solver"]:
            yield from (Slot(rubric.name, *submission.identity, CHECK, 1) for rubric in rubrics if rubric.check)
            for repeat, rubric, judge in product(range(1, job.repeats + 1), rubrics, judges):
                if rubric.can_prompt:
                    yield Slot(rubric.name, *submission.identity, judge.name, repeat)


def _definitions(job: Job, texts: entries.Texts) -> Iterator[Entry]:
    yield from entries.bundled(job.bundled_files)
    yield from map(entries.rubric, job.rubrics)
    yield from (entries.judge(judge, by_default=bool(job.default_panel_note)) for judge in job.judges)
    for rubric, judge in product(job.rubrics, job.judges):
        yield entries.seat(rubric.name, judge.name, tools_offered(rubric, judge, has_sandbox=not job.sandbox_fault))
    if checked := [rubric.name for rubric in job.rubrics if rubric.check]:
        yield from (entries.checker(), *(entries.seat(name, CHECK, ()) for name in checked))
    yield from map(entries.problem, job.problems.values())
    for submission in job.submissions:
        yield from entries.submission(submission, texts)


def _assign(plan: Plan, slots: list[Slot], slot_states: dict[Slot, state.SlotState]) -> None:
    job = plan.job
    submissions = {submission.identity: submission for submission in job.submissions}
    lowest = {rubric.name: rubric.grades[0] for rubric in job.rubrics}
    taken_on: set[Identity] = set()
    closed: set[Slot] = set()  # The checks that keep their submissions from the judges.
    for place, slot in enumerate(slots):
        if closed and slot.check in closed:
            continue
        standing, submission = slot_states[slot], submissions[slot.submission]
        ticket = ReviewKey(slot, standing.content_key, standing.rounds + 1)
        is_due = standing.status == "pending" or (standing.status == "incomplete" and job.retry_incomplete)
        if submission.is_empty:
            fate = "empty"
            if is_due:
                verdict = Review(kind="check", status="complete", grade=lowest[slot.rubric], reason="empty submission")
                plan.changes.append(entries.review(ticket, verdict))
        elif is_due and (slot.submission in taken_on or job.limit is None or len(taken_on) < job.limit):
            taken_on.add(slot.submission)
            queue = plan.checks if slot.judge == CHECK else plan.tasks[slot.judge]
            queue.append(Task(ticket, job.problems[slot.problem_id], submission, place))
            continue
        else:
            fate = "deferred" if standing.status == "pending" else standing.status
        plan.counts[slot.judge][fate] += 1
        if slot.judge == CHECK and fate != "undecided":
            closed.add(slot)


def _what_changed(before: state.SlotState, after: state.SlotState) -> str | None:
    parts = zip(state.KEY_PARTS, before.content_key.split("."), after.content_key.split("."), strict=True)
    return " and ".join(name for name, old, new in parts if old != new) or None


def _elsewhere(job: Job, held: Collection[Slot]) -> dict[str, set[str]]:
    """A submission is named only if its solver and its problem are both in the job."""
    fields = {"problem": "problem_id", "solver": "solver", "judge": "judge", "rubric": "rubric"}
    asked = job.names
    asked["judge"].add(CHECK)
    rest = {kind: {getattr(slot, name) for slot in held} - asked[kind] for kind, name in fields.items()}
    absent = {slot.submission for slot in held} - {submission.identity for submission in job.submissions}
    rest["submission"] = {
        f"{solver}/{problem}" + (f" (attempt {attempt})" if attempt != 1 else "")
        for problem, solver, attempt in absent
        if problem in asked["problem"] and solver in asked["solver"]
    }
    return {kind: names for kind, names in rest.items() if names}
