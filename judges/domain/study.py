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
    """For a folder, the file that `text` came from."""
    attachments: tuple[Attachment, ...] = ()
    tags: dict[str, str] = {}

    @property
    def identity(self) -> tuple[str, str, int]:
        return self.problem_id, self.solver, self.attempt

    @property
    def is_empty(self) -> bool:
        return not self.text.strip() and not any(file.content.strip() for file in self.attachments)

    @cached_property
    def key(self) -> str:
        files = {file.path: digest(file.text or file.content) for file in self.attachments}
        return digest_of(digest(self.text), files)
