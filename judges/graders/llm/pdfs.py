"""Which PDFs a judge gets as files. Every judge gets their extracted text."""

from judges.core.exchange import TOKENS_A_PAGE, AttachedPdf
from judges.core.keys import digest
from judges.core.panel import Judge
from judges.core.study import MOST_BYTES_SENT, MOST_PAGES_SENT, Problem, Submission
from judges.graders.llm.prompts import CHARACTERS_PER_TOKEN, RequestTemplate

_MOST_OF_CONTEXT = 0.6  # which leaves room for the rubric and for the judge's own work


def pdfs_to_attach(template: RequestTemplate, problem: Problem, submission: Submission) -> tuple[AttachedPdf, ...]:
    """All of them, if the judge reads PDFs and they fit its provider's limits and its context. Else only the scans."""
    if not template.judge.reads_pdf:
        return ()
    pdfs = tuple(
        AttachedPdf(name=name, key=digest(pdf.content), content=pdf.content, pages=pdf.pages, is_shared=is_shared)
        for name, pdf, is_shared in (("problem.pdf", problem.pdf, True), ("submission.pdf", submission.pdf, False))
        if pdf and pdf.can_be_sent
    )
    size = room_taken(pdfs) + len(problem.statement) + len(submission.text)
    fits = (
        sum(pdf.pages for pdf in pdfs) <= MOST_PAGES_SENT
        and sum(len(pdf.content) for pdf in pdfs) <= MOST_BYTES_SENT
        and (template.capacity is None or size <= _MOST_OF_CONTEXT * template.capacity)
    )
    return pdfs if fits else only_scans(pdfs, problem, submission)


def only_scans(pdfs: tuple[AttachedPdf, ...], problem: Problem, submission: Submission) -> tuple[AttachedPdf, ...]:
    """Those that no text can stand for."""
    return tuple(each for each in pdfs if (pdf := problem.pdf if each.is_shared else submission.pdf) and pdf.is_scan)


def room_taken(pdfs: tuple[AttachedPdf, ...]) -> int:
    """In characters of the context."""
    return int(sum(pdf.pages for pdf in pdfs) * TOKENS_A_PAGE * CHARACTERS_PER_TOKEN)


def unreadable_scan(judge: Judge, problem: Problem, submission: Submission) -> str | None:
    """Why the judge cannot review this submission, if it or its problem is a scan that the judge would not get."""
    for what, pdf in (("problem", problem.pdf), ("submission", submission.pdf)):
        if pdf and pdf.is_scan and not pdf.can_be_sent:
            limit = f"over {MOST_PAGES_SENT} pages or {MOST_BYTES_SENT // 1_000_000} MB"
            return f"the {what} is a scan without text, and it is encrypted or {limit}, so that no model takes it"
        if pdf and pdf.is_scan and not judge.reads_pdf:
            return f"the {what} is a scan without text, and the judge does not read PDFs"
    return None
