"""What the WebAssembly sandbox runs on: Deno, Pyodide, and the pure-Python packages that it can import.

Pyodide is not on PyPI, so Deno fetches it from npm once, checked against the hash below. Then it works offline.
"""

import io
import json
import logging
import os
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import filelock

from judges.core.atomic import replacing
from judges.core.keys import digest_of
from judges.core.machine import cache_folder
from judges.sandbox.process import SandboxError

log = logging.getLogger(__name__)

VERSION = "314.0.8"
_INTEGRITY = "sha512-74Wq1kXOC+CCEzAfxuRAO701nAcCMLjf8NrwvWpu8S41dVMXwXmLQ05dYB+F4e46AdnGo0oq7YHSVUpHsoarLQ=="
#: numpy and scipy are compiled, so this machine's copies are of no use there.
PACKAGES = ("sympy", "mpmath", "networkx")
_LONGEST_DOWNLOAD = 300  # seconds
_DENO_SETTINGS = {"DENO_NO_UPDATE_CHECK": "1", "DENO_NO_PACKAGE_JSON": "1", "NO_COLOR": "1"}


@dataclass(frozen=True)
class Runtime:
    """Where Pyodide and its packages are on this machine."""

    pyodide: Path
    packages: Path | None = None
    """A zip file of `PACKAGES`."""


#: Runs a script on a runtime, and gives the files that it leaves.
Run = Callable[[str, Runtime], Mapping[str, bytes]]

#: Pyodide's Python is not ours, so it makes its own bytecode. Without any, `import sympy` takes ten times as long.
_COMPILE = f"""
import marshal, sys, zipfile
from importlib.util import MAGIC_NUMBER
import {", ".join(PACKAGES)}
sympy.integrate(sympy.simplify("sin(x) * x"))
with zipfile.ZipFile("/packages.zip") as sources, zipfile.ZipFile("compiled.zip", "w") as compiled:
    for module in list(sys.modules.values()):
        path = str(getattr(module, "__file__", ""))
        if path.startswith("/packages.zip/") and (name := path.split("/", 2)[2] + "c") not in compiled.namelist():
            code = compile(sources.read(name[:-1]), path, "exec")
            compiled.writestr(name, MAGIC_NUMBER + b"\\1" + bytes(11) + marshal.dumps(code))  # an unchecked .pyc
"""


def deno() -> str:
    from deno import find_deno_bin

    return str(find_deno_bin())


def deno_environment(folder: Path) -> dict[str, str]:
    """Nothing of the user's. Whatever Deno stores goes into `folder`."""
    needed = {name: value for name, value in os.environ.items() if name.upper() == "SYSTEMROOT"}  # by Windows
    places = dict.fromkeys(("DENO_DIR", "HOME", "TMPDIR", "TMP", "TEMP"), str(folder))
    return needed | places | _DENO_SETTINGS


def installed(run: Run) -> Runtime:
    """It is prepared at the first call on this machine. Raises `SandboxError` if that fails."""
    folder = cache_folder().resolve() / "wasm"
    versions = digest_of(VERSION, *map(version, PACKAGES))
    runtime = Runtime(folder / f"pyodide-{VERSION}", folder / f"packages-{versions}.zip")
    assert runtime.packages is not None
    if runtime.pyodide.is_dir() and runtime.packages.is_file():
        return runtime
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / "lock"):
            if not (runtime.pyodide.is_dir() and runtime.packages.is_file()):
                log.info("Preparing the WebAssembly sandbox. This is done once, and downloads 6 MB from npm.")
            if not runtime.pyodide.is_dir():
                _download(runtime.pyodide)
            if not runtime.packages.is_file():
                with replacing(runtime.packages) as draft:
                    _pack(draft, run, runtime)
    except OSError as error:
        raise SandboxError(f"{folder} cannot be written ({error.strerror}); name another in JUDGES_CACHE") from None
    return runtime


def _download(target: Path) -> None:
    """Deno obeys the user's proxy and npm settings. The lock file leaves out dependencies that only Node needs."""
    name = f"pyodide@{VERSION}"
    lock = {"version": "5", "specifiers": {f"npm:{name}": VERSION}, "npm": {name: {"integrity": _INTEGRITY}}}
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        Path(scratch, "deno.lock").write_text(json.dumps(lock), encoding="ascii")
        command = [deno(), "cache", "--quiet", "--no-config", "--lock=deno.lock", "--frozen", f"npm:{name}"]
        environment = {"DENO_TLS_CA_STORE": "system,mozilla"} | os.environ | _DENO_SETTINGS | {"DENO_DIR": scratch}
        try:
            done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, timeout=_LONGEST_DOWNLOAD)
        except subprocess.TimeoutExpired:
            raise SandboxError(f"Pyodide could not be fetched from npm within {_LONGEST_DOWNLOAD} s") from None
        found = next(Path(scratch, "npm").rglob("pyodide.asm.wasm"), None)
        if done.returncode or found is None:
            said = " ".join(done.stderr.decode(errors="replace").split())[-300:]
            raise SandboxError(f"Pyodide could not be fetched from npm ({said})")
        shutil.move(found.parent, target)


def _pack(path: Path, run: Run, runtime: Runtime) -> None:
    """The packages' sources without their tests, and bytecode for the modules that nearly every script loads."""
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as packed:
        for name in PACKAGES:
            spec = find_spec(name)
            assert spec is not None and spec.origin is not None  # noqa: PT018
            root = Path(spec.origin).parent
            for file in sorted(root.rglob("*")):
                if file.is_file() and not {"tests", "__pycache__"}.intersection(file.relative_to(root).parts):
                    packed.write(file, file.relative_to(root.parent).as_posix())
    made = run(_COMPILE, replace(runtime, packages=path))
    with zipfile.ZipFile(path, "a") as packed, zipfile.ZipFile(io.BytesIO(made["compiled.zip"])) as compiled:
        for name in compiled.namelist():
            packed.writestr(name, compiled.read(name))
