"""Drawing submissions for experts, and writing their packet."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from judges.analysis.selection import Selection
from judges.core.atomic import replacing, write_text
from judges.core.errors import InputError
from judges.core.keys import digest_of
from judges.core.rubric import Rubric
from judges.core.shown import Shown, warn_of_unmasked
from judges.core.wording import count
from judges.report.html.page import page
from judges.store import entries, grades, snapshot
from judges.store.export import write_csv
from judges.store.submissions import StoredSubmission, stored_submissions
from judges.store.writer import Writer
from judges.trust.audit import disputed_sample, random_sample

log = logging.getLogger(__name__)

_SHEET, _PAGE = "sheet.csv", "audit.html"


@dataclass(frozen=True)
class AuditPacket:
    """What `Results.audit` wrote: a sheet to fill in, and a page on which experts can read and grade."""

    sheet: Path
    page: Path
    items: list[str]
    """The names of the items that await a grade, from this draw and from earlier ones."""
    drawn: int
    """How many submissions this call added."""


def audit(database: Path, rubric: Rubric, folder: Path, size: int | None, seed: int, disputed: bool) -> AuditPacket:
    if (size is None and not disputed) or (size or 0) < 0:
        raise InputError("Give --size: how many more submissions to draw, over all solvers.")
    if (folder / _SHEET).exists():
        raise InputError(f"{folder / _SHEET} exists, and may hold an expert's work. Choose another folder.")
    with Writer(database) as writer:
        with snapshot.read(database) as study:
            found = grades.load(study, rubric)
            is_graded = np.isin(np.arange(len(found.submissions.solver)), found.expert_reviews.submission)
            if disputed:
                drawn, earlier = (
                    [each for each in disputed_sample(Selection.of(found)) if not is_graded[each]][:size],
                    [],
                )
            else:
                drawn = random_sample(found, size or 0, seed)
                earlier = np.flatnonzero(found.submissions.is_drawn & ~is_graded).tolist()
            stored = stored_submissions(study, [found.identity(each) for each in (*drawn, *earlier)])
        if not stored:
            raise InputError("There is nothing left to put before the experts.")
        items = {each: stored[found.identity(each)] for each in (*drawn, *earlier)}
        waiting = dict(sorted((_item_name(item), item) for each, item in items.items() if not is_graded[each]))
        _write_packet(folder, rubric, _masked(waiting))
        frame = [] if disputed else np.flatnonzero(found.submissions.cohort == 0).tolist()
        issued = [vars(item) | {"item": _item_name(item)} for item in items.values()]
        writer.append([entries.audit(seed, list(map(found.identify, frame)), issued, is_random=not disputed)])
    solver = found.submissions.solver
    unreached = len(found.solvers) - len({*solver[drawn], *solver[found.submissions.is_drawn]})
    if unreached and not disputed:
        log.warning(f"The sample is too small to reach {count(unreached, 'solver')}, whose rates cannot be corrected.")
    if textless := sum(item.text is None for item in waiting.values()):
        log.warning(
            f"The study has no text for {count(textless, 'item')}, so the page cannot show them. "
            "Send those texts with it; the view audit_items says which submission each item is."
        )
    return AuditPacket(folder / _SHEET, folder / _PAGE, list(waiting), len(drawn))


def _item_name(stored: StoredSubmission) -> str:
    """It tells nothing of the solver, shuffles the packet, and is no number to a spreadsheet."""
    return f"item-{digest_of(*stored.identity, stored.statement_key, stored.submission_key)[:10]}"


def _masked(items: dict[str, StoredSubmission]) -> dict[str, StoredSubmission]:
    """Without their solvers' names, whatever the rubric says for judges. Warns of those that may still show."""
    whole = {name: item.as_submission(with_all_files=True) for name, item in items.items() if item.text is not None}
    warn_of_unmasked(whole.values(), with_pdf=False)
    shown = {name: Shown(submission, masked=True).submission for name, submission in whole.items()}
    return items | {
        name: replace(items[name], text=each.text, files={file.path: file.text for file in each.attachments})
        for name, each in shown.items()
    }


def _write_packet(folder: Path, rubric: Rubric, items: dict[str, StoredSubmission]) -> None:
    try:
        with replacing(folder / _SHEET) as sheet:
            rows = [{"item": name, "judge": "", "grade": "", "note": ""} for name in items]
            write_csv(sheet, ["item", "judge", "grade", "note"], rows)
            write_text(folder / _PAGE, page("audit", rubric=rubric, items=items))
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror}). Nothing was drawn.") from None
