"""Text files, in the encodings that people save them in."""

import codecs
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from judges.core.errors import InputError
from judges.core.text import encodable
from judges.core.wording import did_you_mean

log = logging.getLogger(__name__)

_MARKS = {  # UTF-32 comes first: its little-endian mark begins with UTF-16's.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
MEGABYTE = 1_000_000
#: Limits well above real use, so that a wrong path fails at once and not after filling the memory.
LARGEST_TABLE, LARGEST_WHOLE_FILE = 4000 * MEGABYTE, 500 * MEGABYTE
LONGEST_TEXT = 20 * MEGABYTE
MOST_FILES, DEEPEST_FOLDER = 10_000, 30

_LITTER = {"__pycache__", "__macosx", "thumbs.db", "desktop.ini"}


def require(path: Path) -> Path:
    """`path`, if there is something at it."""
    if not path.exists():
        beside = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(f"{path}: there is no such file or folder.{did_you_mean(path.name, beside)}")
    return path


def within(path: Path, limit: int) -> Path:
    """`path`, if it is a regular file of at most `limit` bytes."""
    if not require(path).is_file():
        raise InputError(f"{path}: expected a file.")
    if (size := path.stat().st_size) > limit:
        raise too_large(str(path), size, limit)
    return path


def too_large(what: str, size: int, limit: int) -> InputError:
    return InputError(f"{what}: {size / MEGABYTE:,.0f} MB is over the limit of {limit / MEGABYTE:,.0f} MB.")


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in order, without the files that editors and operating systems leave."""
    with _readable(folder):
        return sorted(
            entry
            for entry in folder.iterdir()
            if not entry.name.startswith((".", "~$"))
            and not entry.name.endswith("~")
            and entry.name.casefold() not in _LITTER
        )


def name_of(path: Path, folder: Path | None = None) -> str:
    """A file's name, or its path within `folder`, as text that can be stored."""
    name = path.relative_to(folder).as_posix() if folder else path.name
    return name if encodable(name) == name else _from_latin_1(name)


@cache  # One warning for each name.
def _from_latin_1(name: str) -> str:
    parts = (part if encodable(part) == part else os.fsencode(part).decode("latin-1") for part in name.split("/"))
    decoded = "/".join(parts)
    log.warning(f'The name of a file or folder is not UTF-8, and was read as Latin-1: "{decoded}".')
    return decoded


def read_bytes(path: Path) -> bytes:
    with _readable(path):
        return within(path, LARGEST_WHOLE_FILE).read_bytes()


def read_text(path: Path, limit: int | None = None) -> str:
    return "".join(Lines(within(path, limit or LONGEST_TEXT)))


class Lines:
    """A text file's lines, from the disk each time. They end in `\\n`, so that line ends never cause a regrade."""

    def __init__(self, path: Path) -> None:
        with _readable(path):
            self._path, self._encoding = path, _encoding(path)

    def __iter__(self) -> Iterator[str]:
        with _readable(self._path), self._path.open(encoding=self._encoding) as file:
            yield from file


def as_text(content: bytes) -> str | None:
    """The text in a file that may be of any kind; None if it is binary."""
    marked = _marked_encoding(content)
    if not marked and b"\0" in content:
        return None
    for encoding in (marked,) if marked else ("utf-8", "cp1252"):
        try:
            return content.decode(encoding).replace("\r\n", "\n")
        except UnicodeDecodeError:
            continue
    return None


def _marked_encoding(start: bytes) -> str | None:
    return next((encoding for mark, encoding in _MARKS.items() if start.startswith(mark)), None)


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(4096)
        if marked := _marked_encoding(start):
            return marked
        if start.count(0) > len(start) / 8:
            raise InputError(f"{path}: this is not text, or is UTF-16 with no mark. Save it as UTF-8.")
        file.seek(0)
        foreign, unicode = 0, False
        for number, line in enumerate(file, 1):
            try:
                unicode |= not line.decode().isascii()
            except UnicodeDecodeError:
                foreign = foreign or number
    if foreign and unicode:
        raise InputError(f"{path}, line {foreign}: this line is not UTF-8, though others are. Repair it.")
    if foreign:
        log.warning(f"{path} is not UTF-8, and was read as Windows-1252. Check line {foreign}.")
    return "cp1252" if foreign else "utf-8"


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path}: its encoding is not recognised. Save it as UTF-8.") from None
    except OSError as error:
        require(path)
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
