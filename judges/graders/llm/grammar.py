"""A tighter schema for local models, which llama.cpp enforces token by token.

Small models run on until `max_tokens` and contradict themselves. Under this schema they can do
neither; the findings, and the grade among those that the findings allow, remain the model's choice.
"""

from copy import deepcopy

from judges.core.record import Json
from judges.core.rubric import Rubric

_ASSUMED_MAX_TOKENS = 4000
_SPARED = ("cited_results", "uncredited_work")


def bounded_and_consistent(schema: Json, rubric: Rubric, max_tokens: int | None) -> Json:
    room = max_tokens or _ASSUMED_MAX_TOKENS
    items = min(8, max(1, room // 500))
    if items == 1:  # There is no room for the sections that a review may lack.
        kept = {
            name: each for name, each in schema["properties"].items() if name not in _SPARED or name in rubric.fields
        }
        schema = schema | {"properties": kept, "required": list(kept)}
    bounded = _bounded(schema, items, characters=min(1000, max(40, room // 6)))
    branches = [final for branch in _by_outcome(bounded, rubric) for final in _by_overclaim(branch)]
    for name, field in rubric.fields.items():
        if field.caps_at:
            branches = [
                final for branch in branches for final in _by_cap(branch, name, rubric.passing(field.caps_at)[1:])
            ]
    return {"anyOf": branches}


def _by_cap(schema: Json, name: str, barred: tuple[str, ...]) -> list[Json]:
    free, capped = deepcopy(schema), deepcopy(schema)
    free["properties"][name], capped["properties"][name] = {"const": False}, {"const": True}
    allowed = capped["properties"]["grade"]["enum"] = [
        each for each in schema["properties"]["grade"]["enum"] if each not in barred
    ]
    return [free, capped] if allowed else [free]


def _bounded(node: Json, items: int, characters: int) -> Json:
    node = dict(node)
    if "anyOf" in node:
        node["anyOf"] = [_bounded(each, items, characters) for each in node["anyOf"]]
    if "properties" in node:
        node["properties"] = {name: _bounded(each, items, characters) for name, each in node["properties"].items()}
    if "items" in node:
        node |= {"items": _bounded(node["items"], items, characters), "maxItems": items}
    if node.get("type") == "string" and "enum" not in node:
        node["maxLength"] = characters
    return node


def _by_outcome(schema: Json, rubric: Rubric) -> list[Json]:
    branches = []
    for outcome in dict.fromkeys(step.outcome for step in rubric.scale):
        branch = deepcopy(schema)
        parts = branch["properties"]
        parts["grade"]["enum"] = [step.grade for step in rubric.scale if step.outcome == outcome]
        if outcome == "solved" and "obligations" in parts:
            parts["obligations"]["items"]["properties"]["status"]["enum"] = ["met"]
        if outcome == "solved" and "remaining_gaps" in parts:
            parts["remaining_gaps"]["items"]["properties"]["severity"]["enum"] = ["minor"]
        if outcome == "partial" and "remaining_gaps" in parts:
            parts["remaining_gaps"]["minItems"] = 1
        branches.append(branch)
    return branches


def _by_overclaim(schema: Json) -> list[Json]:
    if "overclaim" not in schema["properties"]:
        return [schema]
    some, none = deepcopy(schema), deepcopy(schema)
    some["properties"]["overclaims"]["minItems"] = 1
    some["properties"]["overclaim"]["enum"] = ["detected"]
    none["properties"]["overclaims"]["maxItems"] = 0
    none["properties"]["overclaim"]["enum"] = ["not_detected", "unknown"]
    return [some, none]
