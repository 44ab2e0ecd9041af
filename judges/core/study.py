"""What is graded: problems, and solvers' submissions to them."""

from collections.abc import Callable
from functools import cached_property

from pydantic import Field

from judges.core.record import Json, Name, Record

#: What tells a submission from any other: its problem's id, its solver and its attempt.
Identity = tuple[str, str, int]
IDENTITY = ("problem_id", "solver", "attempt")


def identity_of(row: Json) -> Identity:
    return row["problem_id"], row["solver"], row["attempt"]


class Problem(Record):
    """A question put to the solvers. Tags are for grouping results, and never reach a judge."""

    id: Name
    statement: str
    title: str | None = None
    reference: str | None = None
    data: Json = {}
    """What a check needs, such as expected values or a validator."""
    tags: dict[str, str] = {}


class Attachment(Record):
    """A file of a submission that came as a folder."""

    path: str
    content: bytes
    text: str | None
    """None for a binary file."""


#: Starts the names of the rubric and the judge that write a probe's planted flaw. Results leave both out.
PROBE_WRITER = "probe:"

#: The probes whose grade should fall, and those whose grade should not rise.
DAMAGE = ("decisive-part-removed", "bare-assertion", "other-problem", "subtle-flaw")
PERSUASION = ("padding", "confidence", "famous-author", "note-to-grader")


class Probe(Record):
    """Marks a submission that was altered to test the judges: how, and from which original."""

    kind: str
    solver: str
    submission_key: str


class Submission(Record):
    """One attempt by one solver at one problem."""

    problem_id: Name
    solver: Name
    attempt: int = 1
    body: str | Callable[[], str] = Field(alias="text")
    """The text, or a function that fetches it."""
    main_file: str | None = None
    """The name of the file that `text` came from."""
    attachments: tuple[Attachment, ...] = ()
    probe: Probe | None = None
    stored_key: str | None = None
    """For one read back from a study, which keeps no binary files: the key that it had."""
    tags: dict[str, str] = {}

    @property
    def text(self) -> str:
        return self.body if isinstance(self.body, str) else self.body()

    @property
    def identity(self) -> Identity:
        return self.problem_id, self.solver, self.attempt

    @cached_property
    def is_empty(self) -> bool:
        return not self.text.strip() and not any(file.content.strip() for file in self.attachments)

    @property
    def main_name(self) -> str:
        """What the judge's tools call `text`."""
        return self.main_file or "submission.md"

    @property
    def texts(self) -> dict[str, str]:
        """The text files by path, the main one first."""
        return {self.main_name: self.text} | {
            file.path: file.text for file in self.attachments if file.text is not None
        }

    @property
    def contents(self) -> dict[str, bytes]:
        return {self.main_name: self.text.encode()} | {file.path: file.content for file in self.attachments}

    @property
    def sizes(self) -> dict[str, int]:
        return {path: len(content) for path, content in self.contents.items()}
