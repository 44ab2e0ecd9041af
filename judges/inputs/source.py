"""What `SOURCE` stands for: the submissions, their problems, and the settings kept beside them."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from judges.core.errors import InputError
from judges.core.study import Identity, Problem, Submission
from judges.core.wording import count, did_you_mean, listed
from judges.inputs import files, problems, submission_table
from judges.inputs.columns import check_chosen, has_column
from judges.inputs.submission_tree import read_tree
from judges.inputs.tables import is_table

log = logging.getLogger(__name__)

_Value = TypeVar("_Value")
_IN_EITHER_TABLE = {"title", "reference"}


@dataclass(frozen=True)
class Source:
    problems: dict[str, Problem]
    submissions: list[Submission]


def read_source(
    source: Path,
    problems_path: Path | None,
    chosen: Mapping[str, str],
    stored: Mapping[str, Problem],
    unmerged_fields: Mapping[str, set[str]],
) -> Source:
    """Read and cross-check the input.

    `chosen` is what `--column` gives. `stored` problems serve where the input brings none. `unmerged_fields` names, by
    problem, the fields that the submissions may not add to it.
    """
    check_chosen(chosen, submission_table.FIELDS, problems.FIELDS)
    path = (_named(source, "submissions") if files.require(source).is_dir() else None) or source
    if source.is_dir():
        problems_path = problems_path or _named(source, "problems")
    own = _columns_of_submissions(chosen, problems_path)
    located, inline = (read_tree(path), {}) if path.is_dir() else submission_table.read_submission_table(path, own)
    given = {name: Problem(id=name, **fields) for name, fields in inline.items() if "statement" in fields}
    if not (given or problems_path):
        problems_path = _named(_spelt_out(path).parent, "problems")
        own = _columns_of_submissions(chosen, problems_path)
        inline = {name: _without(fields, chosen.keys() - own.keys()) for name, fields in inline.items()}
    if problems_path:
        of_problems = _without(chosen, own.keys() & _IN_EITHER_TABLE)
        given |= _merged(
            problems.read_problems(problems_path, of_problems), inline, unmerged_fields, str(problems_path)
        )
    known = given if problems_path else _merged(_without(stored, given), inline, unmerged_fields, "The study") | given
    _check_problems(located, known, problems_path, is_tree=path.is_dir())
    _check_submissions(located)
    submissions = [submission for _, submission in located]
    needed = {submission.problem_id: known[submission.problem_id] for submission in submissions}
    return Source({**given, **needed}, submissions)


def study_folders(source: Path) -> list[Path]:
    """Where to look for the panel and the rubric, nearest first. A tree named `submissions*` is part of a study."""
    source = _spelt_out(source)
    if not source.is_dir():
        return [source.parent]
    is_part = source.name.lower().startswith("submissions") and not _named(source, "submissions")
    return [source, source.parent] if is_part else [source]


def _spelt_out(path: Path) -> Path:
    """`.` and `..` tell neither their name nor their parent."""
    return path.resolve() if path.name in ("", "..") else path


def settings_file(name: str, *folders: Path) -> Path | None:
    """The first `<name>.yaml` in these folders."""
    paths = (folder / f"{name}{suffix}" for folder in folders for suffix in (".yaml", ".yml"))
    return next((path for path in paths if path.is_file()), None)


def _named(folder: Path, prefix: str) -> Path | None:
    found = [
        entry
        for entry in files.entries(folder)
        if entry.name.lower().startswith(prefix) and (entry.is_dir() or is_table(entry))
    ]
    if len(found) > 1:
        how = "with --problems" if prefix == "problems" else "in place of the folder"
        raise InputError(f"{folder} holds {listed(entry.name for entry in found)}. Name the one to use, {how}.")
    return found[0] if found else None


def _columns_of_submissions(chosen: Mapping[str, str], problems_path: Path | None) -> dict[str, str]:
    """A column that is named for `title` or `reference` is the problems table's, if that has it."""
    either = chosen.keys() & _IN_EITHER_TABLE
    if not (either and problems_path and is_table(problems_path)):
        return dict(chosen)
    return _without(chosen, [field for field in either if has_column(problems_path, chosen[field])])


def _without(mapping: Mapping[str, _Value], names: Collection[str]) -> dict[str, _Value]:
    return {name: value for name, value in mapping.items() if name not in names}


def _merged(
    known: Mapping[str, Problem],
    inline: Mapping[str, dict[str, str]],
    unmerged_fields: Mapping[str, set[str]],
    origin: str,
) -> dict[str, Problem]:
    """The problems from `origin`, with the titles and references that only the submissions' rows give."""
    merged = dict(known)
    differing: dict[str, list[str]] = defaultdict(list)
    left_out: dict[str, list[str]] = defaultdict(list)
    for name in [name for name in inline if name in known]:
        for field, value in inline[name].items():
            if (present := getattr(known[name], field)) is not None:
                differing[field] += [name] if present.strip() != value else []
            elif field in unmerged_fields.get(name, ()):
                left_out[field].append(name)
            else:
                merged[name] = merged[name].model_copy(update={field: value})
    for field in filter(differing.get, differing):
        log.warning(f"{origin} gives another {field} than the submissions do, and wins: {listed(differing[field])}.")
    for field, names in left_out.items():
        log.warning(
            f"The study has graded {listed(names)} without the {field} that the submissions give, so that is still "
            "left out. --update-rubric adds it, and regrades."
        )
    return merged


def _check_problems(
    located: list[tuple[str, Submission]], known: Mapping[str, Problem], problems_path: Path | None, *, is_tree: bool
) -> None:
    unknown = [(place, each.problem_id) for place, each in located if each.problem_id not in known]
    if not unknown:
        return
    place, name = unknown[0]
    fault = f"is not in {problems_path}" if problems_path else "has no statement"
    sentences = [f'{place}: problem "{name}" {fault}.{did_you_mean(name, known)}']
    if others := [f'"{other}"' for other in dict.fromkeys(each for _, each in unknown) if other != name]:
        sentences.append(f"The same goes for {listed(others, 20)}.")
    if not problems_path:
        sentences.append("Give --problems." if is_tree else 'Give --problems, or a "problem" column.')
    if is_tree and known:
        sentences.append("Move whatever is no submission out of the solvers' folders.")
    raise InputError(" ".join(sentences))


def _check_submissions(located: list[tuple[str, Submission]]) -> None:
    seen: dict[Identity, str] = {}
    for place, submission in located:
        name = submission.problem_id
        if submission.identity in seen:
            raise InputError(
                f'{place}: a second submission by "{submission.solver}" to "{name}" (the first is at '
                f'{seen[submission.identity]}). Keep one, or number them in an "attempt" column.'
            )
        seen[submission.identity] = place
    empty = [f"{submission.solver}/{submission.problem_id}" for _, submission in located if submission.is_empty]
    if empty:
        log.warning(f"{count(len(empty), 'empty submission')} will get the lowest grade, at no cost: {listed(empty)}.")
