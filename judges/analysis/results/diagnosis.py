"""What `doctor` returns."""

from dataclasses import asdict, dataclass

from judges.analysis.results.result import Result
from judges.analysis.results.table import Table
from judges.domain.record import Json


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Diagnosis(Result):
    ok: bool
    """Whether every judge answered usably. The rest of the machine is optional."""
    judges: list[Finding]
    machine: list[Finding]

    def _records(self) -> list[Json]:
        return [asdict(finding) for finding in (*self.judges, *self.machine)]

    def _tables(self) -> list[Table]:
        return [
            Table(
                title,
                ["", "state", ""],
                [[each.name, "ok" if each.ok else bad, each.detail] for each in findings],
                3,
            )
            for title, findings, bad in (
                ("Judges", self.judges, "FAILED"),
                ("This machine", self.machine, "missing"),
            )
        ]
