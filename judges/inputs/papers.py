"""A submission or a statement that lies in a file or a folder: its main text, and the files beside that."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePosixPath

from judges.core.errors import InputError
from judges.core.study import Attachment, Origin, Pdf
from judges.core.wording import listed
from judges.inputs import files, latex
from judges.inputs.pdf import PdfReader

log = logging.getLogger(__name__)

_FIGURE_FOLDERS = {"fig", "figs", "figure", "figures", "image", "images", "img", "plot", "plots", "graphics"}
_GRAPHIC = re.compile(r"\\includegraphics\*?\s*(?:\[[^\]]{0,500}\])?\s*\{([^{}]+)\}|!\[[^\]]{0,500}\]\(([^()]+)\)")
_LONG_WORD = re.compile(r"[a-z]{5,}")
_SAME_WORDS = 0.7  # of a PDF's words, which the text that it was made from has too


@dataclass(frozen=True)
class Paper:
    """What was read from a file or a folder. Its fields are those of `Submission` with the same names."""

    text: str
    main_file: str
    pdf: Pdf | None = None
    origins: tuple[Origin, ...] = ()
    attachments: tuple[Attachment, ...] = ()


class Folder:
    """The files of one folder, read once. No PDF's text is extracted until it is asked for."""

    def __init__(self, path: Path, pdfs: PdfReader) -> None:
        self.path, self._pdfs = path, pdfs
        found = list(islice(_files_within(path, path.resolve()), files.MOST_FILES + 1))
        if len(found) > files.MOST_FILES or sum(each.stat().st_size for each in found) > files.LARGEST_WHOLE_FILE:
            raise InputError(
                f"{path}: a folder may hold {files.MOST_FILES:,} files and "
                f"{files.LARGEST_WHOLE_FILE // files.MEGABYTE} MB. Remove what the judges do not need."
            )
        self._paths = {files.name_of(each, path): each for each in found}
        contents = {name: files.read_bytes(each) for name, each in self._paths.items()}
        self.files = {
            name: Attachment(path=name, content=content, text=files.as_text(content))
            for name, content in contents.items()
        }

    def text(self, name: str) -> str | None:
        return self.files[name].text if name in self.files and not is_pdf(name) else None

    def pdf(self, name: str) -> Pdf:
        return self._pdfs.read(self._paths[name])

    def documents(self) -> list[str]:
        """The PDFs that are not figures."""
        texts = (self.text(name) or "" for name in self.files if name.lower().endswith((".tex", ".md")))
        shown = {PurePosixPath(a or b).stem for text in texts for a, b in _GRAPHIC.findall(text)}
        return [
            name
            for name in filter(is_pdf, self.files)
            if PurePosixPath(name).stem not in shown and not _FIGURE_FOLDERS.intersection(name.lower().split("/")[:-1])
        ]

    def paper(self, main: str) -> Paper:
        """With `main` as the main text. Raises `InputError` if that cannot be read."""
        if is_pdf(main):
            paper = _from_pdf(self.pdf(main), main)
        else:
            files.within(self._paths[main], files.LONGEST_TEXT)
            paper = _from_text(main, self.text, self._paths[main])
        included, documents = {origin.path for origin in paper.origins}, self.documents()
        others = [
            self._beside(file, paper, is_document=name in documents)
            if is_pdf(name)
            else file.model_copy(update={"is_included": name in included})
            for name, file in self.files.items()
            if name != main
        ]
        return replace(paper, attachments=tuple(others))

    def _beside(self, file: Attachment, paper: Paper, *, is_document: bool) -> Attachment:
        """A PDF that is not the main text gets its own text, unless it is a figure or was made from the main text."""
        binary = file.model_copy(update={"text": None})
        compiled = binary.model_copy(update={"is_included": True})
        if not is_document:
            return binary
        if PurePosixPath(file.path).stem == PurePosixPath(paper.main_file).stem and latex.is_document(paper.text):
            return compiled
        try:
            pdf = self.pdf(file.path)
        except InputError as error:
            log.warning(f"{error} Judges get it only as a binary file.")
            return binary
        if pdf.is_scan:
            log.warning(f"{self._paths[file.path]} is a scan, and not the main text, so no judge will read it.")
            return binary.model_copy(update={"pdf": pdf})
        is_compiled = is_made_from(pdf, paper.text)
        return file.model_copy(
            update={"text": None if is_compiled else pdf.text, "pdf": pdf, "is_included": is_compiled}
        )


def is_pdf(name: str | Path) -> bool:
    return str(name).lower().endswith(".pdf")


def is_made_from(pdf: Pdf, text: str) -> bool:
    """Whether the PDF seems to be this text compiled, since the text has most of its words."""
    words = set(_LONG_WORD.findall(pdf.text.lower()))
    return len(words.intersection(_LONG_WORD.findall(text.lower()))) > _SAME_WORDS * len(words)


def read_file(path: Path, name: str, pdfs: PdfReader) -> Paper:
    """A paper that is one file, to be called `name`. LaTeX may include files from the same folder."""
    if is_pdf(path):
        return _from_pdf(pdfs.read(path), name)
    texts = {name: files.read_text(path)}

    def read(other: str) -> str | None:
        beside = path.parent / other
        with suppress(OSError, ValueError):  # A name that no file can have.
            if other not in texts and beside.is_file() and _is_within(beside, path.parent):
                texts[other] = files.read_text(beside)
        return texts.get(other)

    paper = _from_text(name, read, path)
    return replace(paper, attachments=tuple(_included(paper, texts)))


def _included(paper: Paper, texts: Mapping[str, str]) -> Iterator[Attachment]:
    for path in sorted({origin.path for origin in paper.origins} - {paper.main_file}):
        yield Attachment(path=path, content=texts[path].encode(), text=texts[path], is_included=True)


def _from_pdf(pdf: Pdf, name: str) -> Paper:
    return Paper(pdf.text, name, pdf)


def _from_text(name: str, read: Callable[[str], str | None], path: Path) -> Paper:
    if not name.lower().endswith(".tex"):
        return Paper(read(name) or "", name)
    joined = latex.join(name, read, path)
    if joined.is_only_a_frame:
        raise InputError(f"{path}: its text is in files that are not in its folder: {listed(joined.missing)}.")
    if joined.missing:
        log.warning(
            f"{path} includes files that are not in its folder, so no judge sees them: {listed(joined.missing)}."
        )
    return Paper(joined.text, name, origins=tuple(joined.origins) if joined.included else ())


def _is_within(path: Path, folder: Path) -> bool:
    """A solver wrote the text, so neither a link nor a hidden file may send the user's secrets to a provider."""
    is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    return not is_hidden and path.resolve().is_relative_to(folder.resolve())


def _files_within(folder: Path, boundary: Path) -> Iterator[Path]:
    """A solver wrote this folder, so a link out of it must not send the user's files to a provider."""
    if len(folder.resolve().relative_to(boundary).parts) > files.DEEPEST_FOLDER:
        raise InputError(f"{boundary}: its folders are nested more than {files.DEEPEST_FOLDER} deep.")
    for entry in files.entries(folder):
        if entry.is_symlink() and not (entry.is_file() and entry.resolve().is_relative_to(boundary)):
            log.warning(f"{entry} is left out: it is a link, and not to a file of the same folder.")
        elif entry.is_dir():
            yield from _files_within(entry, boundary)
        elif entry.is_file():
            yield entry
