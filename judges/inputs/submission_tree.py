"""Submissions kept as `<solver>/<problem_id>.md` files or `<solver>/<problem_id>/` folders."""

import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from judges.core.errors import InputError
from judges.core.study import Attachment, Submission
from judges.core.wording import listed
from judges.inputs import files

log = logging.getLogger(__name__)

_SUFFIXES = (".md", ".tex", ".txt", ".lean", ".py")
_MAIN_NAMES = ("submission", "solution", "proof", "answer", "main", "paper", "report")


def read_tree(root: Path) -> list[tuple[str, Submission]]:
    """Every submission under `root`, each after the place that it came from."""
    found: list[tuple[str, Submission]] = []
    passed_over = []
    top = files.entries(root)
    for solver in top:
        if not solver.is_dir() or solver.name in ("problems", "validators"):
            continue
        for entry in files.entries(solver):
            if entry.is_dir():
                found.append((str(entry), _from_folder(solver.name, entry)))
            elif entry.suffix.lower() not in _SUFFIXES:
                passed_over.append(str(entry.relative_to(root)))
            elif _could_be_submission(entry):
                found.append((str(entry), _from_file(solver.name, entry)))
    if not found:
        raise InputError(
            f"{root}: no submissions here. Expected <solver>/<problem_id>.md (or {', '.join(_SUFFIXES[1:])}), "
            "<solver>/<problem_id>/ folders, or a table such as submissions.jsonl."
        )
    if loose := [entry.name for entry in top if _could_be_submission(entry)]:
        log.warning(f"{root}: not read as submissions, because they are in no solver's folder: {listed(loose)}.")
    if passed_over:
        log.warning(f"{root}: not read as submissions, because of their file type: {listed(passed_over)}.")
    return found


def _could_be_submission(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and path.stem.lower() != "readme" and not path.is_dir()


def _from_file(solver: str, path: Path) -> Submission:
    name = f"submission{path.suffix.lower()}"
    return Submission(problem_id=path.stem, solver=solver, text=files.read_text(path), main_file=name)


def _from_folder(solver: str, folder: Path) -> Submission:
    attachments = []
    paths = list(islice(_files_within(folder, folder.resolve()), files.MOST_FILES + 1))
    if len(paths) > files.MOST_FILES or sum(path.stat().st_size for path in paths) > files.LARGEST_WHOLE_FILE:
        raise InputError(
            f"{folder}: a submission may hold {files.MOST_FILES:,} files and "
            f"{files.LARGEST_WHOLE_FILE // files.MEGABYTE} MB. Remove what the judges do not need."
        )
    for path in paths:
        content = files.read_bytes(path)
        name = path.relative_to(folder).as_posix()
        attachments.append(Attachment(path=name, content=content, text=files.as_text(content)))
    texts = [file for file in attachments if file.text and PurePosixPath(file.path).suffix.lower() in _SUFFIXES]
    main = min(texts, key=_prominence, default=None)
    if main:
        files.within(folder / main.path, files.LONGEST_TEXT)
    return Submission(
        problem_id=folder.name,
        solver=solver,
        text=(main.text or "") if main else "",
        main_file=main.path if main else None,
        attachments=tuple(file for file in attachments if file is not main),
    )


def _files_within(folder: Path, boundary: Path) -> Iterator[Path]:
    """A solver wrote this folder, so a link out of it must not send the user's files to a provider."""
    if len(folder.resolve().relative_to(boundary).parts) > files.DEEPEST_FOLDER:
        raise InputError(f"{boundary}: its folders are nested more than {files.DEEPEST_FOLDER} deep.")
    for entry in files.entries(folder):
        if entry.is_symlink() and not (entry.is_file() and entry.resolve().is_relative_to(boundary)):
            log.warning(f"{entry} is left out: it is a link, and not to a file of the same submission.")
        elif entry.is_dir():
            yield from _files_within(entry, boundary)
        elif entry.is_file():
            yield entry


def _prominence(file: Attachment) -> tuple[bool, int, int, int]:
    """Sorts the main text first: prose before code, shallow before deep, then by name, then the longest."""
    path = PurePosixPath(file.path.lower())
    by_name = _MAIN_NAMES.index(path.stem) if path.stem in _MAIN_NAMES else len(_MAIN_NAMES)
    return path.suffix == ".py", len(path.parts), by_name, -len(file.text or "")
