"""Which file of a submission's folder is its main text. docs/reference/papers.md states the rules."""

import logging
from contextlib import suppress
from pathlib import PurePosixPath

from judges.core.errors import InputError
from judges.core.study import Attachment
from judges.core.wording import listed
from judges.inputs import latex
from judges.inputs.papers import Folder, is_made_from

log = logging.getLogger(__name__)

TEXT_SUFFIXES = (".md", ".tex", ".txt", ".lean", ".py")
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".7z")
#: Files that may hold a paper, and that we cannot read.
UNREADABLE = (".docx", ".doc", ".odt", ".rtf", ".pages", ".ps", ".dvi", ".djvu", *_ARCHIVES)
HOW_TO_CONVERT = "Save a document as PDF, and unpack an archive."
#: The names, without a suffix, that mark a file as the main text. The first is the best.
MAIN_NAMES = ("submission", "solution", "proof", "answer", "main", "paper", "report")

_SIDE_NAMES = ("readme", "notes", "todo", "license", "changelog", "agents", "claude")
_CITED_FOLDERS = {"ref", "refs", "reference", "references", "literature", "cited", "papers", "sources", "background"}


def most_prominent(folder: Folder) -> Attachment | None:
    """Among the plain text files alone. This is all that the first release considered."""
    texts = [file for file in folder.files.values() if file.text and _path(file.path).suffix in TEXT_SUFFIXES]
    return min(texts, key=_prominence, default=None)


def main_text(folder: Folder) -> str | None:
    """The path of the main text; None if the folder is empty. Raises `InputError` if it cannot be told or read."""
    for name, file in folder.files.items():
        if file.text is None and _path(name).suffix in (".md", ".tex") and "/" not in name:
            raise InputError(f"{folder.path / name}: this could be the main text, but it is binary. Save it as UTF-8.")
    best = _best_text(folder)
    if best and (_is_named(best.path) or latex.is_document(best.text or "")):
        return best.path
    if pdf := _best_pdf(folder, best):
        return pdf
    unreadable = [name for name in folder.files if name.lower().endswith(UNREADABLE) and "/" not in name]
    if best and not (_is_aside(best.path) and any(map(_is_document, unreadable))):
        return best.path
    texts = [file for name, file in folder.files.items() if (folder.text(name) or "").strip()]
    if texts and not unreadable:
        return min(texts, key=_prominence).path
    if unread := unreadable or [name for name, file in folder.files.items() if file.content.strip()]:
        raise InputError(f"{folder.path}: there is no text that can be read, only {listed(unread)}. {HOW_TO_CONVERT}")
    return None


def _best_text(folder: Folder) -> Attachment | None:
    """The most prominent file, unless that is an aside or a part, and there is a whole paper."""
    best = most_prominent(folder)
    own = [file for name, file in folder.files.items() if folder.text(name) and not _is_cited(name)]
    papers = [file for file in own if _path(file.path).suffix == ".tex" and latex.is_document(file.text or "")]
    if best is None or best in papers:
        return best
    if _is_aside(best.path):
        papers += [file for file in own if _is_named(file.path)]
    elif _path(best.path).suffix == ".tex":
        parts = {file.path: latex.join(file.path, folder.text, folder.path / file.path).included for file in papers}
        papers = [file for file in papers if best.path in parts[file.path] or not _is_named(best.path)]
    elif _is_named(best.path):
        return best
    return min(papers, key=_prominence, default=best)


def _best_pdf(folder: Folder, text: Attachment | None) -> str | None:
    """The PDF that is the submission, if it is not `text`."""
    pdfs = [name for name in folder.documents() if not _is_cited(name)]
    if not pdfs:
        return None
    first, *rest = sorted(pdfs, key=lambda name: (_rank(name), name.count("/")))
    ties = [name for name in rest if (_rank(name), name.count("/")) == (_rank(first), first.count("/"))]
    if text and _rank(first) == len(MAIN_NAMES) and "/" in first:
        return None
    if text and not _is_aside(text.path):
        with suppress(InputError):
            pdf = folder.pdf(first)
            is_fuller = pdf.is_scan or (len(pdf.text) > len(text.text or "") and not is_made_from(pdf, text.text or ""))
            if is_fuller and not ties:
                log.warning(f"{folder.path}: the main text is taken to be {first}, and not {text.path}.")
                return first
        return None
    if ties:
        raise InputError(
            f"{folder.path}: any of {listed([first, *ties])} could be the submission. Name it submission.pdf."
        )
    return first


def _prominence(file: Attachment) -> tuple[bool, int, int, int]:
    """Sorts the main text first: prose before code, shallow before deep, then by name, then the longest."""
    path = _path(file.path)
    return path.suffix == ".py", len(path.parts), _rank(file.path), -len(file.text or "")


def _rank(name: str) -> int:
    stem = _path(name).stem
    return MAIN_NAMES.index(stem) if stem in MAIN_NAMES else len(MAIN_NAMES)


def _is_named(name: str) -> bool:
    return _path(name).stem in MAIN_NAMES and _path(name).suffix in (".md", ".tex", ".txt", ".lean")


def _is_aside(name: str) -> bool:
    """Whether it is the kind of file that accompanies a paper."""
    return _path(name).stem in _SIDE_NAMES or (_path(name).suffix in (".py", ".txt") and not _is_named(name))


def _is_document(name: str) -> bool:
    """Unlike an archive of data."""
    return _path(name).stem in MAIN_NAMES or _path(name).suffix not in _ARCHIVES


def _is_cited(name: str) -> bool:
    return bool(_CITED_FOLDERS.intersection(_path(name).parts[:-1]))


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(name.lower())
