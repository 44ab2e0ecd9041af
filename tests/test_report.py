"""The report, in a real browser."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from judges.report.html.markup import rendered

from tests.conftest import import_rows, run
from tests.provider import Answer, review

NOWHERE = "http://127.0.0.1:1/x"
HOSTILE = (
    f"</script><script>document.title = 'owned'</script><!-- <img src='{NOWHERE}' onerror='document.title = 1'> "
    f"![a]({NOWHERE}) [b](javascript:alert(1)) <{NOWHERE}> $\\href{{{NOWHERE}}}{{c}}$ $\\text{{<img src=x>}}$"
)


def opened(page, *options):
    run("report", "-o", "report.html", *options)
    page.goto(Path("report.html").resolve().as_uri())
    return page


def visible(page):
    return page.locator("#grid a:visible").count()


@pytest.mark.slow
@pytest.mark.browser
def test_a_reader_filters_opens_a_submission_and_follows_a_quote(study, provider, page):
    study.submit("So $\\frac{a}{b} < 1$ for **all** n. Then $\\oops{x$.", "A zebra.", solvers=["x", "y"])
    study.rows[0]["field"] = "algebra"
    study.save()
    study.panel("a", "b")
    overclaim = {"kind": "finite_as_general", "quote": "a/b < 1 for all n", "explanation": "Only $n = 1$."}

    def script(call):
        if "zebra" in call.text or call.model == "b":
            return review()
        if not call.tool_results:
            return Answer(calls=[("search_files", {"query": "all"})])
        return review("trivial", overclaims=[overclaim], overclaim="detected")

    provider.script = script
    study.grade("--rubric", "open-problem", "--rubric", "open-problem-strict")
    opened(page)
    assert "75.0% of problems" in page.inner_text(".finding")
    for words in ("No expert has audited", "finite as general", "open-problem against open-problem-strict", "openai/a"):
        assert words in page.inner_text("main")

    for name, choice, left in (
        ("solver", "x", 2),
        ("grade", "trivial", 2),
        ("tag", "field=algebra", 1),
        ("dispute", "on passing", 2),
    ):
        page.select_option(f"[name={name}]", label=choice)
        assert visible(page) == left
        page.select_option(f"[name={name}]", index=0)
    page.fill("[name=words]", "ZEBRA")
    assert page.inner_text("output") == "2 of 4 submissions"
    page.fill("[name=words]", "")

    page.locator("#grid a").first.focus()
    page.keyboard.press("Enter")
    page.click("dialog button.quote")
    assert page.locator("mark.chosen mfrac").count() == 1
    assert page.inner_text("dialog code.latex") == "$\\oops{x$"
    assert page.locator("dialog pre").first.is_hidden()
    page.reload()
    assert page.inner_text("#case-title") == "p1 by x"
    page.keyboard.press("Escape")
    page.wait_for_selector("#grid a:focus")

    for kind, start in (("svg", b"<svg"), ("png", b"\x89PNG")):
        with page.expect_download() as download:
            page.locator(f"[data-save={kind}]").first.click()
        assert download.value.path().read_bytes().startswith(start)
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.locator("html").evaluate("page => page.scrollWidth") <= 375


@pytest.mark.slow
@pytest.mark.browser
def test_markup_from_anywhere_stays_inert(study, provider, page):
    study.submit(HOSTILE, solvers=[HOSTILE], problem=HOSTILE, problem_id=HOSTILE, field="<img src=x>")
    gap = {"description": HOSTILE, "severity": "decisive", "quote": "<script>document.title"}
    provider.says(
        Answer(calls=[("search_files", {"query": "img"})]), review("trivial", summary=HOSTILE, remaining_gaps=[gap])
    )
    study.grade()
    opened(page).click("#grid a")
    assert "<script>document.title = 'owned'</script>" in page.inner_text(".work")
    assert page.locator("img, dialog script, #case-body a, #case-body [href], #case-body [src], [onerror]").count() == 0
    assert page.title() == "Grading report: open-problem"


@pytest.mark.slow
@pytest.mark.browser
def test_a_report_too_large_says_what_it_left_out_and_keeps_the_disputes(page, monkeypatch):
    monkeypatch.setattr("judges.report.html.document._MOST_CELLS", 3)
    monkeypatch.setattr("judges.report.html.cases._DETAIL_CHARACTERS", 0)
    import_rows(
        [(f"p{n}", "s", judge, "solved" if (n, judge) == (8, "a") else "trivial") for n in range(9) for judge in "ab"]
    )
    import_rows([("p8", "s", "ann", "trivial")], "--expert")
    assert "lacks 6 problems" in opened(page).inner_text("#left-out")
    page.click("#grid a[data-dispute=pass]")
    assert "ann (expert)" in page.inner_text(".reviews")
    page.click("text=Previous")
    page.wait_for_selector("text=left out of this report")


PIECES = [
    "$",
    "$$",
    r"\(",
    r"\)",
    r"\text{",
    "}",
    "{",
    "<img>",
    "</script>",
    "`",
    "```",
    "\n",
    "\n\n",
    "*",
    "|",
    "x",
    '"',
    "\ue000",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.integers(0, 30), st.integers(0, 30))
def test_no_text_or_highlight_makes_a_tag_of_its_own(text, start, length):
    html = rendered(text, [(min(start, len(text)), min(start + length, len(text)), "q")])
    ours = "p|em|strong|code|pre|ul|li|hr|table|thead|tbody|tr|th|td|mark|m[a-z]+"
    assert not re.search(rf"<(?!/?({ours})\b)", html)


def test_a_preamble_is_folded_and_a_highlight_keeps_its_list():
    text = "\\documentclass{article}\n\\begin{document}\n- First point"
    html = rendered(text, [(text.index("- First"), len(text), "q")])
    assert html.startswith("<details><summary>LaTeX preamble")
    assert '<li><mark data-quotes="q">First point</mark></li>' in html
