"""The batches that a study has out."""

from collections import defaultdict
from dataclasses import dataclass, field

from judges.core.batch import OPEN_STATES, Batch, OpenBatch, OutRequest
from judges.store.snapshot import Snapshot

_LIMIT_HOLDS = 7 * 86_400  # seconds; an account's limits rise as it spends


@dataclass(frozen=True)
class BatchHistory:
    """Of one judge."""

    open: list[OpenBatch] = field(default_factory=list)
    provider_ids: set[str] = field(default_factory=set)
    """Those of all the study's batches."""
    queue_limit: int | None = None

    @property
    def requests(self) -> list[OutRequest]:
        return [request for each in self.open for request in each.requests.values()]


def batch_histories(snapshot: Snapshot) -> dict[str, BatchHistory]:
    """By judge, for those that have had a batch."""
    batches = [Batch(**row) for row in snapshot.rows("SELECT * EXCLUDE (seq) FROM _now.batches ORDER BY seq")]
    if not batches:
        return {}
    out: dict[str, dict[str, OutRequest]] = defaultdict(dict)
    for row in snapshot.rows(
        """
        SELECT sent.* EXCLUDE (seq, recorded_at), text AS options_json
        FROM (FROM _log.sent ANTI JOIN _log.requests USING (request_id)) AS sent JOIN _log.texts ON key = options_key
        WHERE batch IS NOT NULL ORDER BY sent.seq
        """
    ):
        out[row["batch"]][row["request_id"]] = OutRequest(row, row.pop("options_json"))
    ids = {batch.provider_id for batch in batches if batch.provider_id}
    limits = {each.judge: each.queue_limit for each in batches if each.queue_limit and each.seconds_old < _LIMIT_HOLDS}
    found = {judge: BatchHistory([], ids, limits.get(judge)) for judge in {batch.judge for batch in batches}}
    for batch in batches:
        if batch.state in OPEN_STATES:
            found[batch.judge].open.append(OpenBatch(batch, out[batch.batch]))
    return found
