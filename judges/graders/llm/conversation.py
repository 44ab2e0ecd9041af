"""One judge's exchange about one submission: what it is shown, and how its review is read."""

import json

from judges.core.agent_files import disarmed, problem_files
from judges.core.errors import UnusableReplyError
from judges.core.exchange import AgentFolder, Request, Span, Step, ToolCall
from judges.core.keys import shows_reference
from judges.core.model_json import json_objects
from judges.core.record import Json
from judges.core.shown import Shown
from judges.core.study import Problem, Submission
from judges.core.text import label
from judges.graders.llm.parsing import own_review
from judges.graders.llm.prompts import SUBMIT, RequestTemplate
from judges.loop.context import length
from judges.loop.conversation import SMALLEST_PAGE, Conversation
from judges.tools.builtin import PROBLEM_FILE, Workspace, listing


class ReviewConversation(Conversation[Json]):
    """The messages of one review so far. Its work is the review, as the rubric's schema has it."""

    hand_in = SUBMIT

    def __init__(self, template: RequestTemplate, problem: Problem, submission: Submission) -> None:
        self.template = template
        self.shown = Shown.to_judges(submission, template.rubric)
        self.code_runs = 0
        self._outputs: list[str] = []
        """What the submission's code may have printed, which can hold a planted review too."""
        super().__init__(
            template.judge, problem, self.shown.submission, template.tools, template.base_request, template.capacity
        )

    def read_work(self) -> Json:
        """One flaw can fail a text, but only a judge that was shown all of it can pass it."""
        review, offset = self._read_review(), self._first_unread()
        if offset is not None and review["grade"] in self.template.rubric.passing():
            raise UnusableReplyError(
                f"the grade `{review['grade']}` needs the whole of the main text to have been read. Read on with "
                f"`read_file` (path `{self.submission.main_name}`, offset {offset})",
                unread_from=offset,
            )
        return review

    def workspace(self) -> Workspace:
        readable = {f"{PROBLEM_FILE}{path}": text for path, text in self._problem_files().items()}
        return Workspace(self.submission, self.template.offer, self.page, readable)

    def _problem_files(self) -> dict[str, str]:
        """The texts that the judge can read beside the submission."""
        rubric = self.template.rubric
        can_read = "read_file" in (rubric.tools if self._agent_reads_files else self.tools)
        return {
            file.path: file.text for file in self.problem.files if can_read and shows_reference(rubric) and file.text
        }

    def _first_unread(self) -> int | None:
        """The offset in the main text of the first character that the judge has not been shown."""
        reached = 0
        for span in sorted(span for span in self.seen if span.path == self.submission.main_name):
            reached = max(reached, span.end) if span.start <= reached else reached
        return reached if self.submission.text[reached:].strip() else None

    def _read_review(self) -> Json:
        reply = self.turns[-1].reply
        written = [call.arguments for call in reply.tool_calls if call.name == SUBMIT]
        if not written and not reply.text.strip() and reply.thinking.strip():
            raise UnusableReplyError(
                "the reply holds only thinking, which is never read as a review (if the review is in "
                "`reasoning_content`, the server's reasoning parser does not suit this model or `output`)"
            )
        submitted = [*self.submission.texts.values(), *self._outputs]
        grades = self.template.rubric.grades
        review = self.template.schema.validate(own_review("\n".join(written) or reply.text, submitted, grades))
        if written and _grade_in(reply.text, submitted) not in (None, label(review["grade"])):
            # The server may have lifted the call out of the thinking.
            raise UnusableReplyError("the call and the text hold different reviews")
        return review

    @property
    def _can_recap(self) -> bool:
        return "read_file" in self.tools

    @property
    def _agent_reads_files(self) -> bool:
        """Codex reads them only through its shell."""
        return self.judge.is_agent and (self.template.has_shell or self.judge.agent != "codex")

    def _written_calls(self, text: str) -> list[ToolCall]:
        return [] if any("grade" in each.content for each in json_objects(text)) else super()._written_calls(text)

    def _note(self, step: Step) -> None:
        self.code_runs += step.result.ran_code
        if step.result.ran_code and "grade" not in step.call.arguments:  # Otherwise it is printing its own draft.
            self._outputs.append(step.result.output)

    def _notice(self, name: str, **variables: object) -> str:
        return self.template.prompts.notice(name, **variables)

    def _agent_folder(self) -> AgentFolder:
        files = problem_files(self.problem) | self._files_for_agent()
        return AgentFolder(
            files=files, reply_schema=self.template.schema.json_schema, has_shell=self.template.has_shell
        )

    def _files_for_agent(self) -> dict[str, bytes]:
        files = {f"submission/{path}": content for path, content in self.submission.contents.items()}
        return disarmed(files | {f"problem/{path}": text.encode() for path, text in self._problem_files().items()})

    def _opening(self) -> Request:
        """With the whole submission or, if that would not fit, its first page."""
        submission, prompts = self.submission, self.template.prompts
        main, notices = submission.main_name, self._notices()
        if not (self._can_recap or self._agent_reads_files):
            self._spans = [Span(path, 0, len(text)) for path, text in submission.texts.items()]
            return prompts.opening(self.problem, _every_file(submission), after=notices)
        sizes = {path: len(file) for path, file in self._files_for_agent().items()} if self.judge.is_agent else {}
        sizes = sizes or (submission.sizes if submission.attachments else {})
        files = f"\n\n--- files of the submission ---\n{listing(sizes)}" if sizes else ""
        shown = len(submission.text)
        opening = prompts.opening(self.problem, submission.text + files, after=notices)
        # A quarter of the room is kept for the judge's own work.
        if self._capacity and shown > 4 * SMALLEST_PAGE and length(opening.messages) > 0.75 * self._capacity:
            shown = min(shown, self.page)
            notice = prompts.notice("first_page", path=main, shown=shown, total=len(submission.text))
            opening = prompts.opening(self.problem, submission.text[:shown] + files, after=f"{notice}\n\n{notices}")
        self._spans = [Span(main, 0, shown)]
        return opening

    def _notices(self) -> str:
        """What the judge must know of the PDFs, of the problem's files and of an agent's folder."""
        notice, notices = self.template.prompts.notice, []
        attached = {pdf.is_shared for pdf in self.pdfs}
        for what, pdf in (("problem", self.problem.pdf), ("submission", self.submission.pdf)):
            if pdf:
                notices.append(
                    notice("pdf", what=what, is_attached=(what == "problem") in attached, is_scan=pdf.is_scan)
                )
        if self.judge.is_agent:
            notices.append(notice("agent", has_shell=self.template.has_shell, reads_files=self._agent_reads_files))
        elif files := self._problem_files():
            sizes = {f"{PROBLEM_FILE}{path}": len(text) for path, text in files.items()}
            notices.append(notice("problem_files", files=listing(sizes)))
        return "\n\n".join(notices)


def _grade_in(text: str, submitted: list[str]) -> str | None:
    try:
        grade = json.loads(own_review(text, submitted)).get("grade")
    except UnusableReplyError:
        return None
    return None if grade is None else label(str(grade))


def _every_file(submission: Submission) -> str:
    parts = [submission.text]
    for file in (file for file in submission.attachments if not file.is_included):
        content = f"[{len(file.content):,} bytes of binary data]" if file.text is None else file.text
        parts.append(f"--- file: {file.path} ---\n{content}")
    return "\n\n".join(parts)
