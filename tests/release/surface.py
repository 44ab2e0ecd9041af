"""The public surface of whichever `judges` is importable, as a sorted list of promises.

Each promise is one line, such as `option grade --budget`. A later release keeps every line and may add others.
"""

import dataclasses
import inspect
import json
import sys

import typer

import judges
from judges.cli import app


def python_surface(db):
    """The functions and classes, and the attributes of all that they return for the study `db`."""
    for name in judges.__all__:
        yield f"name judges.{name}"
        if inspect.isfunction(found := getattr(judges, name)):
            yield from _parameters(f"judges.{name}", found)
    yield from (f"base {each.__name__} {base.__name__}" for each in _errors() for base in each.__mro__[1:])
    for name, method in inspect.getmembers(judges.Results, inspect.isfunction):
        if not name.startswith("_"):
            yield from _parameters(f"Results.{name}", method)
    for call, value in _returned(db).items():
        yield from _attributes(call, value)


def command_surface():
    for name, command in typer.main.get_command(app).commands.items():
        yield f"command {name}"
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        yield from (f"argument {name} {position}" for position in range(len(arguments)))
        for option in (each for each in command.params if each not in arguments):
            kind = "flag" if option.is_flag else "repeatable" if option.multiple else "value"
            yield from (f"option {name} {spelling} {kind} default={option.default}" for spelling in option.opts)


def view_surface(db):
    results = judges.open(db)
    for view in results.rows("SHOW TABLES"):
        for column in results.rows(f"DESCRIBE {view['name']}"):
            yield f"column {view['name']}.{column['column_name']} {column['column_type']}"


def _errors():
    return judges.InputError, judges.StorageError


def _parameters(name, function):
    yield f"function {name} async={inspect.iscoroutinefunction(function)}"
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = f" position={position}" if each.kind is each.POSITIONAL_OR_KEYWORD else ""
        default = "required" if each.default is each.empty else f"default={each.default}"
        yield f"parameter {name} {each.name}{place} {default}"


def _returned(db):
    results, one = judges.open(db), {"rubric": "open-problem"}
    return {
        "grade().run": judges.grade("study", db=db, dry_run=True).run,
        "doctor()": judges.doctor("study", db=db),
        "leaderboard()": results.leaderboard(by="field", **one),
        "agreement()": results.agreement(**one),
        "compare(a, b)": results.compare("alpha", "beta", **one),
        "compare()": results.compare(**one),
        "ab()": results.ab("open-problem", "checked"),
        "calibrate()": results.calibrate(**one),
        "probes()": results.probes(**one),
        "status()": results.status(),
        "show()": results.show("p1"),
        "audit()": results.audit("another-packet", size=1, **one),
    }


def _attributes(path, value):
    if isinstance(value, list):
        for each in value:
            yield from _attributes(f"{path}[]", each)
    elif dataclasses.is_dataclass(value):
        for name in dir(value):
            if not name.startswith("_"):
                yield f"attribute {path}.{name}"
                yield from _attributes(f"{path}.{name}", getattr(value, name)) if name != "groups" else ()


def surface(db):
    return sorted({*view_surface(db), *command_surface(), *python_surface(db)})


if __name__ == "__main__":
    print(json.dumps(surface(sys.argv[1])))
