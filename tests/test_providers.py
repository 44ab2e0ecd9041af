"""Each provider's wire format, and what is done when a provider fails."""

import json
import socket
import threading
import time
from itertools import pairwise

import pytest

from judges.core.exchange import Failure, Reply
from judges.core.panel import Judge
from judges.providers import client
from judges.providers.rate_limit import RateLimiter
from tests.conftest import run_json, sql, wait_until
from tests.provider import Answer, Error, review

WIRES = {
    "chat": ("openai/some-model", "/v1"),
    "responses": ("openai/responses/some-model", "/v1"),
    "anthropic": ("anthropic/claude-opus-5-5", ""),
    "gemini": ("gemini/gemini-4-carbon", "/v1beta"),
}
TOO_LONG = {
    "chat": Error(400, "This model's maximum context length is 8192 tokens.", "context_length_exceeded"),
    "responses": Error(400, "Your input exceeds the context window of this model.", "context_length_exceeded"),
    "anthropic": Error(400, "prompt is too long: 1200000 tokens > 1000000 maximum"),
    "gemini": Error(400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."),
}
each_wire = pytest.mark.parametrize("wire", WIRES)
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def seat(study, wire, **settings):
    model, path = WIRES[wire]
    study.seat("a", model=model, api_base=study.provider.address + path, **settings)


@each_wire
@streamed_or_not
def test_a_tool_call_and_a_reask_replay_the_thinking_and_are_all_charged(study, provider, wire, stream):
    seat(study, wire, stream=stream)
    usage = (27_147, 351, 27_146)
    provider.says(
        Answer(calls=[("search_files", {"query": "proof"})], thinking="Let me look.", usage=usage),
        Answer(review() | {"grade": "fine"}, usage=usage),
        Answer(review(), usage=usage),
    )
    study.grade()
    stored = study.only_review()
    assert (stored["grade"], stored["input_tokens"], stored["output_tokens"]) == ("solved", 3 * 27_147, 3 * 351)
    assert sql("SELECT cost_usd FROM requests") == pytest.approx([0.00860376] * 3, abs=1e-12)
    assert "submission.md, offset 2" in provider.calls[1].text
    assert "could not be recorded" in provider.calls[2].text
    assert wire == "chat" or "signed" in provider.calls[1].text


@each_wire
@pytest.mark.parametrize("output", ["json_schema", "text"])
def test_modes_without_tools(study, provider, wire, output):
    seat(study, wire, output=output)
    study.grade()
    assert study.only_review()["grade"] == "solved"
    assert not provider.calls[0].body.get("tools")


@each_wire
@streamed_or_not
@pytest.mark.parametrize(("finish", "reason"), [("length", "max_tokens"), ("content_filter", "refused")])
def test_an_early_ending_is_incomplete_with_its_reason(study, provider, wire, stream, finish, reason):
    seat(study, wire, stream=stream)
    provider.says(Answer(text="The proof", finish=finish))
    study.grade(exits=3)
    stored = study.only_review()
    assert (stored["status"], stored["output_tokens"], len(provider.calls)) == ("incomplete", 200, 1)
    assert reason in stored["reason"]


@each_wire
def test_a_context_overflow_is_incomplete(study, provider, wire):
    seat(study, wire)
    provider.says(TOO_LONG[wire])
    study.grade(exits=3)
    assert (study.only_review()["status"], len(provider.calls)) == ("incomplete", 1)
    assert "context window" in study.only_review()["reason"]


@pytest.mark.parametrize(
    "answer", [Answer(refusal="I cannot help."), Error(400, "Your prompt was flagged.", "invalid_prompt")]
)
def test_a_refusal_is_incomplete(study, provider, answer):
    provider.says(answer)
    study.grade(exits=3)
    assert study.only_review()["reason"].startswith("refused")
    assert len(provider.calls) == 1


@each_wire
@streamed_or_not
def test_each_failure_is_one_request_and_one_row(study, provider, wire, stream):
    seat(study, wire, stream=stream)
    provider.says(Error(429), Error(500), Answer(review("unsolved"), breaks_off=True), review())
    study.grade()
    assert len(provider.calls) == 4
    assert sql("SELECT outcome, cost_usd > 0 FROM requests ORDER BY recorded_at") == [
        ("rate_limited", False),
        ("unavailable", False),
        ("unavailable", None),
        ("answered", True),
    ]


@streamed_or_not
def test_usage_that_was_not_reported_is_unknown_and_not_estimated(study, provider, stream):
    study.seat("a", stream=stream)
    provider.says(Answer(review(), usage=None))
    study.grade()
    assert sql("SELECT grade, input_tokens, cost_usd FROM reviews") == [("solved", None, None)]


def test_prompts_share_a_prefix_which_is_marked_for_anthropic(study, provider):
    study.submit("A proof.", solvers=["x", "y"])
    study.rows[1]["text"] = "Another proof."
    study.save()
    seat(study, "anthropic")
    study.grade()
    first, second = ([*call.body["system"], *call.messages[0]["content"]] for call in provider.calls)
    assert first[:2] == second[:2]
    assert "Statement 1." in first[1]["text"]
    assert ["cache_control" in part for part in first] == [True, True, False]


@each_wire
def test_retry_after_is_obeyed(study, provider, wire):
    seconds = 2 if wire == "chat" else 0.5
    seat(study, wire)
    provider.says(Error(429, headers={"Retry-After": seconds}), review())
    study.grade()
    assert provider.calls[1].at - provider.calls[0].at >= seconds


@pytest.mark.parametrize(
    "error",
    [
        Error(429, "You exceeded your current quota.", "insufficient_quota"),
        Error(401, "Incorrect API key."),
        Error(400, "Your credit balance is too low."),
        Error(400, "Unsupported value: temperature."),
        Error(429, "Come back tomorrow.", headers={"Retry-After": 80_000}),
    ],
)
def test_a_judge_that_cannot_work_stops_with_one_message_and_the_others_finish(study, provider, error):
    study.submit_many(20)
    study.seat("good", "bad", concurrency=2)
    provider.script = lambda call: error if call.model == "bad" else review()
    assert study.grade(exits=3).stderr.count(error.message.rstrip(".")) == 1
    assert sql("SELECT judge, status, count(*) FROM reviews GROUP BY ALL ORDER BY 1") == [
        ("bad", "pending", 20),
        ("good", "complete", 20),
    ]
    assert sum(call.model == "bad" for call in provider.calls) <= 5


@each_wire
def test_a_dead_endpoint_is_given_up_on_with_advice(study, wire):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        study.submit_many(40)
        study.seat("a", model=WIRES[wire][0], api_base=f"http://127.0.0.1:{unused.getsockname()[1]}", concurrency=1)
        assert "Check `api_base`" in study.grade(exits=3).stderr
    assert sql("SELECT DISTINCT status FROM reviews") == ["pending"]
    assert sql("SELECT count(DISTINCT problem_id) < 10, sum(cost_usd) FROM requests") == [(True, 0)]


def test_one_request_that_always_fails_does_not_stop_its_judge(study, provider):
    study.submit_many(10)
    study.seat("a", concurrency=1)
    provider.script = lambda call: Error(500) if "Proof number 1." in call.text else review()
    study.grade(exits=3)
    assert sql("SELECT problem_id FROM reviews WHERE status = 'pending' AND reason LIKE 'HTTP 500%'") == ["p1"]
    assert len(provider.calls) == 9 + client.RETRY_POLICIES["unavailable"].attempts


def test_a_timeout_is_tried_once_more_and_its_cost_is_unknown(study, provider):
    study.seat("a", timeout=0.5)
    release = threading.Event()
    provider.script = lambda call: release.wait(60) and review()
    assert "timeout" in study.grade(exits=3).stderr
    release.set()
    assert sql("SELECT outcome, cost_usd FROM requests") == [("timeout", None)] * 2


def test_a_slow_judge_holds_up_no_other_and_concurrency_is_kept(study, provider):
    study.submit_many(12)
    study.seat({"name": "slow", "concurrency": 3}, {"name": "fast", "concurrency": 1})
    fast_is_done, slow_by_then = threading.Event(), []

    def script(call):
        if call.model == "slow":
            assert fast_is_done.wait(60)
        elif sum(each.model == "fast" for each in provider.calls) == 12:
            wait_until(lambda: sum(each.model == "slow" for each in provider.calls) >= 3)
            slow_by_then.append(sum(each.model == "slow" for each in provider.calls))
            fast_is_done.set()
        return review()

    provider.script = script
    study.grade()
    assert slow_by_then == [3]


@pytest.mark.parametrize("limit", [{"rpm": 300}, {"tpm": 300 * 1200}])
def test_rates_are_kept(study, provider, limit):
    study.submit_many(5)
    study.seat("a", **limit)
    began = time.monotonic()
    study.grade()
    assert provider.calls[-1].at - began >= 4 * 0.2


def test_a_provider_that_allows_few_at_once_is_finished_with_few_429s(study, provider):
    study.submit_many(80)
    study.seat("a", concurrency=16)
    room = threading.Semaphore(3)

    def script(call):
        if not room.acquire(blocking=False):
            return Error(429)
        time.sleep(0.05)
        room.release()
        return review()

    provider.script = script
    assert run_json("grade", "submissions.jsonl")["run"]["requests"] < 80 * 2


def test_concurrency_backs_off_once_for_a_burst_of_429s_and_recovers():
    throttle, sent_at, levels = RateLimiter(Judge(model="openai/x", concurrency=20)), time.monotonic(), []
    for answer in [Failure(kind="rate_limited", detail="")] * 5 + [Reply(message={}, finish_reason="stop")] * 80:
        throttle.leave(0, sent_at, answer)
        levels.append(throttle.concurrency)
    assert levels[0] == levels[4] < 15
    assert all(earlier <= later for earlier, later in pairwise(levels))
    assert levels[-1] == 20


def test_arguments_that_are_not_json_can_be_replayed(study, provider):
    provider.says("{oops", review())
    study.grade()
    [call] = provider.calls[1].messages[2]["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"invalid_json": "{oops"}
