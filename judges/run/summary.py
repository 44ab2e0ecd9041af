"""A run in figures: what it set out to do, and what came of it."""

from dataclasses import asdict, dataclass

from judges.core.check import CHECK
from judges.core.panel import Judge
from judges.core.record import Json
from judges.run.budget import Budget
from judges.run.estimate import CostRange
from judges.run.plan import Plan
from judges.run.seat import JudgeWorker, Progress


@dataclass(frozen=True)
class JudgeSummary:
    judge: str
    model: str
    to_do: int
    reused: int
    cost_low: float | None
    cost_high: float | None
    """The estimate for `to_do`; None where the price is unknown."""
    complete: int
    incomplete: int
    pending: int
    """These three count all of the judge's slots in the run, reused ones too."""
    requests: int
    cost_usd: float | None
    fault: str | None
    """Why the judge's work is unfinished or unusable."""
    has_stopped: bool


@dataclass(frozen=True)
class RunSummary:
    dry_run: bool
    rubrics: list[str]
    judges: list[JudgeSummary]
    check: dict[str, int]
    """Submissions by what the check did: `complete`, `incomplete`, `undecided`, `pending`."""
    check_fault: str | None
    superseded: int
    budget_reached: bool
    budget_left: float | None

    @property
    def pending(self) -> int:
        return self.check["pending"] + sum(judge.pending for judge in self.judges)

    @property
    def is_settled(self) -> bool:
        """Whether nothing is pending and every judge that was asked completed a review."""
        return not self.pending and not any(judge.fault for judge in self.judges)

    def to_dict(self) -> Json:
        names = (
            "to_do",
            "reused",
            "complete",
            "incomplete",
            "pending",
            "requests",
            "cost_low",
            "cost_high",
            "cost_usd",
        )
        columns = {name: [getattr(judge, name) for judge in self.judges] for name in names}
        totals = {
            name: None if None in values else sum(values) + self.check.get(name, 0) for name, values in columns.items()
        }
        return asdict(self) | totals


def summarise(
    plan: Plan,
    seats: dict[str, JudgeWorker],
    estimates: dict[str, CostRange | None],
    *,
    dry_run: bool = False,
    budget: Budget | None = None,
) -> RunSummary:
    judges = [
        _judge(plan, judge, seats.get(judge.name), estimates.get(judge.name, CostRange(0, 0, False)))
        for judge in plan.job.judges
    ]
    checked = plan.counts[CHECK]
    check = {name: checked[name] for name in ("incomplete", "undecided")}
    check |= {"complete": checked["complete"] + checked["empty"], "pending": checked["deferred"] + len(plan.checks)}
    rubrics = [rubric.name for rubric in plan.job.rubrics if rubric.name not in plan.retired.get("rubric", ())]
    reached, left = (budget.was_reached, max(0, budget.limit - budget.spent)) if budget else (False, None)
    return RunSummary(dry_run, rubrics, judges, check, plan.check_fault, plan.superseded.total(), reached, left)


def _judge(plan: Plan, judge: Judge, seat: JudgeWorker | None, estimate: CostRange | None) -> JudgeSummary:
    counts, tally = plan.counts[judge.name], seat.tally if seat else Progress(0)
    complete, incomplete = counts["complete"] + tally.complete, counts["incomplete"] + tally.incomplete
    fault = (seat and seat.line.fault) or (tally.last_error if tally.done < tally.total else None)
    if incomplete and not complete:
        fault = fault or "it completed no review. `judges status` says why."
    return JudgeSummary(
        judge=judge.name,
        model=judge.model,
        to_do=tally.total,
        reused=counts["complete"] + counts["incomplete"],
        cost_low=estimate.low if estimate else None,
        cost_high=estimate.high if estimate else None,
        complete=complete + counts["empty"],
        incomplete=incomplete,
        pending=counts["deferred"] + tally.total - tally.done,
        requests=tally.requests,
        cost_usd=tally.cost_usd,
        fault=fault,
        has_stopped=bool(seat and seat.line.fault),
    )
