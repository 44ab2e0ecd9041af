"""Telling a model's answer from the thinking that comes before it in the same text.

A server that does not separate the two leaves the thinking in the text. Often only its closing tag is there, because
the chat template supplied the opening one.
"""

import re

from judges.core.model_json import json_objects

_TAGS = "think|thinking|thought|reasoning|scratchpad|seed:think"
_END = re.compile(
    rf"</(?:{_TAGS})>|\[/THINK\]|◁/think▷|<\|END_THINKING\|>|<\|end_of_thought\|>|<channel\|>"
    r"|<\|channel\|>(?:final|commentary)|assistantfinal|\[BEGIN FINAL RESPONSE\]"
    r"|(?m:^Here is my response:)",
    re.I,
)
#: As Open WebUI passes thinking on.
_FOLDED = re.compile(r'\A\s*<details type="reasoning".*?(</details>|\Z)', re.S)
_START = re.compile(
    rf"<(?:{_TAGS})>|\[THINK\]|◁think▷|<\|START_THINKING\|>|<\|begin_of_thought\|>|<\|channel>thought"
    r"|<\|channel\|>analysis",
    re.I,
)


def after_thinking(text: str) -> str:
    """What follows the last thinking. It is empty if the thinking never ends.

    A tag inside a JSON object is a quotation, as when a review quotes a submission, and ends or begins nothing.
    """
    text = _FOLDED.sub("", text)
    while end := _first_outside_json(_END, text):
        text = text[end.end() :]
    return "" if _first_outside_json(_START, text) else text


def _first_outside_json(tag: re.Pattern[str], text: str) -> re.Match[str] | None:
    if not tag.search(text):
        return None
    objects = list(json_objects(text))
    outside = (
        found for found in tag.finditer(text) if not any(each.start < found.start() < each.end for each in objects)
    )
    return next(outside, None)
