"""The sandbox for any machine: Python as WebAssembly (Pyodide), inside Deno.

Pyodide confines nothing by itself, since its Python can call JavaScript. Deno does: it is given no network, no
environment and no subprocesses, and may only read Pyodide and the program's own files, and write one result.
"""

import base64
import json
import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from judges.core.execution import Execution, KeptFiles, Limits
from judges.sandbox import process
from judges.sandbox.process import MEGABYTE, Launch, SandboxError
from judges.sandbox.pyodide import Runtime, deno, deno_environment

_RUNNER = Path(__file__).with_name("wasm.mjs")
_CONFINED = "--quiet --no-config --no-lock --no-prompt --no-remote --no-npm --no-code-cache --deny-import"
_PAGE, _MOST_MEMORY_MB = 65_536, 4096  # WebAssembly's
_OWN_MEMORY_MB, _OWN_SECONDS = 350, 3
_OUT_OF_TIME = 124  # The runner's exit code, after it has interrupted the program and saved its files.


def run(script: str, files: Mapping[str, bytes], runtime: Runtime, limits: Limits, *, keep: int = 0) -> Execution:
    """Run the Python file `script`, one of `files`. Up to `keep` bytes of the files that it leaves come back."""
    disk = limits.disk_mb * MEGABYTE + sum(map(len, files.values()))
    try:
        with tempfile.TemporaryDirectory(prefix="judges-sandbox-") as name:
            folder = Path(name).resolve()
            given, result = folder / "given.json", folder / "result.json"
            request = {
                "main": _RUNNER.with_name("wasm_main.py").read_text(encoding="utf-8"),
                "script": script,
                "files": {path: base64.b64encode(content).decode() for path, content in files.items()},
                "pyodide": str(runtime.pyodide),
                "packages": runtime.packages and str(runtime.packages),
                "result": str(result) if keep else None,
                "keep": keep,
                "seconds": limits.seconds,
                "disk": disk,
            }
            given.write_text(json.dumps(request), encoding="ascii")
            room = given.stat().st_size + 2 * keep + limits.disk_mb * MEGABYTE
            launch = Launch(
                _command(given, result if keep else None, runtime, limits),
                deno_environment(folder),
                other_limit=lambda: f"the disk limit of {limits.disk_mb:,} MB" if _size(folder) > room else None,
                extra_seconds=_OWN_SECONDS,
                extra_memory_mb=_OWN_MEMORY_MB,
            )
            ran = process.watch(launch, limits)
            left = _files_left(result, keep) if keep else None
    except OSError as error:
        raise SandboxError(str(error)) from None
    is_late = ran.exit_code == _OUT_OF_TIME and ran.seconds > 0.9 * limits.seconds
    ending = {"exit_code": None, "stopped_by": process.time_limit(limits)} if is_late else {}
    return ran.model_copy(update=ending | {"left": left})


def _command(given: Path, result: Path | None, runtime: Runtime, limits: Limits) -> list[str]:
    pages = min(limits.memory_mb, _MOST_MEMORY_MB) * MEGABYTE // _PAGE
    readable = filter(None, (runtime.pyodide, runtime.packages, given))
    return [
        *(deno(), "run", *_CONFINED.split()),
        f"--v8-flags=--wasm-max-mem-pages={pages}",
        f"--allow-read={','.join(map(_escaped, readable))}",
        *([f"--allow-write={_escaped(result)}"] if result else []),
        *(str(_RUNNER), str(given)),
    ]


def _escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def _size(folder: Path) -> int:
    """Deno keeps its own storage here too, which JavaScript can fill without any permission."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += Path(parent, name).stat().st_size
    return total


def _files_left(result: Path, most_bytes: int) -> KeptFiles | None:
    """The program could have written this itself, so nothing in it is trusted."""
    try:
        found = json.loads(result.read_bytes())
        contents = {path: None if text is None else base64.b64decode(text) for path, text in found.items()}
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return None
    sizes = {path: most_bytes + 1 if content is None else len(content) for path, content in contents.items()}
    return KeptFiles.within(sizes, lambda path: contents[path] or b"", most_bytes)
