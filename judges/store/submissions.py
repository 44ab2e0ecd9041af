"""Submissions read back from a study, with their problems."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from judges.core.study import Attachment, Identity, Submission, identity_of
from judges.store.snapshot import Snapshot

_ONLY = """
SEMI JOIN (SELECT unnest($1) AS problem_id, unnest($2) AS solver, unnest($3) AS attempt)
USING (problem_id, solver, attempt)
"""


@dataclass(frozen=True)
class StoredSubmission:
    """Where only its grades were imported, it has no texts and no keys."""

    problem_id: str
    solver: str
    attempt: int
    text: str | None
    main_file: str | None
    files: dict[str, str | None]
    """The other files' texts by path; None for a binary one. Those that the main text includes are left out."""
    binaries: list[str]
    """The PDFs and images that the study keeps. In `files`, a PDF has its extracted text."""
    has_binaries: bool
    """Whether it or its problem has any."""
    tags: dict[str, str]
    """Its own, over its problem's."""
    title: str | None
    statement: str | None
    reference: str | None
    statement_key: str | None
    submission_key: str | None

    @property
    def identity(self) -> Identity:
        return self.problem_id, self.solver, self.attempt

    def as_submission(self, *, with_all_files: bool = False) -> Submission:
        """No binary file has its content. By default they are left out, and so are PDFs."""
        files = [
            Attachment(path=path, content=(text or "").encode(), text=text)
            for path, text in self.files.items()
            if with_all_files or (text is not None and path not in self.binaries)
        ]
        return Submission(
            problem_id=self.problem_id,
            solver=self.solver,
            attempt=self.attempt,
            text=self.text or "",
            main_file=self.main_file,
            attachments=tuple(files),
            stored_key=self.submission_key,
        )


def stored_submissions(snapshot: Snapshot, only: Sequence[Identity] | None = None) -> dict[Identity, StoredSubmission]:
    if only is not None and not only:
        return {}
    rows = snapshot.rows(
        f"""
        WITH chosen AS (FROM _now.active_submissions {_ONLY if only else ""}),
        attached AS (
            SELECT seq_of AS seq, map(list(path ORDER BY path), list(text ORDER BY path)) AS files
            FROM (SELECT seq AS seq_of, included, unnest(files, recursive := true) FROM chosen)
            LEFT JOIN _log.texts ON key = text_key
            WHERE NOT coalesce(list_contains(included, path), false)
            GROUP BY ALL
        )
        SELECT
            problem_id, solver, attempt, text, main_file, coalesce(attached.files, MAP {{}}) AS files,
            coalesce(list_transform(binaries, lambda file: file.path), []) AS binaries,
            chosen.binaries IS NOT NULL OR problems.pdf_key IS NOT NULL OR problems.files IS NOT NULL AS has_binaries,
            json_merge_patch(problems.tags, chosen.tags) AS tags,
            title, statement, reference, statement_key, submission_key
        FROM chosen JOIN _now.problems USING (problem_id)
        LEFT JOIN _log.texts ON key = chosen.text_key LEFT JOIN attached ON attached.seq = chosen.seq
        ORDER BY problem_id, solver, attempt
        """,
        [list(column) for column in zip(*only, strict=True)] if only else [],
    )
    return {identity_of(row): StoredSubmission(**row) for row in rows}


@dataclass(frozen=True)
class Binaries:
    """The contents of PDFs and images, by path. What has none has an empty mapping."""

    of_submissions: dict[Identity, dict[str, bytes]] = field(default_factory=lambda: defaultdict(dict))
    of_problems: dict[str, dict[str, bytes]] = field(default_factory=lambda: defaultdict(dict))


def stored_binaries(snapshot: Snapshot, submissions: Sequence[Identity]) -> Binaries:
    """Those of these submissions, and of their problems."""
    rows = snapshot.rows(
        f"FROM files {_ONLY} UNION ALL BY NAME FROM files WHERE solver IS NULL AND list_contains($1, problem_id)",
        [list(column) for column in zip(*submissions, strict=True)],
    )
    found = Binaries()
    for row in rows:
        files = found.of_submissions[identity_of(row)] if row["solver"] else found.of_problems[row["problem_id"]]
        files[row["path"]] = row["content"]
    return found
