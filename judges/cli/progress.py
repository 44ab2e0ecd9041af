"""A bar for each judge on a terminal; a plain line now and then elsewhere."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import timedelta

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from judges.cli.console import console, is_terminal, plain
from judges.core.wording import dollars
from judges.run.seat import JudgeWorker

_LINE_EVERY = 15  # seconds


@asynccontextmanager
async def showing_progress(seats: Mapping[str, JudgeWorker]) -> AsyncIterator[None]:
    out, began = console("stderr"), time.monotonic()
    if is_terminal(out):
        with Live(console=out, get_renderable=lambda: _bars(seats, began), refresh_per_second=2):
            yield
        return
    printed: dict[str, int] = {}

    def print_news() -> None:
        for name, seat in seats.items():
            if printed.get(name) != seat.tally.done:
                printed[name] = seat.tally.done
                out.print(plain(f"{name}: {', '.join(filter(None, _figures(seat, began)))}"))

    async def keep_printing() -> None:
        while True:
            await asyncio.sleep(max(_LINE_EVERY, (time.monotonic() - began) / 20))
            print_news()

    printing = asyncio.create_task(keep_printing())
    try:
        yield
    finally:
        printing.cancel()
        print_news()


def _bars(seats: Mapping[str, JudgeWorker], began: float) -> Table:
    grid = Table.grid(padding=(0, 2))
    for name, seat in seats.items():
        bar = ProgressBar(total=seat.tally.total, completed=seat.tally.done, width=20)
        grid.add_row(plain(name), bar, *_figures(seat, began))
    return grid


def _figures(seat: JudgeWorker, began: float) -> list[str]:
    tally = seat.tally
    if tally.done == tally.total:
        outlook = "done"
    elif seat.line.is_closed:
        outlook = "stopped"
    else:
        seconds = (time.monotonic() - began) * (tally.total - tally.done) / (tally.done or 1)
        outlook = f"{timedelta(seconds=round(seconds))} left" if tally.done else "waiting"
    return [
        f"{tally.done:,}/{tally.total:,}",
        f"{tally.incomplete:,} incomplete" if tally.incomplete else "",
        "cost unknown" if tally.cost_usd is None else dollars(tally.cost_usd),
        outlook,
    ]
