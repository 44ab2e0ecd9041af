"""Parsing a file in a process of its own, with a cap on time and memory.

A small PDF, archive or Arrow file can expand without end, inside a library that we cannot interrupt.
"""

import faulthandler
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from judges.core.errors import InputError

_Value = TypeVar("_Value")


class CappedProcess:
    """Use it in a `with` block. The process starts at the first call, and serves the later ones too."""

    def __init__(self, *, seconds: float, megabytes: int) -> None:
        self._seconds, self._megabytes = seconds, megabytes
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def call(self, path: Path, function: Callable[..., _Value], *arguments: object) -> _Value:
        """The function's result. Raises `InputError` about `path` if the function does, or passes a cap."""
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(self._seconds), str(self._megabytes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # Each thread would reserve memory under the cap.
        )
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            pickle.dump((function, arguments), process.stdin)
            process.stdin.flush()
            answer: tuple[_Value, str | None] = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.close()
            raise InputError(
                f"{path}: reading it passed the limit of {self._seconds:g} seconds or {self._megabytes:,} MB of "
                "memory. It is damaged, or it expands to far more than its size."
            ) from None
        result, fault = answer
        if fault:
            raise InputError(f"{path}: {fault}")
        return result

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError):
                process.communicate()


def _serve(seconds: float, megabytes: int) -> None:
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # macOS has no cap on memory either.
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (megabytes * 2**20, megabytes * 2**20))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        function, arguments = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(seconds, exit=True)  # Unlike a signal, this also ends a long call into C.
        answer: tuple[object, str | None]
        try:
            answer = function(*arguments), None
        except MemoryError:
            return
        except InputError as error:
            answer = None, str(error)
        except Exception as error:
            answer = None, f"it cannot be read, and may be damaged ({type(error).__name__}: {error})."
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _serve(float(sys.argv[1]), int(sys.argv[2]))
