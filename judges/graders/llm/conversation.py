"""One judge's exchange about one submission: what to send next, and how much the judge has seen.

What does not fit the judge's context is left out with a notice, and the judge can ask for it again.
"""

import json
from dataclasses import dataclass

from judges.core.exchange import Reply, Request, Span, ToolResult
from judges.core.model_json import arguments_of
from judges.core.record import Json
from judges.core.study import Problem, Submission
from judges.graders.llm.parsing import own_review
from judges.graders.llm.prompts import RequestTemplate
from judges.tools.builtin import listing
from judges.tools.toolbox import SUBMIT

_SMALLEST_PAGE, _LARGEST_PAGE = 2000, 50_000  # characters
_AFTER_OVERFLOW = 0.6  # of a request that proved too long
_TOOLS_AND_FRAMING = 4500  # characters


@dataclass
class _Entry:
    message: Json
    size: int
    result: ToolResult | None = None
    """While the message holds a tool's result."""


class Conversation:
    """The messages of one review so far. It sends nothing itself."""

    def __init__(self, template: RequestTemplate, problem: Problem, submission: Submission) -> None:
        self.template, self.problem, self.submission = template, problem, submission
        self.seen: set[Span] = set()
        self.code_runs = 0
        self._capacity = template.capacity if "read_file" in template.tools else None
        self._entries: list[_Entry] = []
        self._outputs: list[str] = []
        """What the submission's code may have printed, which can hold a planted review too."""
        self._turns = 0
        self._open()

    @property
    def page(self) -> int:
        """How many characters of a file the judge gets at a time."""
        return _LARGEST_PAGE if self._capacity is None else min(_LARGEST_PAGE, max(_SMALLEST_PAGE, self._capacity // 6))

    @property
    def is_out_of_turns(self) -> bool:
        return self._turns >= self.template.judge.max_turns

    def request(self) -> Request:
        """What to send next."""
        self._make_room()
        messages = [*self._opening.messages, *(entry.message for entry in self._entries)]
        options = self.template.options
        if self.template.tools and self._turns + 1 >= self.template.judge.max_turns:
            messages.append({"role": "user", "content": self.template.prompts.notice("last_turn")})
            options = self.template.last_turn_options
        return Request(messages=messages, options=options, shared_prefix=self._opening.shared_prefix)

    def add_reply(self, reply: Reply) -> None:
        """Add the judge's reply. Only now does what was sent count as seen."""
        self._turns += 1
        self.seen.update(self._opening_spans)
        self.seen.update(entry.result.span for entry in self._entries if entry.result and entry.result.span)
        self._reply = reply

    def read_review(self) -> Json:
        """The review in the last reply. Raises `UnusableReplyError` with what to correct."""
        return self.template.schema.validate(
            own_review(review_text(self._reply), [*self.submission.texts.values(), *self._outputs])
        )

    def add_results(self, results: list[ToolResult]) -> None:
        """Answer the last reply's tool calls."""
        self._add(_replayable(self._reply))
        for call, result in zip(self._reply.tool_calls, results, strict=True):
            self._add({"role": "tool", "tool_call_id": call.id, "content": result.output}, result)
            self.code_runs += result.ran_code
            if result.ran_code and "grade" not in call.arguments:  # Otherwise the judge is printing its own draft.
                self._outputs.append(result.output)

    def add_correction(self, error: str) -> None:
        """Tell the judge why its last reply was no usable review."""
        correction = self.template.prompts.notice("reask", error=error)
        self._add(_replayable(self._reply))
        for call in self._reply.tool_calls:
            self._add({"role": "tool", "tool_call_id": call.id, "content": correction})
        if not self._reply.tool_calls:
            self._add({"role": "user", "content": correction})

    def shrink(self) -> bool:
        """After the provider found a request too long, make the next one shorter. False if it cannot be."""
        if "read_file" not in self.template.tools:
            return False
        before = self._size()
        self._capacity = int(before * _AFTER_OVERFLOW)
        self._open()
        self._make_room()
        return self._size() < before - _SMALLEST_PAGE

    def _open(self) -> None:
        """Make the first messages, with the whole submission or, if that would not fit, its first page."""
        submission, prompts = self.submission, self.template.prompts
        main = submission.main_name
        if "read_file" not in self.template.tools:
            self._opening = prompts.opening(self.problem, _every_file(submission))
            self._opening_spans = [Span(path, 0, len(text)) for path, text in submission.texts.items()]
            return
        files = f"\n\n--- files of the submission ---\n{listing(submission.sizes)}" if submission.attachments else ""
        shown = len(submission.text)
        self._opening = prompts.opening(self.problem, submission.text + files)
        # A quarter of the room is kept for the judge's own work.
        if self._capacity and shown > 4 * _SMALLEST_PAGE and _length(self._opening) > 0.75 * self._capacity:
            shown = min(shown, self.page)
            notice = prompts.notice("first_page", path=main, shown=shown, total=len(submission.text))
            self._opening = prompts.opening(self.problem, submission.text[:shown] + files, after=notice)
        self._opening_spans = [Span(main, 0, shown)]

    def _make_room(self) -> None:
        """Drop tool results, oldest first. Going well under the limit keeps later turns cacheable."""
        if self._capacity is None or self._size() <= self._capacity:
            return
        droppable = [entry for entry in self._entries if entry.result][:-1]
        for entry in droppable:
            if self._size() > 0.8 * self._capacity and entry.size > _SMALLEST_PAGE // 2:
                entry.message = entry.message | {"content": self.template.prompts.notice("dropped")}
                entry.size, entry.result = len(entry.message["content"]), None

    def _add(self, message: Json, result: ToolResult | None = None) -> None:
        calls = json.dumps(message["tool_calls"]) if message.get("tool_calls") else ""
        size = len(message.get("content") or "") + len(message.get("reasoning_content") or "") + len(calls)
        self._entries.append(_Entry(message, size, result))

    def _size(self) -> int:
        return _length(self._opening) + sum(entry.size for entry in self._entries)


def review_text(reply: Reply) -> str:
    """Where the review should be: in the calls of `submit_review`, or else in the text."""
    return "\n".join(call.arguments for call in reply.tool_calls if call.name == SUBMIT) or reply.text


def _length(opening: Request) -> int:
    return _TOOLS_AND_FRAMING + sum(len(message["content"]) for message in opening.messages)


def _every_file(submission: Submission) -> str:
    parts = [submission.text]
    for file in submission.attachments:
        content = f"[{len(file.content):,} bytes of binary data]" if file.text is None else file.text
        parts.append(f"--- file: {file.path} ---\n{content}")
    return "\n\n".join(parts)


def _replayable(reply: Reply) -> Json:
    """The judge's message, thinking blocks included, in a form that providers accept back."""
    message = dict(reply.message)
    if reply.tool_calls:
        message["tool_calls"] = [_with_valid_arguments(call) for call in message["tool_calls"]]
    elif not reply.text.strip():
        message["content"] = "(no reply)"
    return message


def _with_valid_arguments(call: Json) -> Json:
    written = call.get("function", {}).get("arguments") or ""
    if "function" not in call or (written and arguments_of(written, strict=True) is not None):
        return call
    arguments = arguments_of(written) or {"invalid_json": written}
    return call | {"function": call["function"] | {"arguments": json.dumps(arguments)}}
