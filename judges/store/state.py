"""What a study holds now, as the records that planning needs."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from judges.core.errors import InputError, retired_name, unknown_name
from judges.core.exchange import Failure, Reply, ToolResult
from judges.core.panel import Judge
from judges.core.record import Json
from judges.core.review import ReviewKey, Slot, Transcript
from judges.core.rubric import Rubric
from judges.core.study import IDENTITY, Problem
from judges.store.entries import Texts
from judges.store.journal import Entry
from judges.store.snapshot import Snapshot

SLOT = ", ".join(Slot._fields)

#: The parts of a content key, in the order that `_now.slots` joins them.
KEY_PARTS = ("problem", "reference", "submission", "rubric", "judge", "set of tools")

#: The columns that identify a row of each table that holds a present state.
_KEY_COLUMNS = {
    "bundled": ("path",),
    "problems": ("problem_id",),
    "submissions": IDENTITY,
    "rubrics": ("rubric",),
    "judges": ("judge",),
    "seats": ("rubric", "judge"),
}


class SlotState(NamedTuple):
    """Where one slot stands."""

    content_key: str
    status: str
    rounds: int


def slot_states(snapshot: Snapshot, *, of_probes: bool) -> dict[Slot, SlotState]:
    """Every slot that is not retired: those of submissions, or those of probes."""
    result = snapshot.connection.execute(
        f"SELECT {SLOT}, content_key, status, rounds FROM _now.plan WHERE (probe IS NOT NULL) = {of_probes}"
    )
    shared: dict[object, object] = {}  # One copy of each name, however many slots bear it.
    found = {}
    while rows := result.fetchmany(5000):
        for row in rows:
            values = list(map(shared.setdefault, row, row))
            found[Slot._make(values[:6])] = SlotState._make(values[6:])
    return found


def changes(snapshot: Snapshot, entries: Iterable[Entry]) -> Iterator[Entry]:
    """Those entries that say something new."""
    stored = {
        table: {
            tuple(row[column] for column in identity): row
            for row in snapshot.rows(f"SELECT * EXCLUDE (seq) FROM _now.{table}")
        }
        for table, identity in _KEY_COLUMNS.items()
    }
    for entry in entries:
        identity = tuple(entry.row[column] for column in _KEY_COLUMNS.get(entry.table, ()))
        if not identity or stored[entry.table].get(identity) != entry.row:
            yield entry


def texts(snapshot: Snapshot) -> Texts:
    return Texts({key for (key,) in snapshot.tuples("SELECT key FROM _log.texts")})


def pinned_files(snapshot: Snapshot) -> dict[str, str]:
    return dict(snapshot.tuples("SELECT path, text FROM _now.bundled"))


def problems(snapshot: Snapshot) -> dict[str, Problem]:
    rows = snapshot.rows(
        "SELECT problem_id AS id, title, statement, reference, data, tags FROM _now.problems WHERE "
        "statement IS NOT NULL"
    )
    return {row["id"]: Problem.model_validate(row) for row in rows}


def rubric_names(snapshot: Snapshot) -> list[str]:
    """In the order that the study met them."""
    query = "SELECT rubric FROM _log.rubrics SEMI JOIN rubrics USING (rubric) GROUP BY rubric ORDER BY min(seq)"
    return [name for (name,) in snapshot.tuples(query)]


def rubric(snapshot: Snapshot, name: str | None) -> Rubric:
    """The named rubric, or the study's only one."""
    stored = dict(snapshot.tuples("SELECT rubric, definition FROM rubrics ORDER BY rubric"))
    if name not in stored and (gone := retired(snapshot)["rubric"]) and (name in gone or not stored):
        raise retired_name("rubric", name if name in gone else min(gone))
    if not stored:
        raise InputError("The study holds no reviews yet. Run `judges grade` first.")
    if name is None and len(stored) > 1:
        raise InputError(
            f"The study has several rubrics: {', '.join(stored)}. Choose one with --rubric, or retire one."
        )
    if name is not None and name not in stored:
        raise unknown_name("rubric", name, stored)
    return Rubric.model_validate_json(stored[name or next(iter(stored))])


def scales(snapshot: Snapshot) -> set[str]:
    """The key of each rubric's scale. An audit's sheet may still come back on that of a retired one."""
    return {key for (key,) in snapshot.tuples("SELECT scale_key FROM _now.rubrics WHERE rubric NOT LIKE 'probe:%'")}


