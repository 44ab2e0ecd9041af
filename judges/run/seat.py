"""A judge with all that a run needs to put it to work."""

from dataclasses import dataclass

from judges.core.exchange import Failure, Reply
from judges.core.panel import Judge
from judges.graders.llm.brief import RequestTemplate
from judges.graders.llm.conversation import Conversation
from judges.providers.client import Line
from judges.providers.models import ModelInfo, tariff
from judges.run.plan import Plan, Task


@dataclass
class Progress:
    """One judge's part of a run, so far."""

    total: int
    complete: int = 0
    incomplete: int = 0
    requests: int = 0
    cost_usd: float | None = 0.0
    """None once a reply has come whose cost is unknown."""
    last_error: str | None = None

    @property
    def done(self) -> int:
        return self.complete + self.incomplete

    def count(self, answer: Reply | Failure) -> None:
        self.requests += 1
        if isinstance(answer, Reply) and self.cost_usd is not None:
            self.cost_usd = None if answer.cost_usd is None else self.cost_usd + answer.cost_usd


class JudgeWorker:
    def __init__(self, judge: Judge, plan: Plan) -> None:
        self.judge = judge
        self.tasks = plan.tasks[judge.name]
        self.tariff: ModelInfo = tariff(judge)
        self.line = Line(judge)
        self.tally = Progress(len(self.tasks))
        self._briefs = {
            rubric.name: RequestTemplate(
                rubric, judge, has_sandbox=not plan.job.sandbox_fault, context=self.tariff.context
            )
            for rubric in plan.job.rubrics
        }

    def conversation(self, task: Task) -> Conversation:
        return Conversation(self._briefs[task.ticket.slot.rubric], task.problem, task.submission)
