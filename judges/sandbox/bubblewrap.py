"""The command line that confines a program: no network, no environment, and none of the user's files."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from judges.core.execution import Limits

# Not /usr as a whole: people keep projects in /usr/src and /usr/local.
_SYSTEM = [
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share", "local/lib")),
    *("/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/ld.so.cache", "/etc/alternatives"),
]
_ISOLATION = "--unshare-all --unshare-user --disable-userns --die-with-parent --new-session --cap-drop ALL --clearenv"
NOBODY = 65534
# Names that no machine uses, since an interpreter keeps its own path and must not land inside them.
SCRATCH, _INPUT = "/sandbox-scratch", "/sandbox-input"
_MEGABYTE = 2**20


@dataclass(frozen=True)
class Toolchain:
    """What a program needs from this machine beyond the system's own folders."""

    paths: tuple[Path, ...]
    """Visible, read-only, where they are."""
    hidden: tuple[Path, ...] = ()
    """Folders to blank out, where they lie within `paths`."""
    commands: Mapping[str, Path] = field(default_factory=dict)
    """Put on the PATH under these names."""
    environment: Mapping[str, str] = field(default_factory=dict)
    reserves_memory: bool = False
    """Whether it maps far more address space than it uses, as Lean does."""


def command_line(
    program: Sequence[str], toolchain: Toolchain, limits: Limits, given: Path, input_bytes: int
) -> list[str]:
    """Run `program` in a scratch copy of the folder `given`."""
    shown = {path: path for path in toolchain.paths} | {Path(_INPUT): given}
    launcher: list[str] = []
    if os.geteuid() == 0:
        launcher, shown = _as_nobody(shown)
    disk = limits.disk_mb * _MEGABYTE
    arguments = ["bwrap", *_ISOLATION.split(), "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]
    for place, size in ((SCRATCH, disk + input_bytes), ("/tmp", disk // 2), ("/dev/shm", disk // 8)):
        arguments += ["--size", str(size), "--tmpfs", place]
    for name in _SYSTEM:
        arguments += ["--ro-bind-try", name, name]
    for inside, outside in shown.items():
        arguments += ["--ro-bind", str(outside), str(inside)]
    for folder in toolchain.hidden:
        if any(map(folder.is_relative_to, toolchain.paths)):
            arguments += ["--tmpfs", str(folder), "--remount-ro", str(folder)]
    for name, target in toolchain.commands.items():
        arguments += ["--symlink", str(target), f"/commands/{name}"]
    environment = {"PATH": "/commands:/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8", **toolchain.environment}
    for name, value in environment.items():
        arguments += ["--setenv", name, value]
    arguments += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", SCRATCH]
    ceilings = {"nproc": limits.processes, "fsize": disk + input_bytes, "nofile": 256, "core": 0}
    if not toolchain.reserves_memory:
        ceilings["as"] = limits.memory_mb * _MEGABYTE
    limited = ["prlimit", *(f"--{name}={_at_most_ours(name, ceiling)}" for name, ceiling in ceilings.items())]
    return [*launcher, *arguments, *limited, "sh", "-c", f'cp -R {_INPUT}/. . && exec "$@"', "sh", *program]


def _at_most_ours(name: str, ceiling: int) -> int:
    """A limit cannot be raised, and shared machines often set their own."""
    import resource

    ours: int = resource.getrlimit(getattr(resource, f"RLIMIT_{name.upper()}"))[1]
    return ceiling if ours == resource.RLIM_INFINITY else min(ceiling, ours)


def _as_nobody(shown: dict[Path, Path]) -> tuple[list[str], dict[Path, Path]]:
    """A launcher that gives up root, for whom the kernel enforces no limit on processes.

    `nobody` may not be able to reach an interpreter under /root, so each path is first mounted where it
    can, in a mount namespace that nothing else sees.
    """
    mounts = Path("/sys")  # It always exists, anyone may enter it, and nothing that we need is in it.
    steps, moved = [["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", str(mounts)]], {}
    for number, (inside, outside) in enumerate(shown.items()):
        moved[inside] = mounts / str(number)
        steps.append(["mount", "--bind", "-o", "ro,X-mount.mkdir", str(outside), str(moved[inside])])
    drop = f'exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups "$@"'
    return ["unshare", "--mount", "sh", "-c", " && ".join([*map(shlex.join, steps), drop]), "sh"], moved
