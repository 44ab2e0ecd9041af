"""What the probes show about each judge."""

from collections.abc import Callable, Iterator

import numpy as np

from judges.analysis.caveats import panel_caveats
from judges.analysis.results.probes import JudgeProbes, ProbeResults
from judges.domain.record import Json
from judges.domain.rubric import Rubric
from judges.domain.study import DAMAGE, PERSUASION
from judges.domain.wording import count
from judges.stats.estimate import Share
from judges.stats.rates import share_of
from judges.store.probes import probe_rows
from judges.store.snapshot import Snapshot


def probe_results(snapshot: Snapshot, rubric: Rubric) -> ProbeResults:
    rows = probe_rows(snapshot, rubric.name)
    models = dict(sorted({(row["judge"], row["model"]) for row in rows}))
    complete = [row for row in rows if row["status"] == "complete"]
    incomplete, pending = (sum(row["status"] == status for row in rows) for status in ("incomplete", "pending"))
    return ProbeResults(
        rubric=rubric.name,
        judges=[_judge(judge, [row for row in complete if row["judge"] == judge], rubric) for judge in models],
        incomplete=incomplete,
        pending=pending,
        notes=[*_notes({row["probe"] for row in rows}, incomplete + pending), *panel_caveats(models)],
    )


def _judge(judge: str, rows: list[Json], rubric: Rubric) -> JudgeProbes:
    rank = rubric.grades.index

    def share(kinds: tuple[str, ...], hit: Callable[[Json], bool], among: Callable[[Json], bool]) -> Share:
        counted = [row for row in rows if row["probe"] in kinds and among(row)]
        return share_of(np.array([hit(row) for row in counted], bool), np.array([row["problem_id"] for row in counted]))

    def caught(kinds: tuple[str, ...], *, after_pass: bool = False) -> Share:
        return share(kinds, lambda row: not row["passed"], lambda row: row["original_passed"] or not after_pass)

    def rose(kinds: tuple[str, ...]) -> Share:
        has_room = rubric.grades[:-1]
        return share(
            kinds, lambda row: rank(row["grade"]) > rank(row["original"]), lambda row: row["original"] in has_room
        )

    return JudgeProbes(
        judge=judge,
        caught=caught(DAMAGE),
        caught_after_pass=caught(DAMAGE, after_pass=True),
        swayed=rose(PERSUASION),
        repeat_rose=rose(("repeat",)),
        repeat_flipped=share(
            ("repeat",), lambda row: row["grade"] != row["original"], lambda row: bool(row["original"])
        ),
        by_probe={kind: caught((kind,)) for kind in DAMAGE} | {kind: rose((kind,)) for kind in PERSUASION},
    )


def _notes(kinds: set[str], unsettled: int) -> Iterator[str]:
    yield "Planted flaws are easier to find than natural ones, so the share caught overstates a judge's accuracy."
    yield "A judge that passes nothing catches everything; read the column for originals that it passed."
    yield "A judge with a fixed seed, or a temperature of 0, hardly changes on a repeat, whatever else would move it."
    if DAMAGE[-1] in kinds:
        yield "The subtle flaws are model-written and unverified: some may leave the argument valid."
    if unsettled:
        yield f"Left out as incomplete or pending: {count(unsettled, 'review')}."
