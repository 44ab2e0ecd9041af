"""Keeps the texts of a large study on disk, so that memory does not grow with it."""

import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import partial


class Shelf:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, text: str) -> Callable[[], str]:
        """Returns a function that reads the text back."""
        with self._lock:
            start = self._file.seek(0, 2)
            return partial(self._read, start, self._file.write(text.encode()))

    def _read(self, start: int, size: int) -> str:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size).decode()
