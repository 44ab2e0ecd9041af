"""Submissions read back from a study, with their problems."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from judges.core.keys import digest
from judges.core.study import Attachment, Identity, Pdf, Submission, identity_of
from judges.store.problems import pdf_texts
from judges.store.snapshot import Snapshot

_ONLY = """
SEMI JOIN (SELECT unnest($1) AS problem_id, unnest($2) AS solver, unnest($3) AS attempt)
USING (problem_id, solver, attempt)
"""


def _as_parameters(submissions: Sequence[Identity]) -> list[list[object]]:
    """For `_ONLY`: the problem ids, the solvers and the attempts, each as a list."""
    return [list(column) for column in zip(*submissions, strict=True)]


@dataclass(frozen=True)
class StoredSubmission:
    """A submission and its problem as the study holds them. If only grades were imported, it has no texts or keys."""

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
        """With its text files only. `with_all_files` adds PDFs as their text, and other binary files as empty ones."""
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
        _as_parameters(only) if only else [],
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
        _as_parameters(submissions),
    )
    found = Binaries()
    for row in rows:
        files = found.of_submissions[identity_of(row)] if row["solver"] else found.of_problems[row["problem_id"]]
        files[row["path"]] = row["content"]
    return found


def whole_submissions(snapshot: Snapshot, only: Sequence[Identity]) -> tuple[dict[Identity, Submission], set[Identity]]:
    """As nearly as the study has them: with their thinking, PDFs and images, but without other binary files.

    The second value has those whose main text LaTeX joined from several files.
    """
    if not only:
        return {}, set()
    binaries, extracted = stored_binaries(snapshot, only).of_submissions, pdf_texts(snapshot)
    query = f"""
        SELECT problem_id, solver, attempt, text AS thinking, included IS NOT NULL AS is_joined
        FROM (FROM _now.active_submissions {_ONLY}) LEFT JOIN _log.texts ON key = thinking_key
    """
    rows = {identity_of(row): row for row in snapshot.rows(query, _as_parameters(only))}

    def pdf(content: bytes | None) -> Pdf | None:
        return Pdf(content=content, **extracted[digest(content)]) if content and digest(content) in extracted else None

    def whole(stored: StoredSubmission) -> Submission:
        kept = binaries[stored.identity]
        files = [
            Attachment(path=path, content=kept.get(path) or (text or "").encode(), text=text, pdf=pdf(kept.get(path)))
            for path, text in stored.files.items()
            if text is not None or path in kept
        ]
        thinking = rows[stored.identity]["thinking"] or ""
        return stored.as_submission().changed(
            attachments=files, pdf=pdf(kept.get(stored.main_file or "")), thinking=thinking
        )

    found = {identity: whole(stored) for identity, stored in stored_submissions(snapshot, only).items()}
    return found, {identity for identity, row in rows.items() if row["is_joined"]}
