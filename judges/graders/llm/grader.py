"""A model as a judge. Its loop: ask, run its tools, and go on until there is a review or a reason why not."""

from collections import Counter

from judges.core.errors import PendingError
from judges.core.exchange import Failure, Reply, Request
from judges.core.protocols import GraderStatus, Sandbox, Session
from judges.core.record import Json
from judges.core.review import Review, Task
from judges.graders.llm.conversation import Conversation
from judges.graders.llm.evidence import evidence
from judges.graders.llm.pdfs import unreadable_scan
from judges.graders.llm.prompts import RequestTemplate
from judges.graders.llm.schema import UnusableReplyError
from judges.providers.client import ModelClient
from judges.tools.toolbox import SUBMIT, Toolbox, is_mistake

#: A review ends as incomplete at this many unusable replies, or turns that make the same mistake.
TRIES = 3


class ModelGrader:
    """The `Grader` for one judge of the panel."""

    def __init__(self, client: ModelClient, sandbox: Sandbox) -> None:
        self.client, self._sandbox = client, sandbox
        self._templates: dict[str, RequestTemplate] = {}

    @property
    def concurrency(self) -> int:
        """A few more reviews than requests allowed, since at any time some are running tools or being saved."""
        requests = self.client.judge.concurrency
        return requests + requests // 8 + 3

    @property
    def status(self) -> GraderStatus:
        return self.client.status

    async def review(self, task: Task, session: Session) -> Review:
        """Given the same answers this takes the same steps, so an interrupted review resumes by replaying them."""
        self.client.raise_if_stopped()
        if reason := unreadable_scan(self.client.judge, task.problem, task.submission):
            raise PendingError(f"{reason}. Add a text layer with OCR, as `ocrmypdf` does.")
        conversation = self._conversation(task)
        toolbox = Toolbox(task, conversation.submission, conversation.problem_files, self._sandbox)
        review = await self._converse(conversation, toolbox, session)
        return review.model_copy(update={"evidence": evidence(conversation, review.reply or {})})

    def stop(self) -> None:
        self.client.stop()

    def first_request(self, task: Task) -> Request:
        """For estimates of cost."""
        return self._conversation(task).request()

    async def _converse(self, conversation: Conversation, toolbox: Toolbox, session: Session) -> Review:
        mistakes: Counter[str | int | None] = Counter()
        while True:
            answer = await session.ask(self.client, conversation.request())
            if isinstance(answer, Failure):
                if answer.kind == "context_overflow" and conversation.shrink():
                    continue
                return Review.incomplete(_reason_for(answer))
            conversation.add_reply(answer)
            if reason := ended_early(answer):
                return _incomplete(reason, answer)
            if calls := conversation.tool_calls:
                if conversation.is_out_of_turns:
                    return _incomplete(f"no review within max_turns ({self.client.judge.max_turns})", answer)
                self.client.raise_if_stopped()
                results = await session.use(calls, lambda call: toolbox.use(call, conversation.page))
                errors = {result.output for result in results} if all(map(is_mistake, results)) else set()
                mistakes.update(errors)
                if repeated := [error for error in errors if mistakes[error] == TRIES]:
                    return _incomplete(f"the same mistake in {TRIES} tool calls. {min(repeated)}", answer)
                conversation.add_results(results)
                continue
            try:
                return Review.complete(_whole_review(conversation))
            except UnusableReplyError as error:
                mistakes[error.unread_from] += 1  # Being told to read on is a new mistake once it has read more.
                if mistakes[error.unread_from] == TRIES or (error.unread_from and conversation.is_out_of_turns):
                    return _incomplete(f"no usable review in {mistakes[error.unread_from]} replies: {error}", answer)
                conversation.add_correction(str(error))

    def _conversation(self, task: Task) -> Conversation:
        name, client = task.rubric.name, self.client
        if name not in self._templates:
            self._templates[name] = RequestTemplate(task.rubric, client.judge, task.tools, client.info)
        return Conversation(self._templates[name], task.problem, task.submission)


def ended_early(reply: Reply) -> str | None:
    """The reason, if the reply was cut off or refused. These are not asked again, as they would end the same way."""
    if reply.finish_reason == "length":
        return "cut off at max_tokens (or at the end of the context window); raise max_tokens in the judge's params"
    refusal = reply.message.get("refusal") or reply.message.get("provider_specific_fields", {}).get("refusal")
    if refusal or reply.finish_reason == "content_filter":
        return f"refused: {refusal or 'stopped by the content filter of the provider'}"
    return None


def _whole_review(conversation: Conversation) -> Json:
    """The review in the last reply. One flaw can fail a text, but only a judge that was shown all of it can pass it."""
    review, offset = conversation.read_review(), conversation.first_unread
    if offset is not None and review["grade"] in conversation.template.rubric.passing():
        path = conversation.submission.main_name
        raise UnusableReplyError(
            f"the grade `{review['grade']}` needs the whole of the main text to have been read. Read on with "
            f"`read_file` (path `{path}`, offset {offset})",
            unread_from=offset,
        )
    return review


def _incomplete(reason: str, reply: Reply) -> Review:
    """With what the judge last wrote."""
    submitted = "\n".join(call.arguments for call in reply.tool_calls if call.name == SUBMIT)
    return Review.incomplete(reason, submitted or reply.content or reply.thinking)


def _reason_for(failure: Failure) -> str:
    cause = "too long for the judge's context window" if failure.kind == "context_overflow" else "refused"
    return f"{cause}: {failure.detail}"
