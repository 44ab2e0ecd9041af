"""LaTeX in several files, joined into one text that remembers where each part came from."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from judges.core.errors import InputError
from judges.core.study import Origin
from judges.inputs import files

_DEEPEST = 30
_SHORTEST_BODY = 100  # letters; a document with fewer, and with missing files, is only a frame for those
#: What TeX does not run: an escaped character, a comment, verbatim text, and a block that is switched off.
INERT = (
    r"\\[^A-Za-z]|%[^\n]*|\\verb\*?(?P<bar>[^A-Za-z*])[^\n]{0,500}?(?P=bar)"
    r"|\\begin\{(?P<block>verbatim\*?|Verbatim|lstlisting|minted|comment|filecontents\*?)\}.*?(?:\\end\{(?P=block)\}|\Z)"
    r"|(?<![a-z@=])\\iffalse\b.*?(?:\\(?:fi|else)\b|\Z)"
)
_COMMAND = re.compile(
    INERT + r"|\\(?:sub)?(?:import|inputfrom|includefrom)\*?\s*\{(?P<folder>[^{}#]*)\}\s*\{(?P<within>[^{}#]+)\}"
    r"|\\(?:input|include|subfile|subfileinclude)(?:\s*\{(?P<braced>[^{}#]+)\}|[ \t]+(?P<bare>[\w./-]+))"
    r"|(?P<bibliography>\\bibliography\s*\{[^{}]*\})|(?P<end>\\end\s*\{document\}|^[ \t]*\\endinput\b)",
    re.S | re.M,
)
_BEGIN = re.compile(r"^[^%\n]*?\\begin\s*\{document\}", re.M)
_CLASS = re.compile(r"^[^%\n]*?\\document(?:class|style)\s*(?:\[[^\]]{0,2000}\])?\s*\{\s*([\w/.-]+)", re.M)
#: Files of TeX itself, which papers load with \input.
_OF_TEX = re.compile(r"(glyphtounicode(-cmr)?|amssym|amstex|epsf|xy|xypic|pictex|harvmac|cyracc|null)(\.\w+)?")


@dataclass
class Joined:
    """A main file with the text of each file that it includes in place of the command."""

    text: str = ""
    origins: list[Origin] = field(default_factory=list)
    included: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """The names that lead to no file. Their commands stay in the text."""

    @property
    def is_only_a_frame(self) -> bool:
        """Whether what the document has to say was all in the missing files."""
        body = self.text[begin.end() :] if (begin := _BEGIN.search(self.text)) else self.text
        words = re.sub(r"%.*|\\[A-Za-z]+\*?\s*(\{[^{}]*\})?", "", body.partition("\\end{document}")[0])
        return bool(self.missing) and sum(map(str.isalpha, words)) < _SHORTEST_BODY


def is_document(text: str) -> bool:
    """Whether it compiles to a paper by itself, unlike a section or a figure."""
    named = _CLASS.search(text := _with_line_feeds(text))
    return named[1] not in ("standalone", "subfiles") if named else bool(_BEGIN.search(text))


def join(main: str, read: Callable[[str], str | None], where: Path) -> Joined:
    """`read` gives the text at a path within the folder, if there is one. `where` is for errors."""
    joiner = _Joiner(main, read, where)
    joiner.add(main, posixpath.dirname(main), ())
    joiner.joined.text = "".join(joiner.parts)
    return joiner.joined


def _with_line_feeds(text: str) -> str:
    """For TeX, a carriage return alone also ends a line, and so a comment."""
    return text.replace("\r", "\n")


class _Joiner:
    def __init__(self, main: str, read: Callable[[str], str | None], where: Path) -> None:
        self.joined = Joined()
        self.parts: list[str] = []
        self._main, self._read, self._where = main, read, where
        self._size = 0

    def add(self, path: str, base: str, parents: tuple[str, ...]) -> None:
        """Add a file's text. TeX looks for the files that it names in the folder `base`."""
        if path in parents or len(parents) > _DEEPEST:
            raise InputError(f"{self._where}: {path} includes itself, or files are included over {_DEEPEST} deep.")
        text = _with_line_feeds(self._read(path) or "")
        begin = _BEGIN.search(text) if parents and _CLASS.search(text) else None  # A subfile has its own preamble.
        at, stop = begin.end() if begin else 0, len(text)
        for command in _COMMAND.finditer(text, at):
            if command["end"]:
                stop = command.start() if begin or (parents and "endinput" in command[0]) else stop
                break
            if found := self._target(command, path, base):
                self._copy(path, text, at, command.start())
                self.add(*found, (*parents, path))
                self.joined.included += [] if found[0] in self.joined.included else [found[0]]
                at = command.end()
        self._copy(path, text, at, stop)
        if parents and "%" in text[text.rfind("\n", 0, stop) + 1 : stop]:  # The comment must end with its file.
            self._copy(path, "\n", 0, 1)

    def _target(self, command: re.Match[str], path: str, base: str) -> tuple[str, str] | None:
        """The file that a command includes, with the folder in which to look for those that it names in turn."""
        if command["bibliography"]:
            compiled = f"{posixpath.splitext(self._main)[0]}.bbl"
            return None if self._read(compiled) is None else (compiled, base)
        name = (command["braced"] or command["bare"] or command["within"] or "").strip().strip('"')
        if not name:
            return None
        for folder in dict.fromkeys((base, posixpath.dirname(path), "")):
            folder = posixpath.join(folder, command["folder"] or "")
            for candidate in (posixpath.normpath(posixpath.join(folder, each)) for each in (f"{name}.tex", name)):
                if not candidate.startswith(("../", "/")) and self._read(candidate) is not None:
                    return candidate, folder if command["within"] else base
        if name not in self.joined.missing and not _OF_TEX.fullmatch(name):
            self.joined.missing.append(name)
        return None

    def _copy(self, path: str, text: str, start: int, stop: int) -> None:
        self.joined.origins.append(Origin(self._size, path, start, text.count("\n", 0, start) + 1))
        self.parts.append(text[start:stop])
        self._size += stop - start
        if self._size > files.LONGEST_TEXT or len(self.parts) > files.MOST_FILES:
            raise InputError(
                f"{self._where}: with the files that it includes, it is over the limit of {files.LONGEST_TEXT:,} "
                f"characters, or of {files.MOST_FILES // 2:,} inclusions."
            )
