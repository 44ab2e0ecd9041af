"""A rubric's templates as messages. A judge sees the problem and the submission, and nothing about either."""

import json
from functools import lru_cache

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment

from judges.core.digests import digest
from judges.core.errors import InputError
from judges.core.exchange import Request
from judges.core.record import Json
from judges.core.rubric import Rubric
from judges.core.study import Problem
from judges.core.wording import did_you_mean

_JINJA = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_VARIABLES = ("problem", "submission", "reference", "scale", "instructions")


class Prompts:
    """The messages for one rubric and one way of answering."""

    def __init__(self, rubric: Rubric, output: str, schema: Json | None, tools: tuple[str, ...]) -> None:
        self._rubric = rubric
        self._shared: Json = {
            "scale": [step.model_dump(include={"grade", "meaning", "anchor"}) for step in rubric.scale],
            "instructions": rubric.instructions.strip(),
            "sections": rubric.sections,
            "fields": rubric.fields,
            "output": output,
            "tools": tools,
            "schema": json.dumps(schema),
        }
        used = _variables(rubric)
        # A prompt that places the submission itself is the user's message; any other opens the system's.
        self._is_material = "submission" in used
        shown = {"instructions": ""} if "instructions" in used else {}
        self._protocol = self._render(rubric.templates["protocol"], shown)

    def opening(self, problem: Problem, submitted: str, *, after: str = "") -> Request:
        """The first messages. `after` is our own word on the submission, and so stands outside the fence."""
        code = digest(submitted)[:12]  # Made from the text, so the text cannot contain it.
        start = f"<<<SUBMISSION {code}>>>"
        variables = {
            "problem": {"title": problem.title or "", "statement": problem.statement},
            "reference": (problem.reference or "") if self._rubric.reference != "hidden" else "",
            "submission": f"{start}\n{submitted}\n<<<END OF SUBMISSION {code}>>>\n\n{after}".strip(),
        }
        own = self._render(self._rubric.prompt or "", variables)
        if self._is_material:
            system, user = self._protocol, own
        else:
            system = f"{own}\n\n{self._protocol}".strip()
            user = self._render(self._rubric.templates["material"], variables)
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        return Request(messages=messages, shared_prefix=max(0, user.find(start)))

    def notice(self, name: str, **variables: object) -> str:
        return self._render(self._rubric.templates["notices"], {"notice": name, **variables})

    def _render(self, source: str, variables: Json) -> str:
        try:
            return _compiled(source).render(self._shared | variables).strip()
        except (TemplateError, TypeError, ValueError, ArithmeticError, LookupError, RecursionError) as error:
            raise InputError(f'Rubric "{self._rubric.name}", "prompt": it cannot be rendered ({error}).') from None


def check_prompts(rubric: Rubric, problems: list[Problem]) -> None:
    """Raise now whatever rendering would raise once money had been spent."""
    if not (rubric.can_prompt or rubric.check):
        raise InputError(
            f'Rubric "{rubric.name}" is only a scale, which serves imports. To grade with it, add a `prompt`, '
            "`instructions`, or a `meaning` for each grade."
        )
    prompts = Prompts(rubric, "tools", None, ())
    for problem in problems:
        if rubric.reference == "required" and not problem.reference:
            raise InputError(f'Rubric "{rubric.name}" needs a reference, and problem "{problem.id}" has none.')
        prompts.opening(problem, "A submission.")


def _variables(rubric: Rubric) -> set[str]:
    where = f'Rubric "{rubric.name}", "prompt"'
    try:
        used = meta.find_undeclared_variables(_JINJA.parse(rubric.prompt or ""))
    except TemplateSyntaxError as error:
        raise InputError(
            f"{where}, line {error.lineno}: {error.message}. Put LaTeX that holds {{{{, {{% or {{# "
            "between {% raw %} and {% endraw %}."
        ) from None
    for name in sorted(used.difference(_VARIABLES)):
        raise InputError(
            f'{where}: "{name}" is undefined.{did_you_mean(name, _VARIABLES)} Prompts can use: {", ".join(_VARIABLES)}.'
        )
    if "reference" in used and rubric.reference == "hidden":
        raise InputError(f"{where}: it uses `reference`, so the rubric needs `reference: optional` or `required`.")
    return used


@lru_cache(maxsize=64)
def _compiled(source: str) -> Template:
    return _JINJA.from_string(source)
