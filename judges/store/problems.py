"""Problems read back from a study, for a run that brings only submissions."""

import base64
from itertools import compress

from judges.core.record import Json
from judges.core.study import Attachment, Pdf, Problem
from judges.store.snapshot import Snapshot

_TEXTS = """
SELECT key, text FROM _log.texts SEMI JOIN (
    SELECT unnest(files).text_key AS key FROM _now.problems UNION SELECT unnest(packages).text_key FROM _now.problems
) USING (key)
"""
_PDFS = "SELECT key, base64 FROM _log.binaries SEMI JOIN _now.problems ON key = pdf_key"


def stored_problems(snapshot: Snapshot) -> dict[str, Problem]:
    """Each with the keys that it has in the study. Of the files in its folder, only the texts are read."""
    rows = snapshot.rows("FROM _now.problems WHERE statement IS NOT NULL")
    has_files = any(row["files"] or row["packages"] or row["pdf_key"] for row in rows)
    texts, pdfs = (dict(snapshot.tuples(query)) if has_files else {} for query in (_TEXTS, _PDFS))
    extracted = pdf_texts(snapshot) if has_files else {}

    def problem(row: Json) -> Problem:
        key = row["pdf_key"]
        return Problem(
            id=row["problem_id"],
            **{name: row[name] for name in ("title", "statement", "reference", "data", "tags")},
            pdf=key and Pdf(content=base64.b64decode(pdfs[key]), **extracted[key]),
            files=[
                Attachment(path=file["path"], content=b"", text=texts.get(file["text_key"]), stored_key=file["key"])
                for file in row["files"] or ()
            ],
            packages={file["path"]: texts[file["text_key"]] for file in row["packages"] or ()},
        )

    return {row["problem_id"]: problem(row) for row in rows}


def pdf_texts(snapshot: Snapshot) -> dict[str, Json]:
    """By a file's digest, the other fields of its `Pdf`."""
    rows = snapshot.rows(
        "SELECT pdf.key, text, pages, is_scan, is_encrypted "
        "FROM _log.extractions AS pdf JOIN _log.texts ON texts.key = text_key"
    )
    return {row.pop("key"): row for row in rows}


def unmerged_fields(snapshot: Snapshot) -> dict[str, set[str]]:
    """By problem that an earlier release stored, the fields that it must go on lacking, though the input gives them.

    The first release dropped the submissions' `title` and `reference` beside a problems file. Until format 4, the files
    in a problem's folder were not read. Taking them in now would regrade those studies.
    """
    rows = snapshot.tuples(
        """
        SELECT problem_id, is_first AND title IS NULL, is_first AND reference IS NULL AND shown, files IS NULL AND shown
        FROM _now.problems
        JOIN (
            SELECT problem_id, bool_or(tags_key IS NULL) AS is_first
            FROM _log.problems SEMI JOIN _log.early_problems USING (problem_id) WHERE statement IS NOT NULL GROUP BY ALL
        ) USING (problem_id)
        CROSS JOIN (SELECT EXISTS (FROM _now.rubrics WHERE uses_reference) AS shown)
        """
    )
    return {name: set(compress(("title", "reference", "files"), lacking)) for name, *lacking in rows}
