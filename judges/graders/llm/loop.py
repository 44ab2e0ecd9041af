"""The judge's loop: ask, run its tools, and go on until there is a review or a reason why not."""

from typing import Protocol

from judges.core.exchange import Failure, Reply, Request, ToolCall, ToolResult
from judges.core.review import Review
from judges.graders.llm.conversation import Conversation, said
from judges.graders.llm.evidence import evidence
from judges.graders.llm.schema import UnusableReplyError
from judges.tools.toolbox import SUBMIT

REASKS = 2


class Session(Protocol):
    """The two things that take time or money. Either may raise, which leaves the review pending."""

    async def ask(self, request: Request) -> Reply | Failure: ...

    async def use(self, calls: list[ToolCall], page: int) -> list[ToolResult]: ...


async def review(conversation: Conversation, effects: Session) -> Review:
    """One judge's review of one submission.

    Given the same answers this takes the same steps, so an interrupted review resumes by replaying them.
    """
    found = await _converse(conversation, effects)
    return found.model_copy(update={"evidence": evidence(conversation, found.reply or {})})


async def _converse(conversation: Conversation, effects: Session) -> Review:
    reasks = 0
    while True:
        answer = await effects.ask(conversation.request())
        if isinstance(answer, Failure):
            if answer.kind == "context_overflow" and conversation.shrink():
                continue
            return Review.incomplete(_failed(answer))
        conversation.add_reply(answer)
        if reason := ended_early(answer):
            return Review.incomplete(reason, said(answer))
        if answer.tool_calls and all(call.name != SUBMIT for call in answer.tool_calls):
            if conversation.is_out_of_turns:
                return Review.incomplete(
                    f"no review within max_turns ({conversation.brief.judge.max_turns})", said(answer)
                )
            conversation.answer_calls(await effects.use(answer.tool_calls, conversation.page))
            continue
        try:
            return Review.complete(conversation.read())
        except UnusableReplyError as error:
            if reasks == REASKS:
                return Review.incomplete(f"no usable review in {REASKS + 1} replies: {error}", said(answer))
            reasks += 1
            conversation.reask(str(error))


def ended_early(reply: Reply) -> str | None:
    """Why asking again would only be paid for again."""
    if reply.finish_reason == "length":
        return "cut off at max_tokens (or at the end of the context window); raise max_tokens in the judge's params"
    refusal = reply.message.get("refusal") or reply.message.get("provider_specific_fields", {}).get("refusal")
    if refusal or reply.finish_reason == "content_filter":
        return f"refused: {refusal or 'stopped by the content filter of the provider'}"
    return None


def _failed(failure: Failure) -> str:
    cause = "too long for the judge's context window" if failure.kind == "context_overflow" else "refused"
    return f"{cause}: {failure.detail}"