def default_judges(snapshot: Snapshot) -> list[Judge]:
    """The judges that were seated because no panel was given."""
    rows = snapshot.tuples(
        "SELECT definition FROM _now.judges WHERE by_default AND judge IN (SELECT judge FROM judges) ORDER BY seq"
    )
    return [Judge.model_validate_json(definition) for (definition,) in rows]


def judge_keys(snapshot: Snapshot, rubric: str) -> dict[str, str]:
    """The judges that have graded under a rubric."""
    return dict(
        snapshot.tuples(
            "SELECT judge, judge_key FROM _now.judges JOIN _now.seats USING (judge) WHERE rubric = ?", [rubric]
        )
    )


def names(snapshot: Snapshot) -> dict[str, set[str]]:
    """Every problem, solver, judge and rubric, retired ones too."""
    sources = {
        "problem": "problem_id FROM _log.problems",
        "solver": "solver FROM _log.submissions WHERE probe IS NULL",
        "judge": "judge FROM (SELECT judge FROM _log.judges WHERE model IS NOT NULL UNION SELECT judge "
        "FROM _log.imports)",
        "rubric": "rubric FROM _log.rubrics WHERE rubric NOT LIKE 'probe:%'",
    }
    return {
        kind: {name for (name,) in snapshot.tuples(f"SELECT DISTINCT {source}")} for kind, source in sources.items()
    }


def retired(snapshot: Snapshot) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {"problem": set(), "solver": set(), "judge": set(), "rubric": set()}
    for kind, name in snapshot.tuples("FROM _now.retired"):
        found[kind].add(name)
    return found


def imported_slots(snapshot: Snapshot, judges: list[str]) -> set[Slot]:
    return set(
        map(Slot._make, snapshot.tuples(f"SELECT {SLOT} FROM _now.imports WHERE list_contains(?, judge)", [judges]))
    )


def paid_slots(snapshot: Snapshot) -> set[Slot]:
    """The slots whose current review a model gave."""
    rows = snapshot.tuples(
        f"SELECT {SLOT} FROM _now.plan WHERE review_seq IN (SELECT seq FROM _log.reviews WHERE kind = 'model')"
    )
    return set(map(Slot._make, rows))


def transcripts(snapshot: Snapshot) -> dict[ReviewKey, Transcript]:
    """What was already paid for or computed in reviews that were interrupted."""
    unfinished = f"JOIN _now.plan USING ({SLOT}, content_key) WHERE status <> 'complete' AND round > rounds"
    found: dict[ReviewKey, Transcript] = defaultdict(Transcript)
    for *slot, key, round_, turn, outcome, error, message, finish_reason in snapshot.tuples(
        f"SELECT {SLOT}, content_key, round, turn, outcome, error, message, finish_reason FROM _log.requests "
        f"{unfinished} AND outcome IN ('answered', 'context_overflow') ORDER BY seq"
    ):
        answers = found[ReviewKey(Slot._make(slot), key, round_)].answers
        if turn <= len(answers) + 1:  # Otherwise the turn before it was lost to a damaged journal line.
            reply = Reply(message=json.loads(message), finish_reason=finish_reason) if message else None
            answers[turn - 1 :] = [reply or Failure(kind=outcome, detail=error)]
    for *slot, key, round_, turn, position, output, ran_code, span in snapshot.tuples(
        f"SELECT {SLOT}, content_key, round, turn, position, output, ran_code, span FROM _log.tool_results "
        f"{unfinished} ORDER BY seq"
    ):
        transcript = found[ReviewKey(Slot._make(slot), key, round_)]
        if turn <= len(transcript.answers):
            transcript.results[turn, position] = ToolResult(
                output=output, ran_code=ran_code, span=json.loads(span or "null")
            )
    return dict(found)


def past_costs(snapshot: Snapshot, rubrics: list[str]) -> dict[str, list[float]]:
    """By judge, what each of its current reviews under these rubrics cost."""
    rows = snapshot.tuples(
        """
        SELECT judge, list(cost_usd) FROM reviews
        WHERE kind = 'model' AND status <> 'pending' AND cost_usd > 0 AND list_contains(?, rubric) GROUP BY judge
        """,
        [rubrics],
    )
    return dict(rows)


def seats(snapshot: Snapshot, rubric: str) -> list[Json]:
    query = "SELECT judge, model, settings, tools FROM judges JOIN _now.seats USING (judge) WHERE rubric = ? ORDER BY 1"
    return snapshot.rows(query, [rubric])
