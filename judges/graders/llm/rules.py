"""The rules by which a review must agree with itself. One list both tells judges of them and enforces them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from judges.core.record import Json
from judges.core.rubric import Rubric


class Rule(NamedTuple):
    """One thing that a review with certain grades must satisfy."""

    name: str
    """By which `prompts/protocol.md.j2` states it."""
    grades: tuple[str, ...]
    """Those that it applies to."""
    fault: Callable[[Json], str | None]
    """What is wrong with a review that has one of those grades, if anything."""
    field: str | None = None

    def as_stated(self) -> Json:
        return {"name": self.name, "field": self.field, "grades": either(self.grades)}


def either(grades: tuple[str, ...]) -> str:
    """As in: `5`, `6` or `7`."""
    named = [f"`{grade}`" for grade in grades]
    return " or ".join(filter(None, (", ".join(named[:-1]), *named[-1:])))


def grades_with(rubric: Rubric, outcome: str) -> tuple[str, ...]:
    return tuple(step.grade for step in rubric.scale if step.outcome == outcome)


def rules_of(rubric: Rubric) -> list[Rule]:
    solved, partial = grades_with(rubric, "solved"), grades_with(rubric, "partial")
    by_section = [
        ("remaining_gaps", Rule("no_decisive_gap", solved, _decisive_gap)),
        ("obligations", Rule("obligations_met", solved, _open_obligation)),
        ("remaining_gaps", Rule("some_gap", partial, _no_gap)),
        ("overclaims", Rule("overclaim_listed", rubric.grades, _overclaim_unlike_its_list)),
    ]
    rules = [rule for section, rule in by_section if section in rubric.sections]
    rules += [_cap(rubric, name, field.caps_at) for name, field in rubric.fields.items() if field.caps_at]
    return [rule for rule in rules if rule.grades]


def broken_rules(rubric: Rubric, review: Json) -> Iterator[str]:
    return filter(None, (rule.fault(review) for rule in rules_of(rubric) if review["grade"] in rule.grades))


def _decisive_gap(review: Json) -> str | None:
    is_broken = any(gap["severity"] == "decisive" for gap in review["remaining_gaps"])
    return f"the grade is `{review['grade']}`, but a remaining gap is decisive" if is_broken else None


def _open_obligation(review: Json) -> str | None:
    """A whole proof can have minor gaps, and an obligation with one may fairly be called partly met."""
    statuses, lead = {each["status"] for each in review["obligations"]}, f"the grade is `{review['grade']}`, but"
    if "unmet" in statuses:
        return f"{lead} an obligation is not met"
    if "partly_met" in statuses and review.get("remaining_gaps") == []:
        return f"{lead} an obligation is not met in full, and no minor gap says what it lacks"
    return None


def _no_gap(review: Json) -> str | None:
    return (
        None
        if review["remaining_gaps"]
        else f"the grade `{review['grade']}` is partial, but no remaining gap is listed"
    )


def _overclaim_unlike_its_list(review: Json) -> str | None:
    if (review["overclaim"] == "detected") == bool(review["overclaims"]):
        return None
    listed = "some are" if review["overclaims"] else "none is"
    return f"`overclaim` is `{review['overclaim']}`, but {listed} listed in `overclaims`"


def _cap(rubric: Rubric, name: str, highest: str) -> Rule:
    fault = f"`{name}` is true, which caps the grade at `{highest}`"
    return Rule("capped", rubric.passing(highest)[1:], lambda review: fault if review[name] is True else None, name)
