"""Gathering a study's results for the report, and writing it."""

from pathlib import Path

from judges.analysis.ab import ab
from judges.analysis.agreement import agreement
from judges.analysis.calibration import calibrate
from judges.analysis.compare import compare_all
from judges.analysis.leaderboard import leaderboard
from judges.analysis.probes import probe_results
from judges.analysis.scope import Scope
from judges.analysis.status import status
from judges.domain.errors import InputError
from judges.report.cases import cases_of
from judges.report.document import document
from judges.report.findings import Findings
from judges.store import snapshot, state

_MOST_COMPARED = 15  # solvers


def write_report(database: Path, path: Path, scopes: list[Scope], by: str | None) -> Path:
    """The first scope is the report's subject; the others are the study's other rubrics."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: the report's name must end in .html.")
    scope, rubric = scopes[0], scopes[0].grades.rubric
    board = scope.analyse(leaderboard, by)
    if not board.solvers:
        raise InputError("No review matches, so there is nothing to report.")
    with snapshot.read(database) as study:
        probes = probe_results(study, rubric)
        findings = Findings(
            rubric=rubric,
            filters=scope.filters,
            board=board,
            agreement=agreement(scope) if len(scope.panel) > 1 else None,
            comparisons=compare_all(scope) if 1 < len(board.solvers) <= _MOST_COMPARED else None,
            rubric_tests=[ab(scope, other) for other in scopes[1:]],
            calibration=calibrate(scope) if scope.grades.experts else None,
            probes=probes if probes.judges else None,
            status=status(study),
            judges=state.seats(study, rubric.name),
            cases=cases_of(study, scope),
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(document(findings), encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from None
    return path
