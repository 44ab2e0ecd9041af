"""What was stored with a release opens whole, and what was written against it keeps working.

The fixtures were written by the released code, with scripted judges: see `tests/release/record.py`.
"""

import json
import tarfile
from pathlib import Path

import pytest

import judges
from tests.conftest import ROOT, run, run_json, sql
from tests.release import study as pinned
from tests.release.surface import surface

FIXTURES = ROOT / "tests" / "fixtures"
#: Sentences for people, which may be reworded.
PROSE = {"notes"}


@pytest.fixture(params=[1], ids="release {}".format)
def release(request, provider):
    """Unpacks the release's study into the working folder, and gives what that release read from it."""
    with tarfile.open(FIXTURES / f"release-{request.param}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.11.4 added it.
        archive.extractall()
    pinned.write_panel(provider.address)
    provider.script = pinned.judge
    expected = json.loads(Path("expected.json").read_text(encoding="utf-8"))
    return expected | {"surface": (FIXTURES / f"release-{request.param}-surface.txt").read_text().splitlines()}


def assert_holds(found, expected, where):
    """Everything that was there still is. Keys may have been added."""
    if isinstance(expected, dict):
        for key in expected:
            assert key in found, f"{where}.{key}"
            if key not in PROSE:
                assert_holds(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for at, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{where}[{at}]")
    else:
        assert found == (pytest.approx(expected) if isinstance(expected, float) else expected), where


def rows_of(view, columns):
    """In the form of `sql --json`, without the sums' last digits, which depend on the order of adding."""
    return comparable(judges.open().rows(f"SELECT {', '.join(map(json.dumps, columns))} FROM {view}"))


def comparable(rows):
    rounded = json.loads(json.dumps(rows, default=str), parse_float=lambda number: round(float(number), 10))
    return sorted(json.dumps(row, sort_keys=True) for row in rounded)


def test_the_study_opens_whole_and_reading_changes_no_file(release):
    before = [path.read_bytes() for path in sorted(Path().glob("judges.duckdb*"))]
    for question in ("status", "show p1"):
        assert_holds(run_json(*question.split()), release["answers"][question], question)
    assert [path.read_bytes() for path in sorted(Path().glob("judges.duckdb*"))] == before


def test_after_its_upgrade_every_view_and_figure_is_as_it_was(release):
    run("retire", "--judge", "retired")  # It is retired already, so this writes and changes nothing.
    assert not Path("judges.duckdb.journal").exists()
    for view, rows in release["views"].items():
        assert rows_of(view, rows[0]) == comparable(rows), view
    for question, answer in release["answers"].items():
        assert_holds(run_json(*question.split()), answer, question)


@pytest.mark.slow
@pytest.mark.sandbox
def test_the_stopped_review_resumes_at_its_turn_and_nothing_else_is_paid_for_again(release, provider):
    run("grade", "study")
    [resumed] = provider.calls
    assert resumed.body == release["in_flight"]
    assert sql("SELECT grade, code_runs FROM reviews WHERE solver = 'gamma' AND judge = 'runner'") == [
        ("nontrivial", 1)
    ]

    run(
        "retire", "--solver", "gamma"
    )  # It came after the other rubrics and the probes, and would be new work for them.
    paid = "SELECT count(*) FROM review_history WHERE kind = 'model'"
    history, grades = sql(paid), sql("SELECT grade FROM reviews ORDER BY rubric, problem_id, solver, judge, repeat")
    assert "5 stored verdicts were checked again: 0 changed" in run(*pinned.GRADE).stderr  # By the later final-answer.
    run("grade", "study", "--repeats", "2")
    run(*pinned.PROBE)
    assert (len(provider.calls), sql(paid)) == (1, history)
    assert sql("SELECT grade FROM reviews ORDER BY rubric, problem_id, solver, judge, repeat") == grades


@pytest.mark.slow
@pytest.mark.sandbox
def test_the_public_surface_has_lost_nothing(release):
    keys = {f"json {key}" for job in pinned.JOBS for key in pinned.json_keys(run_json(*job), job[0])}
    assert set(release["surface"]) - {*surface("judges.duckdb"), *keys} == set()


@pytest.mark.slow
def test_the_study_goes_on_without_masking_names(release):
    assert sql("SELECT text FROM _now.bundled WHERE path = 'prompts/defaults.yaml'") == ["mask_solver: false"]
    assert "supersedes" not in run("grade", "study", "--dry-run").stderr
    assert "the rubric" in run("grade", "study", "--dry-run", "--update-rubric").stderr
