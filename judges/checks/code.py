"""Finding the code in a submission."""

import re
import textwrap
from pathlib import Path

from judges.domain.study import Submission

_FENCE = re.compile(r"^[ \t]*```[^\n`]*\n(.*?)(?:^[ \t]*```|\Z)", re.S | re.M)


def submitted_code(submission: Submission, mark: str) -> str | None:
    """The last code fence that matches the pattern `mark`, or else the first whole file that does."""
    for text in submission.texts.values():
        fenced = [block for block in _FENCE.findall(text) if re.search(mark, block)]
        if fenced or re.search(mark, text):
            return textwrap.dedent(fenced[-1]) if fenced else text
    return None


def program(name: str) -> str:
    """One of the programs that checks run in the sandbox."""
    return (Path(__file__).parent / "programs" / name).read_text(encoding="utf-8")
