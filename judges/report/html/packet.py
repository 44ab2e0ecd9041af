"""The page on which experts read and grade an audit's items, with the solvers' names masked."""

from collections.abc import Mapping
from dataclasses import replace

from judges.core.keys import digest_of
from judges.core.rubric import Rubric
from judges.core.shown import Shown
from judges.inputs.sheets import Stamp
from judges.report.html.page import JINJA, packed, page
from judges.report.html.reading import Material, reading_of, statement_of
from judges.report.typeset.texts import Text
from judges.report.typeset.typesetter import Typesetter
from judges.store.submissions import Binaries, StoredSubmission


def packet_page(items: Mapping[str, StoredSubmission], rubric: Rubric, stamp: Stamp, binaries: Binaries) -> str:
    def written(stored: StoredSubmission) -> str:
        of_problem, reference = binaries.of_problems[stored.problem_id], None
        if stored.reference and rubric.reference != "hidden":
            reference = typesetter.text(Text(stored.reference), of_problem, stored.problem_id)
        html = JINJA.get_template("item.html").render(
            stored=stored,
            statement=statement_of(stored, of_problem, typesetter),
            reference=reference,
            reading=reading_of(_masked(stored, binaries.of_submissions[stored.identity]), typesetter),
        )
        return packed(html)

    with Typesetter() as typesetter:
        contents = dict(zip(items, typesetter.each(written, items.values()), strict=True))
    settings = {
        "id": digest_of(*stamp, *items)[:16],  # The browser keeps work under it.
        "stamp": stamp._asdict(),
        "grades": rubric.grades,
        "items": list(items),
    }
    return page("audit", rubric=rubric, contents=contents, settings=settings)


def _masked(stored: StoredSubmission, binaries: Mapping[str, bytes]) -> Material:
    """Whatever the rubric says for judges. The PDF that was made from a LaTeX text is left out, as it is for them."""
    if stored.text is None:
        return Material(stored, {})
    shown = Shown(stored.as_submission(with_all_files=True), masked=True)
    masked = shown.submission
    files = {file.path: file.text for file in masked.attachments}
    return Material(
        replace(stored, text=masked.text, main_file=masked.main_file, files=files),
        {shown.paths[path]: content for path, content in binaries.items() if path in shown.paths},
        is_masked=True,
    )
