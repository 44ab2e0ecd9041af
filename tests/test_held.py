"""Submissions that a study holds stay as an earlier release read them, until the user asks otherwise."""

from contextlib import contextmanager
from unittest import mock

import pytest

from judges.inputs.held import Held
from tests.conftest import run, sql, write, write_jsonl
from tests.pdfs import pdf

CHAT = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Because."}]
SOURCES = {
    "thinking": {"t/s/p.md": "<think>Hm.</think>Because."},
    "includes": {"t/s/p/main.tex": "\\begin{document}\\input{a}", "t/s/p/a.tex": "Because."},
    "pdf": {"t/s/p/paper.pdf": pdf("Because.")},
    "json": {"t/submissions.jsonl": [{"problem_id": "p", "solver": "s", "response": CHAT}]},
    "list": {"t/submissions.jsonl": [{"problem_id": "p", "solver": "s", "response": ["Because."]}]},
}


@contextmanager
def literal_reading():
    with (
        mock.patch.object(Held, "reading", lambda self, literal, read: [literal]),
        mock.patch("judges.run.plan.require_readable"),
    ):
        yield


def lay_out(files):
    write("t/problems/p.md", "Why?")
    for name, content in files.items():
        (write_jsonl if isinstance(content, list) else write)(name, content)


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.slow
def test_a_better_reading_regrades_only_on_request_and_then_stays(study, provider, name):
    lay_out(SOURCES[name])
    with literal_reading():
        run("grade", "t")
    assert "keeps 1 submission as an earlier release read" in run("grade", "t").stderr
    assert len(provider.calls) == 1
    assert "supersedes 1 paid review" in run("grade", "t", "--update-rubric").stderr
    assert "keeps 1 submission" not in run("grade", "t").stderr
    assert len(provider.calls) == 2
    assert sql("SELECT text FROM submissions")[0].endswith("Because.")


@pytest.mark.slow
def test_nothing_more_is_spent_on_a_pdf_that_was_read_as_empty(study, provider):
    lay_out(SOURCES["pdf"])
    with literal_reading():
        run("grade", "t")
    study.panel("a", "b")
    assert "--update-rubric reads its files anew" in run("grade", "t", exits=2).stderr
    assert len(provider.calls) == 1


@pytest.mark.slow
def test_an_epoch_that_was_only_a_tag_stays_attempt_1(study, provider):
    study.submit("A proof.", epoch=3)
    with literal_reading():
        study.grade()
    assert "Nothing to send" in study.grade().stderr
    run("import", write("g.csv", "problem_id,solver,epoch,judge,grade\np1,s,3,x,solved"), "--expert")
    assert sql("SELECT DISTINCT attempt FROM reviews") == [1]
