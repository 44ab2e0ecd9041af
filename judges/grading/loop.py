"""The judge's loop: ask, read, and ask again until there is a review or a reason why not."""

from collections.abc import Awaitable, Callable

from judges.domain.exchange import Failure, Reply, Request
from judges.domain.review import Review
from judges.domain.study import Problem, Submission
from judges.grading.brief import Brief, said
from judges.grading.schema import UnusableReplyError

REASKS = 2

Ask = Callable[[Request], Awaitable[Reply | Failure]]


async def review(brief: Brief, problem: Problem, submission: Submission, ask: Ask) -> Review:
    """One judge's review of one submission. If `ask` raises, there is none yet.

    Given the same replies this takes the same steps, so an interrupted review resumes by replaying them.
    """
    request = brief.opening(problem, submission)
    reasks = 0
    while True:
        answer = await ask(request)
        if isinstance(answer, Failure):
            return Review.incomplete(_failed(answer))
        if reason := ended_early(answer):
            return Review.incomplete(reason, said(answer))
        try:
            return Review.complete(brief.read(answer, submission))
        except UnusableReplyError as error:
            if reasks == REASKS:
                return Review.incomplete(f"no usable review in {REASKS + 1} replies: {error}", said(answer))
            reasks += 1
            request = brief.reask(request, answer, str(error))


def _failed(failure: Failure) -> str:
    cause = "too long for the judge's context window" if failure.kind == "context_overflow" else "refused"
    return f"{cause}: {failure.detail}"


def ended_early(reply: Reply) -> str | None:
    """Why asking again would only be paid for again."""
    if reply.finish_reason == "length":
        return "cut off at max_tokens (or at the end of the context window); raise max_tokens in the judge's params"
    refusal = reply.message.get("refusal") or reply.message.get("provider_specific_fields", {}).get("refusal")
    if refusal or reply.finish_reason == "content_filter":
        return f"refused: {refusal or 'stopped by the content filter of the provider'}"
    return None
