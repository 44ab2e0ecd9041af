"""Anthropic's Message Batches."""

from collections.abc import Collection
from datetime import datetime

from judges.core.exchange import Failure
from judges.core.record import Json
from judges.providers.batch.api import BatchApi, BatchEnding, BatchRequest, SearchResult

_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


class AnthropicBatches(BatchApi):
    most_requests, most_bytes = 100_000, 100_000_000  # Its limit is 256 MB.

    @property
    def _url(self) -> str:
        return f"{self._live.url.partition('?')[0]}/batches"

    async def probe(self) -> None:
        await self._json("GET", self._url, params={"limit": 1})

    async def prepare(self, name: str, lines: list[BatchRequest]) -> Json:
        return {"requests": [{"custom_id": line.id, "params": line.body} for line in lines]}

    async def create(self, prepared: Json) -> str:
        return str((await self._json("POST", self._url, json=prepared))["id"])

    async def find(self, name: str, ids: Collection[str], since: datetime, known: Collection[str]) -> SearchResult:
        """A batch has no name here. Only its size shows until it has ended, and then its requests' ids do."""
        is_certain = True
        async for batch in self._pages(self._url, "after_id", 1000):
            if datetime.fromisoformat(batch["created_at"]) < since:
                break
            if batch["id"] in known or sum(batch["request_counts"].values()) != len(ids):
                continue
            if batch["processing_status"] != "ended":
                is_certain = False
            elif any(line["custom_id"] in ids for line in await self._lines(f"{self._url}/{batch['id']}/results")):
                return SearchResult(batch["id"])
        return SearchResult(None, is_certain)

    async def ending(self, batch: str, ids: Collection[str]) -> BatchEnding | None:
        found = await self._json("GET", f"{self._url}/{batch}")
        if found["processing_status"] != "ended":
            return None
        lines = {line["custom_id"]: line["result"] for line in await self._lines(f"{self._url}/{batch}/results")}
        results = {id_: self._result(each) for id_, each in lines.items() if each["type"] in ("succeeded", "errored")}
        counts = found["request_counts"]
        state = "cancelled" if counts["canceled"] else "expired" if counts["expired"] else "completed"
        return BatchEnding(state, results, are_the_rest_free=lines.keys() >= set(ids))

    async def cancel(self, batch: str) -> None:
        await self._call("POST", f"{self._url}/{batch}/cancel")

    def _result(self, result: Json) -> Json | Failure:
        if result["type"] == "succeeded":
            return dict(result["message"])
        error = result["error"].get("error", result["error"])
        return self._error(_STATUSES.get(error.get("type"), 500), error)
