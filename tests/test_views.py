"""What the public views show in unusual cases."""

from tests.conftest import sql, write


def test_an_empty_submission_is_rejected_and_not_pending_under_a_check(study):
    write("mine.py", "def look(problem, text): return True")
    write("rubric.yaml", "name: r\nextends: open-problem\ncheck: 'mine.py:look'")
    study.submit("", "yes")
    study.grade()
    assert sql("SELECT result FROM checks ORDER BY problem_id") == ["rejected", "accepted"]
    assert sql("SELECT reason FROM checks WHERE result = 'rejected'") == ["empty submission"]
