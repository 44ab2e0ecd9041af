"""Finding the code in a submission."""

import re
import textwrap
from pathlib import Path

from judges.core.study import Submission

_FENCE = re.compile(r"^[ \t]*```[^\n`]*\n(.*?)(?:^[ \t]*```|\Z)", re.S | re.M)


def submitted_code(submission: Submission, mark: str, suffix: str) -> str | None:
    """The code that matches the pattern `mark`: in a file of this language, else in a last fence, else anywhere."""
    written = {path: text for path, text in submission.texts.items() if not path.lower().endswith(".pdf")}
    texts = {path: text for path, text in written.items() if re.search(mark, text)}
    ranked = [text for path, text in texts.items() if path.endswith(suffix)][:1] or list(texts.values())
    for text in ranked:
        if fenced := [block for block in _FENCE.findall(text) if re.search(mark, block)]:
            return textwrap.dedent(fenced[-1])
    return next(iter(ranked), None)


def program(name: str) -> str:
    """One of the programs that checks run in the sandbox."""
    return (Path(__file__).parent / "programs" / name).read_text(encoding="utf-8")
