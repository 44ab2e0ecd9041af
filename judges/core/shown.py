"""A submission as a rubric shows it to a judge, a check or an expert, and the way back to the original."""

import logging
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property

from judges.core.masking import Edit, edited, mask_for, unedited
from judges.core.record import Json
from judges.core.rubric import Rubric
from judges.core.study import Attachment, Submission, describe
from judges.core.wording import count, listed

log = logging.getLogger(__name__)


class Shown:
    """A submission with its solver's name masked and its thinking put in front, each if asked for."""

    def __init__(self, original: Submission, *, masked: bool, with_thinking: bool = False) -> None:
        self._original = original
        self._mask = mask_for(original.probe.solver if original.probe else original.solver) if masked else None
        self._thinking = original.thinking if with_thinking else ""
        texts = {original.main_name: original.text} | {file.path: file.text for file in original.attachments}
        self.paths = self._mask.paths(texts) if self._mask else {path: path for path in texts}
        """By its own path, the name under which each file is shown."""
        self._edits = {path: self._mask.edits(text) if self._mask and text else [] for path, text in texts.items()}
        if self._thinking:
            thought = edited(self._thinking, self._mask.edits(self._thinking)) if self._mask else self._thinking
            self._edits[original.main_name].insert(0, Edit(0, 0, f"<think>\n{thought}\n</think>\n\n"))

    @classmethod
    def to_judges(cls, submission: Submission, rubric: Rubric) -> "Shown":
        return cls(submission, masked=rubric.mask_solver, with_thinking=rubric.thinking == "shown")

    @classmethod
    def to_checks(cls, submission: Submission, rubric: Rubric) -> "Shown":
        """A program has no bias, and must run the code as it was written."""
        return cls(submission, masked=False, with_thinking=rubric.thinking == "shown")

    @cached_property
    def submission(self) -> Submission:
        original = self._original
        # A PDF that was made from the main text adds nothing but its title page.
        files = [file for file in original.attachments if not (self._mask and file.is_included and file.text is None)]
        is_same = not any(self._edits.values()) and all(path == shown for path, shown in self.paths.items())
        if is_same and len(files) == len(original.attachments):
            return original
        return original.changed(
            text=edited(original.text, self._edits[original.main_name]),
            main_file=original.main_file and self.paths[original.main_file],
            attachments=tuple(map(self._file, files)),
        )

    def unmasked(self, *, with_pdf: bool) -> list[str]:
        """Where the solver's name may still show. `with_pdf` is whether the reader gets the PDF itself."""
        return list(self._unmasked(with_pdf)) if self._mask else []

    def place(self, found: Json) -> Json:
        """Where a quote is in the user's own files, given where `quotes.locate` found it in those shown.

        In a main text that LaTeX joined from several files, `in_main_text` also has its start and stop in that.
        """
        if not found["quote_found"]:
            return found
        original = self._original
        path = next(path for path, shown in self.paths.items() if shown == found["file"])
        start, stop = (
            unedited(found["start"], self._edits[path]),
            unedited(found["stop"], self._edits[path], is_end=True),
        )
        if self._thinking and path == original.main_name and not stop:
            return found | {"file": "(thinking)", "in_main_text": [0, 0]}
        text = original.texts[path]
        if path != original.main_name or not original.origins:
            return found | {"file": path, "line": text.count("\n", 0, start) + 1, "start": start, "stop": stop}
        at = bisect_right(original.origins, start, key=lambda origin: origin.start)
        origin, end = original.origins[at - 1], next((each.start for each in original.origins[at:]), len(text))
        return found | {
            "file": origin.path,
            "line": origin.line + text.count("\n", origin.start, start),
            "start": origin.offset + start - origin.start,
            "stop": origin.offset + min(stop, end) - origin.start,
            "in_main_text": [start, stop],
        }

    def _file(self, file: Attachment) -> Attachment:
        changes: Json = {"path": self.paths[file.path]}
        if file.text is not None and (edits := self._edits[file.path]):
            text = edited(file.text, edits)
            changes |= {"text": text} if file.pdf else {"text": text, "content": text.encode()}
        return file.model_copy(update=changes)

    def _unmasked(self, with_pdf: bool) -> Iterator[str]:
        assert self._mask is not None
        shown = self.submission
        if with_pdf and shown.pdf and any(edit.stop for edit in self._edits[self._original.main_name]):
            yield f"in the pages of {shown.main_name}"
        for path, text in shown.texts.items():
            if word := self._mask.shows_in(text):
                yield f'"{word}" in {path}'
        paths = [shown.main_file or "", *(file.path for file in shown.attachments)]
        yield from (
            f"in the name of {path}" for path in paths if path != "submission.md" and self._mask.shows_in_path(path)
        )


def warn_of_unmasked(submissions: Iterable[Submission], *, with_pdf: bool) -> None:
    places = {each.identity: Shown(each, masked=True).unmasked(with_pdf=with_pdf) for each in submissions}
    if showing := [f"{describe(identity)} ({listed(found, 2)})" for identity, found in places.items() if found]:
        log.warning(
            f"The solver's name could not be masked safely in {count(len(showing), 'submission')}: "
            f"{listed(showing, 20)}."
        )
