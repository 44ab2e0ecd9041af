"""A model as a judge. Its loop: ask, run its tools, and go on until there is a review or a reason why not."""

from judges.core.exchange import Failure, Reply, Request
from judges.core.protocols import GraderStatus, Sandbox, Session
from judges.core.review import Review, Task
from judges.graders.llm.conversation import Conversation, review_text
from judges.graders.llm.evidence import evidence
from judges.graders.llm.prompts import RequestTemplate
from judges.graders.llm.schema import UnusableReplyError
from judges.providers.client import ModelClient
from judges.tools.toolbox import SUBMIT, Toolbox

REASKS = 2


class ModelGrader:
    """The `Grader` for one judge of the panel."""

    def __init__(self, client: ModelClient, sandbox: Sandbox) -> None:
        self.client, self._sandbox = client, sandbox
        self._templates: dict[str, RequestTemplate] = {}

    @property
    def concurrency(self) -> int:
        """A few more than the requests allowed, to keep those in flight while other reviews run tools or are saved."""
        return self.client.judge.concurrency * 9 // 8 + 3

    @property
    def status(self) -> GraderStatus:
        return self.client.status

    async def review(self, task: Task, session: Session) -> Review:
        """Given the same answers this takes the same steps, so an interrupted review resumes by replaying them."""
        self.client.raise_if_stopped()
        conversation = self._conversation(task)
        review = await self._converse(conversation, Toolbox(task, self._sandbox), session)
        return review.model_copy(update={"evidence": evidence(conversation, review.reply or {})})

    def stop(self) -> None:
        self.client.stop()

    def first_request(self, task: Task) -> Request:
        """For estimates of cost."""
        return self._conversation(task).request()

    async def _converse(self, conversation: Conversation, toolbox: Toolbox, session: Session) -> Review:
        reasks = 0
        while True:
            answer = await session.ask(self.client, conversation.request())
            if isinstance(answer, Failure):
                if answer.kind == "context_overflow" and conversation.shrink():
                    continue
                return Review.incomplete(_reason_for(answer))
            conversation.add_reply(answer)
            if reason := ended_early(answer):
                return Review.incomplete(reason, review_text(answer))
            if answer.tool_calls and all(call.name != SUBMIT for call in answer.tool_calls):
                if conversation.is_out_of_turns:
                    reason = f"no review within max_turns ({self.client.judge.max_turns})"
                    return Review.incomplete(reason, review_text(answer))
                self.client.raise_if_stopped()
                results = await session.use(answer.tool_calls, lambda call: toolbox.use(call, conversation.page))
                conversation.add_results(results)
                continue
            try:
                return Review.complete(conversation.read_review())
            except UnusableReplyError as error:
                if reasks == REASKS:
                    return Review.incomplete(f"no usable review in {REASKS + 1} replies: {error}", review_text(answer))
                reasks += 1
                conversation.add_correction(str(error))

    def _conversation(self, task: Task) -> Conversation:
        name, client = task.rubric.name, self.client
        if name not in self._templates:
            self._templates[name] = RequestTemplate(task.rubric, client.judge, task.tools, client.info.context)
        return Conversation(self._templates[name], task.problem, task.submission)


def ended_early(reply: Reply) -> str | None:
    """The reason, if the reply was cut off or refused. These are not asked again, as they would end the same way."""
    if reply.finish_reason == "length":
        return "cut off at max_tokens (or at the end of the context window); raise max_tokens in the judge's params"
    refusal = reply.message.get("refusal") or reply.message.get("provider_specific_fields", {}).get("refusal")
    if refusal or reply.finish_reason == "content_filter":
        return f"refused: {refusal or 'stopped by the content filter of the provider'}"
    return None


def _reason_for(failure: Failure) -> str:
    cause = "too long for the judge's context window" if failure.kind == "context_overflow" else "refused"
    return f"{cause}: {failure.detail}"
