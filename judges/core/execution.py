"""A run of untrusted code: its limits, and how it went."""

from pydantic import Field, PositiveFloat, PositiveInt

from judges.core.record import Record


class Limits(Record):
    seconds: PositiveFloat = 60
    memory_mb: int = Field(default=2048, ge=64)
    disk_mb: int = Field(default=256, ge=1)
    processes: int = Field(default=64, ge=8)
    output_bytes: PositiveInt = 16_000
    """For each of stdout and stderr. The middle of a longer output is left out, with a note."""


class Execution(Record):
    exit_code: int | None
    stopped_by: str | None = None
    """The limit that ended it, if one did."""
    stdout: str
    stderr: str
    is_output_whole: bool = True

    @property
    def ending(self) -> str:
        return f"stopped by {self.stopped_by}" if self.stopped_by else f"exit code {self.exit_code}"
