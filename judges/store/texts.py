"""Submissions read back from a study, with their problems. Binary files are there by name only."""

from collections.abc import Sequence

from judges.domain.record import Json
from judges.domain.study import Attachment, Identity, Submission
from judges.store.snapshot import Snapshot


def stored_submissions(snapshot: Snapshot, only: Sequence[Identity] | None = None) -> dict[Identity, Json]:
    """Each with its problem's texts, the keys of both, and `files`: the other files' texts by path."""
    chosen = (
        ""
        if only is None
        else (
            "SEMI JOIN (SELECT unnest($1) AS problem_id, unnest($2) AS solver, unnest($3) AS attempt) USING "
            "(problem_id, solver, attempt)"
        )
    )
    if only is not None and not only:
        return {}
    rows = snapshot.rows(
        f"""
        WITH chosen AS (FROM _now.active_submissions {chosen}),
        attached AS (
            SELECT seq_of AS seq, map(list(path ORDER BY path), list(text ORDER BY path)) AS files
            FROM (SELECT seq AS seq_of, unnest(files, recursive := true) FROM chosen)
            LEFT JOIN _log.texts ON key = text_key
            GROUP BY ALL
        )
        SELECT
            problem_id, solver, attempt, text, main_file, attached.files, chosen.tags, problems.tags AS problem_tags,
            title, statement, reference, statement_key, submission_key
        FROM chosen JOIN _now.problems USING (problem_id)
        LEFT JOIN _log.texts ON key = chosen.text_key LEFT JOIN attached ON attached.seq = chosen.seq
        ORDER BY problem_id, solver, attempt
        """,
        [] if only is None else [list(column) for column in zip(*only, strict=True)],
    )
    return {(row["problem_id"], row["solver"], row["attempt"]): row | {"files": row["files"] or {}} for row in rows}


def as_submission(row: Json) -> Submission:
    files = [
        Attachment(path=path, content=text.encode(), text=text)
        for path, text in row["files"].items()
        if text is not None
    ]
    fields = {name: row[name] for name in ("problem_id", "solver", "attempt", "text", "main_file")}
    return Submission(**fields, attachments=tuple(files), stored_key=row["submission_key"])
