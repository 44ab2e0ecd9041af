"""A deterministic check, and what it finds."""

from typing import Literal

from pydantic import PositiveFloat

from judges.core.record import Json, Name, Record

#: The name under which a check's reviews are filed.
CHECK = "check"
BUNDLED_CHECKS = ("final-answer", "computed-solution", "lean-proof")


class Check(Record):
    use: Name
    """A bundled check, or the user's own function as `file.py:name`."""
    final: tuple[Literal["accepted", "rejected"], ...] = ("accepted", "rejected")
    """The results that settle a submission. Any other goes to the judges."""
    seconds: PositiveFloat | None = None
    source: str | None = None
    """The text of the user's file."""


class Verdict(Record):
    result: Literal["accepted", "rejected", "undecided", "incomplete"]
    """`incomplete` means that the check itself failed, which says nothing about the submission."""
    reason: str
    details: Json = {}


class ToolchainError(Exception):
    """This machine cannot run the check. The review stays pending."""
