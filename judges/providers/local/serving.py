"""Starting and stopping the servers that a panel's local judges need."""

import asyncio
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import IO

from judges.core.errors import InputError
from judges.core.extras import has_extra, lacks_extra
from judges.core.panel import Judge
from judges.providers.local.weights import gguf_file


@asynccontextmanager
async def served(judges: Iterable[Judge]) -> AsyncIterator[list[Judge]]:
    """The same judges, the local ones with the address of a running server. Seats share a model's server."""
    judges = list(judges)
    slots: dict[str, int] = defaultdict(int)
    for judge in judges:
        if judge.is_local:
            slots[judge.model] += judge.concurrency
    if slots and not has_extra("local"):
        raise InputError(
            f"{lacks_extra('A local judge', 'local')}\n"
            "Or use hosted judges: set a provider's key, such as OPENROUTER_API_KEY, or give --panel."
        )
    files = {model: await asyncio.to_thread(gguf_file, model) for model in slots}
    with ExitStack() as stack:
        addresses = {}
        for model, path in files.items():
            # llama.cpp's threads spin while they wait, so more threads than cores is very slow.
            process, output = stack.enter_context(_server(path, slots[model], max(1, _cores() // len(files))))
            addresses[model] = await asyncio.to_thread(_address, model, process, output)
        yield [
            judge.model_copy(update={"api_base": addresses[judge.model]}) if judge.is_local else judge
            for judge in judges
        ]


@contextmanager
def _server(path: Path, slots: int, threads: int) -> Iterator[tuple["subprocess.Popen[str]", IO[bytes]]]:
    command = [
        sys.executable,
        "-P",
        str(Path(__file__).with_name("server.py")),
        str(path),
        str(slots),
        str(threads),
    ]
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(  # In a session of its own, so that the first Ctrl-C lets it finish its replies.
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            text=True,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield process, output
        finally:
            process.kill()


def _address(model: str, process: "subprocess.Popen[str]", output: IO[bytes]) -> str:
    for line in process.stdout or ():
        if line.startswith("http://"):
            return f"{line.strip()}/v1"
    output.seek(0)
    last_words = " ".join(output.read().decode(errors="replace").splitlines()[-3:])
    raise InputError(f"llama.cpp could not load {model}. Check that it is a whole GGUF file. It said: {last_words}")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
