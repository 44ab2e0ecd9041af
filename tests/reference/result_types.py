"""The fields of every result, which are also its JSON keys, from the strings under them in the source."""

import ast
import dataclasses
import inspect
import re
import typing
from itertools import pairwise

import judges
from judges.analysis.result import Charted, Result
from tests.reference.markdown import link, table

_PLAIN = {"str": "text", "int": "integer", "float": "number", "bool": "boolean", "Path": "path", "NoneType": "null"}
#: Fields that mean the same everywhere, and so are not explained in the source.
_NAMES = {
    "rubric": "The rubric's name.",
    "solver": "The solver's name.",
    "judge": "The judge's name.",
    "problem_id": "The problem's id.",
}


def field_docs(cls):
    """By name, the string that follows an attribute's assignment."""
    docs = {}
    for node in ast.walk(ast.parse(inspect.getsource(cls))):
        for first, second in pairwise(node.body if isinstance(node, ast.ClassDef | ast.FunctionDef) else []):
            is_doc = isinstance(second, ast.Expr) and isinstance(second.value, ast.Constant)
            if is_doc and isinstance(first, ast.AnnAssign | ast.Assign):
                target = first.target if isinstance(first, ast.AnnAssign) else first.targets[0]
                docs[ast.unparse(target).removeprefix("self.")] = second.value.value
    return docs


def public_methods(cls):
    return {name: each for name, each in vars(cls).items() if inspect.isfunction(each) and not name.startswith("_")}


def types():
    """The exported results, each followed by the types that it is the first to use."""
    exported = [getattr(judges, name) for name in ["Estimate", "Leaderboard", *judges.__all__]]
    found = {}

    def visit(hint):
        if dataclasses.is_dataclass(hint) and hint not in found and hint is not Result:
            found[hint] = None
            for each in _fields(hint).values():
                visit(each)
        for each in typing.get_args(hint):
            visit(each)

    for each in exported:
        visit(each)
    return list(found)


def sections():
    yield "## What every result has"
    yield from _members(Result, inherited=())
    for cls in types():
        yield f"{'##' if cls.__name__ in judges.__all__ else '###'} {cls.__name__}"
        yield inspect.getdoc(cls)
        yield from _members(cls, inherited=_fields(Result) if issubclass(cls, Result) else ())


def _fields(cls):
    hints = typing.get_type_hints(cls)
    return {each.name: hints[each.name] for each in dataclasses.fields(cls) if not each.name.startswith("_")}


def _members(cls, inherited):
    own = [base for base in cls.__mro__[:-1] if base is cls or base not in (Result, Charted)]
    own = [base for base in own if base.__module__.startswith("judges")]
    docs = _NAMES | {name: doc for base in reversed(own) for name, doc in field_docs(base).items()}
    fields = [(name, hint) for name, hint in _fields(cls).items() if name not in inherited]
    yield table(["Field", "Type", ""], [(f"`{name}`", _type(hint), docs[name]) for name, hint in fields])
    methods = {name: each for name, each in public_methods(cls).items() if re.search("chart|^to_", name)}
    yield table(["Method", ""], [(f"`{name}()`", each.__doc__) for name, each in methods.items() if each.__doc__])


def _type(hint):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is Result:
        return "results"
    if dataclasses.is_dataclass(hint):
        return link(hint.__name__)
    if origin is None:
        return _PLAIN.get(hint.__name__, hint.__name__)
    if origin is typing.Literal:
        return " or ".join(f"`{each}`" for each in arguments)
    if type(None) in arguments or origin.__name__.startswith("Union"):
        return " or ".join(map(_type, arguments))
    if len(arguments) == 2 and origin is not tuple:
        values = "" if arguments[1] is typing.Any else _type(arguments[1])
        return f"dict of ({values})" if " or " in values else f"dict of {values}".removesuffix(" of ")
    return f"list of {_type(arguments[0])}"
