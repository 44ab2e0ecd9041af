"""SageMath in the sandbox, for the validators that hand it a script."""

import os
import shlex
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

from judges.core.execution import Limits
from judges.sandbox import bubblewrap, process
from judges.sandbox.bubblewrap import Toolchain

#: The parts of an installation, by conda or from source, that Sage needs. The folder itself may be someone's home.
_PARTS = ("bin", "lib", "lib64", "libexec", "share", "etc", "include", "local", "src", "venv", "build", "prefix")
_TRIAL = "from sage.all import *\nprint(factor(2026))"


def with_sage(toolchain: Toolchain) -> Toolchain:
    """The toolchain with `sage` on its PATH. The program must drop PYTHONPATH before it starts Sage."""
    program = _program()
    assert program is not None
    prefix = program.parent.parent if program.parent.name == "bin" else program.parent
    parts = [] if prefix in (Path("/"), Path("/usr")) else [prefix / name for name in _PARTS]
    parts += prefix.glob("*-conda-linux-gnu")
    return replace(
        toolchain,
        paths=(
            *toolchain.paths,
            *(part for part in dict.fromkeys([*parts, program.parent]) if part.is_dir() and part != Path.home()),
        ),
        commands={**toolchain.commands, "sage": program},
        environment={**toolchain.environment, "PATH": f"/commands:{program.parent}:/usr/bin:/bin"},
        reserves_memory=True,  # PARI and GAP do.
    )


def sage_fault() -> str | None:
    """Why Sage cannot be used, and what to do; None if it can."""
    if (program := _program()) is None:
        return "`sage` is not on the PATH. Install conda-forge's `sage`, or name the program in SAGE_CMD."
    return _trial(program)


@cache
def _trial(program: Path) -> str | None:
    try:
        ran = bubblewrap.run(
            ["sage", "trial.sage"], {"trial.sage": _TRIAL.encode()}, with_sage(Toolchain(())), Limits(seconds=300)
        )
    except process.SandboxError as error:
        return f"there is no sandbox to run it in: {error}."
    complaint = ran.stderr.strip().rpartition("\n")[2] or ran.ending
    return None if "2 * 1013" in ran.stdout else f"{program} does not start in the sandbox: {complaint}"


def _program() -> Path | None:
    found = shutil.which(next(iter(shlex.split(os.environ.get("SAGE_CMD", ""))), "sage"))
    return Path(found).resolve() if found else None
