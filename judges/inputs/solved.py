"""Reading the JSON files that `judges solve` writes beside its submissions."""

import codecs
import json
import logging
import shlex
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from pydantic import ValidationError

from judges.core.errors import InputError
from judges.core.keys import statement_key
from judges.core.solving import WRITTEN_BY_SOLVE, AttemptNote
from judges.core.study import Problem, describe
from judges.core.wording import count, listed
from judges.inputs import files
from judges.inputs.held import Held

log = logging.getLogger(__name__)

#: The main text of each submission.
MAIN_FILE = "submission.md"
#: The folder, beside `submissions`, for those that were made with other settings.
SUPERSEDED = "superseded"
#: How such a file starts, once its whitespace is removed.
_MARK = json.dumps(WRITTEN_BY_SOLVE, separators=(",", ":")).rstrip("}").replace(" ", "").encode()


def is_written_by_solve(path: Path) -> bool:
    """Whether it is a JSON file whose first key is the mark of `judges solve`."""
    try:
        with path.open("rb") as file:
            start = file.read(100).removeprefix(codecs.BOM_UTF8)
    except OSError:
        return False
    return path.suffix == ".json" and b"".join(start.split()).startswith(_MARK)


def attempt_notes(root: Path) -> Iterator[tuple[Path, AttemptNote]]:
    """Each attempt's folder, which may be missing, and its note. `root` holds solvers' folders, or is one."""
    for path in sorted([*root.glob("*/*/attempt-*.json"), *root.glob("*/attempt-*.json")]):
        if is_written_by_solve(path) and not any(part.startswith(".") for part in path.relative_to(root).parts):
            try:
                yield path.with_suffix(""), AttemptNote.model_validate_json(files.read_text(path))
            except ValidationError:
                raise _damaged(path) from None


def warn_of_stale(root: Path, notes: Collection[AttemptNote], problems: Mapping[str, Problem], held: Held) -> None:
    """Warn of submissions to another statement, and of superseded ones that the study still counts."""
    posed = [note for note in notes if note.problem_id in problems]
    if stale := [note.identity for note in posed if note.statement_key != statement_key(problems[note.problem_id])]:
        log.warning(
            f"The statement has changed since the solver wrote {listed(map(describe, stale))}. `judges solve` would "
            "have it try again."
        )
    gone = {note.identity for _, note in attempt_notes(root.absolute().parent / SUPERSEDED)}
    held_still = gone.intersection(held.submission_keys) - {note.identity for note in notes}
    if counted := [each for each in sorted(held_still) if describe(each) not in held.retired]:
        log.warning(
            f"The study still counts {count(len(counted), 'submission')} that `solve` has superseded and not replaced, "
            "so a solver's row mixes its old and new settings. Make those attempts again, or run: judges retire "
            + " ".join(f"--submission {shlex.quote(describe(each))}" for each in counted[:20])
        )


def solved_problems(path: Path) -> dict[str, Problem]:
    """From the copy that `solve` keeps with the submissions. It is whole: with references, validators and PDFs."""
    try:
        records = json.loads(files.read_text(path, files.LARGEST_WHOLE_FILE))["problems"]
        problems = [Problem.model_validate_json(json.dumps(each)) for each in records]
    except (ValueError, KeyError, TypeError):
        raise _damaged(path) from None
    return {problem.id: problem for problem in problems}


def _damaged(path: Path) -> InputError:
    what = "it and its folder" if path.with_suffix("").is_dir() else "it"
    return InputError(f"{path}: this is no longer as `judges solve` wrote it. Remove {what}, and run `solve` again.")
