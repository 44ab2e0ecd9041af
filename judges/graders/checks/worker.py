"""Checks that run in a process of their own, which ends itself if one takes too long."""

import faulthandler
import json
import os
import subprocess
import sys
import traceback
from functools import cache
from types import ModuleType
from typing import Any

from judges.core.check import Check, Verdict
from judges.core.errors import PendingError
from judges.core.machine import DETACHED
from judges.core.record import Json
from judges.core.study import Problem, Submission

_SECONDS = {"final-answer": 5}
_OWN_SECONDS = 60


class Workers:
    """A pool. Each thread that calls `check` gets an idle process, or a new one."""

    def __init__(self) -> None:
        self._idle: list[subprocess.Popen[str]] = []

    def check(self, check: Check, problem: Problem, submission: Submission) -> Verdict:
        try:
            process = self._idle.pop()
        except IndexError:
            command = [sys.executable, "-P", "-m", __name__]
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                **DETACHED,
            )
        assert process.stdin is not None
        assert process.stdout is not None
        seconds = check.seconds or _SECONDS.get(check.use, _OWN_SECONDS)
        given = {
            "problem": problem.model_dump(include={"id", "statement", "title", "reference", "tags"}),
            "text": submission.text,
        }
        print(json.dumps({**check.model_dump(), **given, "seconds": seconds}), file=process.stdin, flush=True)
        if not (line := process.stdout.readline()):
            process.communicate()
            reason = f"the check crashed, or took more than {seconds:g} s"
            return Verdict(result="incomplete" if check.source else "undecided", reason=reason)
        self._idle.append(process)
        answer = json.loads(line)
        if "missing" in answer:
            raise PendingError(answer["missing"])
        return Verdict.model_validate(answer)

    def close(self) -> None:
        for process in self._idle:
            process.kill()
            process.communicate()


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a user's check prints must not be taken for an answer.
    for line in sys.stdin:
        print(json.dumps(_answer(json.loads(line)), default=str), file=answers, flush=True)


def _answer(request: Json) -> Json:
    try:
        function = _function(request["use"], request["source"])
    except Exception as error:
        return {"missing": f"the check {request['use']} cannot be loaded: {error!r}."}
    # Unlike a signal, this also ends a long call into C.
    faulthandler.dump_traceback_later(request["seconds"], exit=True)
    try:
        return _verdict(function(request["problem"], request["text"]))
    except Exception:
        result = "incomplete" if request["source"] else "undecided"
        return {"result": result, "reason": f"the check failed: {traceback.format_exc(0).strip()[-300:]}"}
    finally:
        faulthandler.cancel_dump_traceback_later()


@cache
def _function(use: str, source: str | None) -> Any:
    if source is None:
        from judges.graders.checks.answers import check_answer

        return lambda problem, text: check_answer(text, problem["reference"])
    file, _, name = use.rpartition(":")
    module = sys.modules["user_check"] = ModuleType("user_check")
    exec(compile(source, file, "exec"), vars(module))
    return getattr(module, name)


def _verdict(returned: object) -> Json:
    """A user's check returns True, False or None, alone or with a reason."""
    if isinstance(returned, Verdict):
        return returned.model_dump()
    value, reason = returned if isinstance(returned, tuple) else (returned, f"the check returned {returned}")
    if value is not None and type(value).__name__ not in ("bool", "bool_"):
        raise TypeError(f"a check returns True, False or None, not {value!r}")
    return {"result": "undecided" if value is None else "accepted" if value else "rejected", "reason": str(reason)}


if __name__ == "__main__":
    _serve()
