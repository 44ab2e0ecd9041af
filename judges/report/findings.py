"""Everything that a report says, before it is put into words and HTML."""

from dataclasses import dataclass

from judges.analysis.results.ab import RubricTest
from judges.analysis.results.agreement import Agreement
from judges.analysis.results.calibration import Calibration
from judges.analysis.results.compare import AllComparisons
from judges.analysis.results.leaderboard import Leaderboard
from judges.analysis.results.probes import ProbeResults
from judges.analysis.results.status import Status
from judges.domain.record import Json
from judges.domain.rubric import Rubric
from judges.report.cases import Case


@dataclass(frozen=True)
class Findings:
    rubric: Rubric
    filters: tuple[str, ...]
    board: Leaderboard
    agreement: Agreement | None
    comparisons: AllComparisons | None
    rubric_tests: list[RubricTest]
    calibration: Calibration | None
    probes: ProbeResults | None
    status: Status
    judges: list[Json]
    cases: list[Case]
