"""Cancelling a study's batches."""

import logging
from contextlib import AsyncExitStack
from pathlib import Path

from judges.analysis.status import Status
from judges.api.arguments import DEFAULT_DB, PanelLike, PathLike, database_path
from judges.api.blocking import blocking
from judges.api.job import choose_panel
from judges.api.results import Results
from judges.core.errors import InputError
from judges.core.wording import count
from judges.run.batches import Batches
from judges.run.machines import BatchClients
from judges.store import snapshot, state
from judges.store.batches import batch_histories
from judges.store.writer import Writer

log = logging.getLogger(__name__)


@blocking
async def cancel(
    folder: PathLike | None = None,
    *,
    panel: PanelLike | None = None,
    judge: str | None = None,
    forget: bool = False,
    db: PathLike = DEFAULT_DB,
) -> Status:
    """Cancel the batches that are out, and keep what they have finished. Their other reviews stay pending.

    A provider takes some minutes to stop. The next `grade` or `cancel` collects those that have not stopped yet.

    Args:
        folder: A study folder, for its panel.
        panel: The panel that sent the batches, which has their addresses and keys. By default as for `grade`.
        judge: Cancel only this judge's.
        forget: Also give up any batch that cannot be reached. If it does run, it is paid for and its replies are lost.
        db: The study's database.

    Returns:
        The study's status, whose `batches` are those that are still out.
    """
    database = database_path(db)
    snapshot.check(database)
    async with AsyncExitStack() as stack:
        writer = stack.enter_context(Writer(database))
        with snapshot.read_state(database) as study:
            histories, earlier = batch_histories(study), state.default_judges(study)
        out = {name: history for name, history in histories.items() if history.open and judge in (None, name)}
        if not out:
            raise InputError(f'Judge "{judge}" has no batch out.' if judge else "The study has no batch out.")
        clients = BatchClients(choose_panel(panel, [Path(folder)] if folder else [], earlier)[0], stack)
        for name, history in out.items():
            batches = Batches(clients.for_batch, history, writer)
            settled = await batches.collect()
            await batches.cancel()
            settled += await batches.collect()
            for batch, error in list(batches.errors.items()):
                if forget:
                    await batches.forget(batch)
                outcome = "It was given up." if forget else "If it is lost for good, --forget gives it up."
                log.warning(
                    f'Judge "{name}": batch {batch} cannot be reached: {error.failure.detail.rstrip(".")}. {outcome}'
                )
            answered = count(sum(each.attempt.is_answer for each in settled), "answered request")
            log.info(f'Judge "{name}": kept {answered}; {count(len(batches.requests), "request")} still out.')
    return Results(database).status()
