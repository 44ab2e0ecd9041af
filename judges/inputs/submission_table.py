"""Submissions in a table, which may state their problems inline."""

import logging
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from pathlib import Path

from judges.core.study import Submission
from judges.inputs.columns import Field, Sheet, read_sheet
from judges.inputs.problems import ID_ALIASES, REFERENCE, STATEMENT_ALIASES, TITLE
from judges.inputs.tables import Row

log = logging.getLogger(__name__)

#: For each problem and field, its value and the row that first gave it.
_Stated = dict[str, dict[str, tuple[str, int]]]

_KEPT_AT_HAND = 32  # texts, since each review asks for its own many times

PROBLEM_ID = Field("problem_id", ID_ALIASES, required=True, doubtful=("id", "idx", "problem"))
SOLVER = Field("solver", ("model", "model_id", "model_name", "solver_id", "solver_name"))
ATTEMPT = Field("attempt", ("idx_answer", "sample"))
FIELDS = (
    PROBLEM_ID,
    SOLVER,
    ATTEMPT,
    Field(
        "text",
        ("response", "proof", "submission", "completion", "output"),
        required=True,
        doubtful=("solution", "answer"),
        certain_beside="reference",
    ),
    Field("problem", ("statement", *STATEMENT_ALIASES)),
    TITLE,
    REFERENCE,
)


def read_submission_table(
    path: Path, chosen: Mapping[str, str]
) -> tuple[list[tuple[str, Submission]], dict[str, dict[str, str]]]:
    """The submissions, each after the place that it came from, and by problem the fields of it that the rows give."""
    sheet = read_sheet(path, FIELDS, chosen)
    if "solver" not in sheet.columns:
        log.warning(f'{path} has no solver column, so its rows are by one solver, named "{path.stem}".')
    found, spool = [], TextSpool() if sheet.table.is_large else None
    stated: _Stated = {}
    for row in sheet.table.rows:
        submission = Submission(
            problem_id=sheet.name(row, "problem_id"),
            solver=sheet.name(row, "solver") if "solver" in sheet.columns else path.stem,
            attempt=sheet.number(row, "attempt"),
            text=spool.put(_text(sheet, row)) if spool else _text(sheet, row),
            tags=sheet.tags(row),
        )
        found.append((f'{path}, row {row.number}, field "{sheet.columns["problem_id"]}"', submission))
        _note_problem(sheet, row, stated.setdefault(submission.problem_id, {}))
    return found, {name: {field: value for field, (value, _) in known.items()} for name, known in stated.items()}


def _text(sheet: Sheet, row: Row) -> str:
    """A blank or null text is an empty submission. A row without the key is more likely a mistake."""
    if sheet.columns["text"] not in row.cells:
        raise sheet.error(row, "text", 'it is missing. For an empty submission, give "".')
    return sheet.get(row, "text") or ""


def _note_problem(sheet: Sheet, row: Row, known: dict[str, tuple[str, int]]) -> None:
    for field in ("problem", "title", "reference"):
        if value := (sheet.get(row, field) or "").strip():
            earlier, number = known.setdefault("statement" if field == "problem" else field, (value, row.number))
            if value != earlier:
                raise sheet.error(row, field, f"it differs from row {number}, which has the same problem id.")


class TextSpool:
    """Keeps the texts of a large table on disk, so that memory does not grow with it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        self._read = lru_cache(maxsize=_KEPT_AT_HAND)(self._read_from_disk)
        weakref.finalize(self, self._file.close)

    def put(self, text: str) -> Callable[[], str]:
        """Returns a function that reads the text back."""
        with self._lock:
            start = self._file.seek(0, 2)
            return partial(self._read, start, self._file.write(text.encode()))

    def _read_from_disk(self, start: int, size: int) -> str:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size).decode()
