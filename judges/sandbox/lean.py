"""Lean 4 in the sandbox: from the user's Lake project if there is one, or else from the PATH."""

import os
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from judges.core.errors import PendingError
from judges.sandbox.bubblewrap import Toolchain


@dataclass(frozen=True)
class LeanSetup:
    """Where Lean and its libraries are on this machine."""

    prefix: Path
    libraries: tuple[Path, ...]
    sources: tuple[Path, ...]
    """These two are the folders in which Lean and Lake look for a module, built or not."""

    @property
    def toolchain(self) -> Toolchain:
        """Only the compiler and built libraries are visible, never the project's sources."""
        folders = dict.fromkeys((self.prefix / "bin", self.prefix / "lib", *self.libraries))
        return Toolchain(
            paths=tuple(folder for folder in folders if folder.is_dir()),
            commands={"lean": self.prefix / "bin" / "lean"},
            environment={"LEAN_PATH": os.pathsep.join(map(str, self.libraries)), "LEAN_SYSROOT": str(self.prefix)},
            reserves_memory=True,
        )

    def is_built(self, module: str) -> bool:
        return any((folder / f"{_path(module)}.olean").is_file() for folder in self.libraries)

    def has_source(self, module: str) -> bool:
        return any((folder / f"{_path(module)}.lean").is_file() for folder in self.sources)


def _path(module: str) -> str:
    return "/".join(part.strip("«»") for part in re.findall(r"«[^»]*»|[^.]+", module))


@cache
def lean_setup(near: Path) -> LeanSetup:
    """Raises `PendingError` if there is no Lean."""
    named = os.environ.get("JUDGES_LEAN_PROJECT")
    folders = (folder for start in (near.resolve(), Path.cwd()) for folder in (start, *start.parents))
    project = Path(named).resolve() if named else next((each for each in folders if _is_project(each)), None)
    lake = ["lake", "env"] if project else []
    prefix = Path(_ask([*lake, "lean", "--print-prefix"], project)).resolve()
    libraries, sources = (_folders(name, project) if project else [] for name in ("LEAN_PATH", "LEAN_SRC_PATH"))
    return LeanSetup(prefix, tuple(dict.fromkeys([*libraries, prefix / "lib" / "lean"])), tuple(sources))


def _folders(variable: str, project: Path) -> list[Path]:
    listed = _ask(["lake", "env", "printenv", variable], project).split(os.pathsep)
    return [(project / each).resolve() for each in listed if each]


def _is_project(folder: Path) -> bool:
    return (folder / "lakefile.lean").is_file() or (folder / "lakefile.toml").is_file()


def _ask(command: list[str], folder: Path | None) -> str:
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except OSError:
        raise PendingError(f"`{command[0]}` was not found. Install Lean 4 with elan, or conda-forge's lean4.") from None
    if done.returncode:
        raise PendingError(f"`{' '.join(command)}` failed: {done.stderr.strip()[-300:]}")
    return done.stdout.strip()
