"""Grade submissions with a panel of AI judges, and learn how far the grades can be trusted.

    results = judges.grade("study/", panel="panel.yaml")
    results.leaderboard()

The names here are the whole public interface. They load on first use, to keep the command quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from judges.api.doctor import doctor
    from judges.api.grade import grade, grade_async
    from judges.api.importing import import_grades
    from judges.api.init import init
    from judges.api.probe import probe
    from judges.api.results import Results, open
    from judges.core.errors import InputError, StorageError

__all__ = [
    "InputError",
    "Results",
    "StorageError",
    "doctor",
    "grade",
    "grade_async",
    "import_grades",
    "init",
    "open",
    "probe",
]

_HOMES = {
    "InputError": "core.errors",
    "Results": "api.results",
    "StorageError": "core.errors",
    "doctor": "api.doctor",
    "grade": "api.grade",
    "grade_async": "api.grade",
    "import_grades": "api.importing",
    "init": "api.init",
    "open": "api.results",
    "probe": "api.probe",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'judges' has no attribute {name!r}")
    return getattr(import_module(f"judges.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
