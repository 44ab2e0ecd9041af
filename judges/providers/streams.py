"""A streamed chat completion, put together into the body that it would have had unstreamed."""

import json
from collections import defaultdict

from judges.core.record import Json

#: The fields of a message whose text arrives in pieces.
_TEXT_FIELDS = ("content", "reasoning_content", "reasoning", "refusal")


class ChatStream:
    """Feed it the bytes of the server-sent events as they arrive."""

    def __init__(self) -> None:
        self.is_done = False
        """Whether the server has said that nothing follows."""
        self.undecodable: str | None = None
        """All that was received, if some of it could not be read."""
        self._unread = b""
        self._envelope: Json = {}
        self._finish_reason: str | None = None
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._other_fields: Json = {}
        self._calls: list[Json] = []
        self._latest_call: dict[object, Json] = {}
        """By the index that the chunks give."""

    @property
    def has_ended(self) -> bool:
        """Whether the server said how the reply ended. Without that, it may be only the beginning of one."""
        return self._finish_reason is not None or "error" in self._envelope

    def feed(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and (event := line[5:].strip().decode(errors="replace")):
                self._add_event(event)

    def body(self) -> Json:
        message = self._other_fields | {name: "".join(pieces) for name, pieces in self._texts.items()}
        if self._calls:
            message["tool_calls"] = self._calls
        choice = {"index": 0, "finish_reason": self._finish_reason, "message": message}
        return self._envelope | {"object": "chat.completion", "choices": [choice]}

    def _add_event(self, event: str) -> None:
        if event == "[DONE]":
            self.is_done = True
        elif self.undecodable is not None:
            self.undecodable += f"\n{event}"
        else:
            try:
                self._add_chunk(json.loads(event))
            except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
                self.undecodable = f"{json.dumps(self.body())}\n{event}"

    def _add_chunk(self, chunk: Json) -> None:
        choices = chunk.pop("choices", None) or [{}]
        self._envelope |= {name: value for name, value in chunk.items() if value is not None}
        self._finish_reason = choices[0].get("finish_reason") or self._finish_reason
        for name, value in (choices[0].get("delta") or {}).items():
            if not value:
                continue
            if name == "tool_calls":
                for piece in value:
                    self._add_to_call(piece)
            elif name in _TEXT_FIELDS:
                self._texts[name].append("" + value)  # It must fail here, not in `body`, if it is no text.
            elif isinstance(value, list):
                self._other_fields.setdefault(name, []).extend(value)
            else:
                self._other_fields[name] = value

    def _add_to_call(self, piece: Json) -> None:
        """A new id begins a new call: some servers give every call the index 0."""
        index, function = piece.pop("index", 0), piece.pop("function", None) or {}
        call = self._latest_call.get(index)
        if call is None or (piece.get("id") and call.get("id") not in (None, piece["id"]) and function.get("name")):
            call = self._latest_call[index] = {"function": {"name": "", "arguments": ""}}
            self._calls.append(call)
        call |= {name: value for name, value in piece.items() if value and name not in call}
        call["function"]["name"] = call["function"]["name"] or function.get("name") or ""
        call["function"]["arguments"] += function.get("arguments") or ""
