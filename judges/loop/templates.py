"""Prompts as Jinja2 templates. Any fault in one is an `InputError` that says where it is."""

from collections.abc import Collection
from functools import lru_cache

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment

from judges.core.errors import InputError
from judges.core.record import Json
from judges.core.wording import did_you_mean

_JINJA = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def render(source: str, variables: Json, where: str) -> str:
    try:
        return _compiled(source).render(variables).strip()
    except (TemplateError, TypeError, ValueError, ArithmeticError, LookupError, RecursionError) as error:
        raise InputError(f"{where}: it cannot be rendered ({error}).") from None


def variables_in(source: str, allowed: Collection[str], where: str) -> set[str]:
    """The variables that a user's template uses. Raises `InputError` for one that is not `allowed`."""
    try:
        used = meta.find_undeclared_variables(_JINJA.parse(source))
    except TemplateSyntaxError as error:
        raise InputError(
            f"{where}, line {error.lineno}: {error.message}. Put LaTeX that holds {{{{, {{% or {{# "
            "between {% raw %} and {% endraw %}."
        ) from None
    for name in sorted(used.difference(allowed)):
        raise InputError(
            f'{where}: "{name}" is undefined.{did_you_mean(name, allowed)} Prompts can use: {", ".join(allowed)}.'
        )
    return used


@lru_cache(maxsize=64)
def _compiled(source: str) -> Template:
    return _JINJA.from_string(source)
