"""Runs inside Pyodide, where it makes a script behave as it would under `python script.py`. See wasm.mjs."""

import gc
import gzip
import io
import os
import sys
import time
import traceback
import zipfile
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

_nap, _open_gzip = time.sleep, gzip.open


def main(script: str) -> int:
    """The exit code."""
    sys.path[:1], sys.argv = [str(Path.cwd()), "/packages.zip"], [script]
    vars(time)["sleep"], vars(gzip)["open"], vars(os)["_exit"] = _sleep, _open_packed_gzip, sys.exit
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = script
    try:
        exec(compile(Path(script).read_bytes(), script, "exec"), vars(module))
    except SystemExit as leaving:
        if not isinstance(leaving.code, int | None):
            print(leaving.code, file=sys.stderr)
        return leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
    except BaseException as error:
        traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        return 1
    finally:
        # This Python is never shut down, so nothing else would flush the files that are still open.
        for each in gc.get_objects():
            with suppress(Exception):
                if type(each) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
                    each.flush()
    return 0


def _sleep(seconds: float) -> None:
    """In short naps, since the time limit cannot interrupt one."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        _nap(min(left, 0.002))


def _open_packed_gzip(file: Any, *arguments: Any, **options: Any) -> Any:
    """networkx opens its atlas of graphs as a plain file, and here it lies in a zip file."""
    return _open_gzip(file.open("rb") if isinstance(file, zipfile.Path) else file, *arguments, **options)
