"""Python in the sandbox: this interpreter, with the packages installed beside `judges`."""

import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from judges.core.execution import Execution, Limits
from judges.sandbox import process
from judges.sandbox.advice import how_to_get_one
from judges.sandbox.bubblewrap import Toolchain
from judges.sandbox.sage import with_sage

_SCRIPT = "_run.py"


class LocalSandbox:
    """The `Sandbox` of this machine. Programs take turns, one on each core."""

    async def fault(self) -> str | None:
        return await process.on_free_core(fault)

    async def run_python(self, code: str, files: Mapping[str, bytes], limits: Limits) -> Execution:
        return await process.on_free_core(partial(run_python, code, files, limits))


def run_python(code: str, files: Mapping[str, bytes], limits: Limits, *, has_sage: bool = False) -> Execution:
    """Run `code` as a script beside `files`. Raises `SandboxError`, and runs nothing, without a sandbox."""
    toolchain = with_sage(_toolchain()) if has_sage else _toolchain()
    return process.run(["python", _SCRIPT], {**files, _SCRIPT: code.encode(errors="replace")}, toolchain, limits)


def fault() -> str | None:
    """Why code cannot run here, and what to do; None if it can."""
    try:
        trial = run_python("print(6 * 7)", {}, Limits())
    except process.SandboxError as error:
        return f"{str(error).rstrip('.')}. {how_to_get_one()}"
    return None if trial.stdout == "42\n" else f"Python does not start in the sandbox: {trial.stderr.strip()[-300:]}"


def _toolchain() -> Toolchain:
    """Only the interpreter's own folders: a virtual environment may sit among the user's files."""
    interpreter = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    prefix = Path(sys.base_prefix).resolve()
    packages = [Path(each).resolve() for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
    folders = dict.fromkeys([interpreter.parent, prefix / "lib", prefix / "lib64", *packages])
    return Toolchain(
        paths=tuple(folder for folder in folders if folder.is_dir()),
        # Our own examples have reference values and validators.
        hidden=tuple(ours for folder in packages if (ours := folder / "judges" / "_bundled").is_dir()),
        commands={"python": interpreter, "python3": interpreter},
        environment={
            "PYTHONPATH": ":".join(map(str, packages)),
            "PYTHONUNBUFFERED": "1",
            "PYTHONHASHSEED": "0",
            "OPENBLAS_NUM_THREADS": "1",  # Each thread would reserve memory that counts against the limit.
            "OMP_NUM_THREADS": "1",
        },
    )
