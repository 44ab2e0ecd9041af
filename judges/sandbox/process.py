"""Running one program in the sandbox, within limits of time, memory and output."""

import asyncio
import os
import selectors
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from judges.core.execution import Execution, Limits
from judges.core.machine import CORES
from judges.sandbox.advice import is_installed
from judges.sandbox.bubblewrap import NOBODY, Toolchain, command_line

_Value = TypeVar("_Value")

_WATCH_EVERY = 0.1  # seconds
_FLOOD = 64_000_000  # bytes of output beyond the limit, after which a program is stopped

# One program for each core, so that a time limit means the same however busy the run is.
_POOL = ThreadPoolExecutor(CORES, thread_name_prefix="sandbox")


class SandboxError(Exception):
    """The sandbox could not be set up, so the program did not run."""


async def on_free_core(work: Callable[[], _Value]) -> _Value:
    """Do work that uses the sandbox, once a core is free."""
    return await asyncio.get_running_loop().run_in_executor(_POOL, work)


def run(program: Sequence[str], files: Mapping[str, bytes], toolchain: Toolchain, limits: Limits) -> Execution:
    """Run `program` in a fresh folder that holds `files`. Nothing that it does outlasts the call."""
    if not is_installed():
        raise SandboxError("bubblewrap is not installed")
    try:
        with tempfile.TemporaryDirectory(prefix="judges-sandbox-") as folder:
            given = Path(folder) / "input"
            _lay_out(files, given)
            size = sum(len(content) + 4096 for content in files.values())
            # The marker shows that set-up ended and the program began; only then is a failure the program's.
            marked = ["sh", "-c", 'printf + && exec "$@"', "sh", *program]
            execution = _watch(command_line(marked, toolchain, limits, given, size), limits)
    except OSError as error:
        raise SandboxError(str(error)) from None
    if not execution.stdout.startswith("+"):
        raise SandboxError(execution.stderr.strip() or f"it did not start ({execution.ending})")
    return execution.model_copy(update={"stdout": execution.stdout[1:]})


def _lay_out(files: Mapping[str, bytes], root: Path) -> None:
    root.mkdir()
    for name, content in files.items():
        path = root / name
        if not path.resolve().is_relative_to(root.resolve()):
            raise SandboxError(f"{name} lies outside the working folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    if os.geteuid() == 0:  # It will run as `nobody`, who must read these.
        for path in (root, *root.rglob("*")):
            os.chown(path, NOBODY, NOBODY)


def _watch(command: list[str], limits: Limits) -> Execution:
    began = watched_at = time.monotonic()
    out, err = _Capture(limits.output_bytes), _Capture(limits.output_bytes)
    stopped_by = None
    with (
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd="/",
            env={"PATH": os.environ.get("PATH", os.defpath)},  # bubblewrap's own is visible inside, in /proc.
            start_new_session=True,
        ) as process,
        selectors.DefaultSelector() as pipes,
    ):
        assert process.stdout is not None
        assert process.stderr is not None
        pipes.register(process.stdout, selectors.EVENT_READ, out)
        pipes.register(process.stderr, selectors.EVENT_READ, err)
        try:
            while not stopped_by and (pipes.get_map() or process.poll() is None):
                for pipe, _ in pipes.select(_WATCH_EVERY if pipes.get_map() else 0.005):
                    if not pipe.data.read(pipe.fd):
                        pipes.unregister(pipe.fileobj)
                if time.monotonic() - watched_at > _WATCH_EVERY:
                    watched_at = time.monotonic()
                    stopped_by = _limit_passed(process.pid, watched_at - began, out.dropped + err.dropped, limits)
        finally:
            process.kill()
    return Execution(
        exit_code=None if stopped_by else process.returncode,
        stopped_by=stopped_by,
        stdout=out.text(),
        stderr=err.text(),
        is_output_whole=not out.dropped,
    )


def _limit_passed(pid: int, seconds: float, dropped: int, limits: Limits) -> str | None:
    import psutil

    if seconds > limits.seconds:
        return f"the time limit of {limits.seconds:g} s"
    if dropped > _FLOOD:
        return "the limit on output"
    used = 0  # The kernel limits each process by itself; this limits them together.
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                memory = process.memory_info()
                used += memory.rss - memory.shared
    return f"the memory limit of {limits.memory_mb:,} MB" if used > limits.memory_mb * 2**20 else None


class _Capture:
    """Keeps the beginning and the end of a stream, and says how much lay between."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept = bytearray()
        self.dropped = 0

    def read(self, descriptor: int) -> bool:
        chunk = os.read(descriptor, 65_536)
        self._kept += chunk
        if (excess := len(self._kept) - self._limit) > 0:
            del self._kept[self._limit // 2 : self._limit // 2 + excess]
            self.dropped += excess
        return bool(chunk)

    def text(self) -> str:
        gap = f"\n[{self.dropped:,} bytes of output left out]\n".encode() if self.dropped else b""
        return (self._kept[: self._limit // 2] + gap + self._kept[self._limit // 2 :]).decode(errors="replace")
