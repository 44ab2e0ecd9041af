"""Why bubblewrap does not work on this machine, and how to mend that."""

import shutil
import sys
from pathlib import Path

ROOT = Path("/")

_GENERAL = (
    "It needs Linux, bubblewrap 0.8 or later (apt install bubblewrap) and unprivileged user namespaces; on Windows "
    "use WSL 2, and on macOS a Linux virtual machine."
)
_CONTAINER = (
    "This is a container, whose default profile blocks the namespaces that bubblewrap needs. Start it with "
    "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined` "
    "and as a user other than root, or run judges outside it. These options weaken the container's own isolation."
)
_APPARMOR = (
    "AppArmor blocks user namespaces here, as Ubuntu does from 24.04 on. Allow them for bubblewrap alone with: "
    "sudo apt install apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict "
    "/etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)
#: Kernel settings that turn user namespaces off at 0, each with a value that turns them on.
_SWITCHES = {"user.max_user_namespaces": 15000, "kernel.unprivileged_userns_clone": 1}


def is_installed() -> bool:
    return sys.platform == "linux" and shutil.which("bwrap") is not None


def how_to_get_bubblewrap() -> str:
    """What to tell the user once bubblewrap has failed to start."""
    if not is_installed():
        return _GENERAL
    if any((ROOT / mark).exists() for mark in (".dockerenv", "run/.containerenv")):
        return _CONTAINER
    if _setting("kernel.apparmor_restrict_unprivileged_userns") == "1":
        return _APPARMOR
    for name, value in _SWITCHES.items():
        if _setting(name) == "0":
            return f"User namespaces are turned off here. Turn them on with: sudo sysctl {name}={value}"
    return _GENERAL


def _setting(name: str) -> str | None:
    try:
        return ROOT.joinpath("proc", "sys", *name.split(".")).read_text(encoding="ascii").strip()
    except OSError:
        return None
