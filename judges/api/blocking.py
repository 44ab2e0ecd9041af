"""Calling an async job as a plain function. It works inside a running event loop, such as Jupyter's."""

import asyncio
import functools
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Value = TypeVar("_Value")


def blocking(job: Callable[_Parameters, Coroutine[Any, Any, _Value]]) -> Callable[_Parameters, _Value]:
    """Run `job` on a loop in another thread. Each Ctrl-C reaches it as one cancellation.

    So does the first SIGTERM or SIGHUP, and the process exits once the job has stopped.
    """

    @functools.wraps(job)
    def wait(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Value:
        loop = asyncio.new_event_loop()
        task = loop.create_task(job(*args, **kwargs))
        done, closed = threading.Event(), threading.Event()
        received: list[int] = []

        def cancel(number: int, *_: object) -> None:
            # A closing terminal or a job scheduler may send its signal twice. Only a second Ctrl-C means "now".
            if number == signal.SIGINT or not received:
                received.append(number)
                with suppress(RuntimeError):  # The loop has just closed.
                    loop.call_soon_threadsafe(task.cancel)

        with _on_polite_signals(cancel):
            threading.Thread(target=_drive, args=(loop, task, done, closed), name="judges", daemon=True).start()
            while not (done if received else closed).is_set():
                try:
                    (done if received else closed).wait(0.2)  # On Windows, an endless wait ignores Ctrl-C.
                except KeyboardInterrupt:
                    cancel(signal.SIGINT)
        if received:
            raise KeyboardInterrupt if received[0] == signal.SIGINT else SystemExit(128 + received[0])
        return task.result()

    wait.__name__ = wait.__qualname__ = job.__name__.removesuffix("_async")
    return wait


@contextmanager
def _on_polite_signals(handler: Callable[..., None]) -> Iterator[None]:
    """Only for signals that would end the process. One that is handled or ignored, as under nohup, is left so."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in numbers if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, handler)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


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
