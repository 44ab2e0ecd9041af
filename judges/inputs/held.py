"""What a study already holds, as far as reading its input depends on that.

The first release took every text as it lay: a provider's JSON, a solver's thinking, LaTeX without the files that it
includes. Reading those better must not regrade a study. So a reader offers both readings, and the study's history
chooses.
"""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from judges.core.errors import InputError
from judges.core.keys import submission_key
from judges.core.record import Json
from judges.core.study import Identity, Problem, Submission, describe
from judges.core.wording import count, listed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Held:
    """What the study already holds. By default it is nothing, as for a new study."""

    problems: Mapping[str, Problem] = field(default_factory=dict)
    unmerged_fields: Mapping[str, set[str]] = field(default_factory=dict)
    """By problem, the fields that an earlier release ignored in the input, and that must stay ignored."""
    submission_keys: Mapping[Identity, list[str]] = field(default_factory=dict)
    """The keys that each submission has had, newest first."""
    first_epochs: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """By problem and solver, the tag `epoch` of attempt 1. The first release did not take epochs for attempts."""
    retired: Collection[str] = ()
    """The retired submissions, as `describe` names them."""
    pdf_texts: Mapping[str, Json] = field(default_factory=dict)
    """By the digest of each PDF, what was extracted from it. See `PdfReader`."""
    _kept: list[Identity] = field(default_factory=list, init=False)

    def reading(self, literal: Submission, read: Callable[[], list[Submission]]) -> list[Submission]:
        """What `read` gives, unless the study has `literal` and has not moved on from it.

        `literal` is the submission as the first release read it.
        """
        history = self.submission_keys.get(literal.identity)
        if not history or (key := submission_key(literal)) not in history:
            return read()
        try:
            found = read()
        except InputError:
            found = []
        later = history[: history.index(key) + 1]
        if any(each.identity == literal.identity and submission_key(each) in later for each in found):
            return found
        self._kept.append(literal.identity)
        return [literal]

    def warn_of_kept(self) -> None:
        if self._kept:
            log.warning(
                f"The study keeps {count(len(self._kept), 'submission')} as an earlier release read them, without "
                "following includes, reading PDFs or taking out JSON and thinking: "
                f"{listed(map(describe, self._kept))}. "
                "--update-rubric reads them anew, and regrades."
            )
