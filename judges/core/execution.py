"""A run of untrusted code: its limits, and how it went."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt

from judges.core.record import BYTES_AS_BASE64, Record
from judges.core.text import is_portable_path

#: What models are told that they can import, unless `SandboxStatus` says otherwise.
MATH_PACKAGES = ("sympy", "mpmath", "numpy", "scipy", "networkx")
_MOST_FILES = 1000


class SandboxStatus(Record):
    """Whether code can run, and with what."""

    kind: Literal["bubblewrap", "wasm"] | None = None
    packages: tuple[str, ...] = ()
    """Those of `MATH_PACKAGES` that it has."""
    fault: str | None = None
    """If there is no sandbox: why, and what to do."""

    @property
    def name(self) -> str:
        return "WebAssembly" if self.kind == "wasm" else "bubblewrap"

    @property
    def is_reduced(self) -> bool:
        """Whether it lacks something that the bundled descriptions of `run_python` promise."""
        return self.kind == "wasm" or (self.kind is not None and self.packages != MATH_PACKAGES)


class Limits(Record):
    """What one run in the sandbox may use: the setting `sandbox` of a rubric or a solver."""

    seconds: PositiveFloat = 60
    memory_mb: int = Field(default=2048, ge=64)
    disk_mb: int = Field(default=256, ge=1)
    processes: int = Field(default=64, ge=8)
    output_bytes: PositiveInt = 16_000
    """For each of stdout and stderr. The middle of a longer output is left out, with a note."""


class KeptFiles(Record):
    """The files that a program or an agent left in its folder."""

    model_config = BYTES_AS_BASE64

    files: dict[str, bytes] = Field(repr=False)
    dropped: tuple[str, ...] = ()
    """Those that did not fit, could not be read, or have a name that some system would refuse."""

    @classmethod
    def within(cls, sizes: Mapping[str, int], read: Callable[[str], bytes], most_bytes: int) -> Self:
        """The smallest files, as far as they fit. Hidden ones and Python's bytecode are passed over."""
        wanted = [path for path in sizes if not any(map(_is_litter, path.split("/")))]
        files: dict[str, bytes] = {}
        for path in sorted(wanted, key=sizes.__getitem__):
            is_in_a_file = any(path[:at] in sizes for at, letter in enumerate(path) if letter == "/")
            if sizes[path] <= most_bytes and len(files) < _MOST_FILES and is_portable_path(path) and not is_in_a_file:
                with suppress(OSError):
                    files[path], most_bytes = read(path), most_bytes - sizes[path]
        dropped = sorted(ascii(path)[1:-1] for path in wanted if path not in files)
        return cls(files=dict(sorted(files.items())), dropped=tuple(dropped))


def changed_files(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> dict[str, bytes | None]:
    """The files that differ, with their new content; None for one that is gone."""
    return {path: after.get(path) for path in sorted({*before, *after}) if before.get(path) != after.get(path)}


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__pycache__"


class Execution(Record):
    """How one run in the sandbox went."""

    exit_code: int | None
    stopped_by: str | None = None
    """The limit that ended it, if one did."""
    stdout: str
    stderr: str
    is_output_whole: bool = True
    seconds: float = 0
    """Without the wait for a core, or the sandbox's own start."""
    left: KeptFiles | None = None
    """The files that it left, if they were asked for and the sandbox could still hand them over."""

    @property
    def ending(self) -> str:
        return f"stopped by {self.stopped_by}" if self.stopped_by else f"exit code {self.exit_code}"
