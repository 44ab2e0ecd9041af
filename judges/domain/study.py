"""What is graded: problems, and solvers' submissions to them."""

from functools import cached_property

from judges.domain.record import Name, Record
from judges.domain.text import digest, digest_of


class Problem(Record):
    """A question put to the solvers. Tags are for grouping results, and never reach a judge."""

    id: Name
    statement: str
    title: str | None = None
    reference: str | None = None
    tags: dict[str, str] = {}

    @property
    def statement_key(self) -> str:
        return digest_of(self.title, self.statement)

    @property
    def reference_key(self) -> str:
        """Apart from the statement's, so that a new reference regrades only where judges see it."""
        return digest_of(self.reference)


class Attachment(Record):
    """A file of a submission that came as a folder."""

    path: str
    content: bytes
    text: str | None
    """None for a binary file."""


class Submission(Record):
    """One attempt by one solver at one problem."""

    problem_id: Name
    solver: Name
    attempt: int = 1
    text: str
    main_file: str | None = None
    """The name of the file that `text` came from."""
    attachments: tuple[Attachment, ...] = ()
    tags: dict[str, str] = {}

    @property
    def identity(self) -> tuple[str, str, int]:
        return self.problem_id, self.solver, self.attempt

    @property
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

    @cached_property
    def key(self) -> str:
        files = {file.path: digest(file.text or file.content) for file in self.attachments}
        return digest_of(digest(self.text), files)
