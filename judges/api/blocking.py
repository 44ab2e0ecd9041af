"""Calling an async job as a plain function. It works inside a running event loop, such as Jupyter's."""

import asyncio
import functools
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Value = TypeVar("_Value")


def blocking(job: Callable[_Parameters, Coroutine[Any, Any, _Value]]) -> Callable[_Parameters, _Value]:
    """Run `job` on a loop in another thread. Each Ctrl-C reaches it as one cancellation."""

    @functools.wraps(job)
    def wait(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Value:
        loop = asyncio.new_event_loop()
        task = loop.create_task(job(*args, **kwargs))
        done, closed = threading.Event(), threading.Event()
        threading.Thread(target=_drive, args=(loop, task, done, closed), name="judges", daemon=True).start()
        interrupted = False
        while not (done if interrupted else closed).is_set():
            try:
                (done if interrupted else closed).wait(0.2)  # On Windows, an endless wait ignores Ctrl-C.
            except KeyboardInterrupt:
                interrupted = True
                with suppress(RuntimeError):  # The loop has just closed.
                    loop.call_soon_threadsafe(task.cancel)
        if interrupted:
            raise KeyboardInterrupt
        return task.result()

    wait.__name__ = wait.__qualname__ = job.__name__.removesuffix("_async")
    return wait


def _drive(
    loop: asyncio.AbstractEventLoop, task: "asyncio.Task[Any]", done: threading.Event, closed: threading.Event
) -> None:
    try:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))
            done.set()  # Closing waits for helper threads, such as a download; an interrupted caller does not.
    finally:
        done.set()
        closed.set()
