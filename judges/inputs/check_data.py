"""What the check of `computed-solution` needs, from HorizonMath's layout. No judge ever sees it."""

import json
import re
import sys
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from functools import cached_property
from pathlib import Path

from judges.core.errors import InputError
from judges.core.python_imports import imports_of
from judges.core.record import Json
from judges.core.study import Problem
from judges.core.wording import did_you_mean
from judges.inputs import files
from judges.inputs.tables import read_table

#: The values of `evaluation_mode`: match a reference value, pass a validator, or pass one and beat a baseline.
_MATCH_VALUE, _CONSTRUCT, _BEAT_BASELINE = "ground_truth_computable", "new_construction", "benchmark_best_known"
_MODES = (_MATCH_VALUE, _CONSTRUCT, _BEAT_BASELINE)
_SECRET_TAGS = ("numeric_value", "test_points")


class CheckData:
    """Gives problems their reference values, validators and baselines, from the files beside their table."""

    def __init__(self, problems: Path) -> None:
        """`validators/` and `baselines.json` lie beside the problems file, or one folder up."""
        self._path, self._folders = problems, (problems.parent, problems.resolve().parent.parent)
        self._read_packages: dict[str, dict[str, str]] = {}

    def added_to(self, problem: Problem) -> Problem:
        """Raises `InputError` if the problem's mode lacks what it needs."""
        mode = problem.tags.get("evaluation_mode")
        if mode is None:
            return problem
        if mode not in _MODES:
            raise self._error(
                problem, "evaluation_mode", f'"{mode}" is not one of {", ".join(_MODES)}.{did_you_mean(mode, _MODES)}'
            )
        data: Json = (
            {"points": self._points(problem)} if mode == _MATCH_VALUE else {"validators": self._validators(problem)}
        )
        if mode == _BEAT_BASELINE:
            data |= {"baseline": self._baselines.get(problem.id, {"value": "unknown"})}
        tags = {name: value for name, value in problem.tags.items() if name not in _SECRET_TAGS}
        packages = self._packages(data.get("validators", {}))
        return problem.model_copy(update={"data": data, "packages": packages, "tags": tags})

    def _points(self, problem: Problem) -> list[Json]:
        field = "test_points" if problem.tags.get("test_points", "[]") != "[]" else "numeric_value"
        try:
            given = (
                json.loads(problem.tags[field])
                if field == "test_points"
                else [{"args": [], "expected": problem.tags[field]}]
            )
            points: list[Json] = [
                {"args": list(point["args"]), "expected": str(point["expected"]).strip()} for point in given
            ]
            if all(Decimal(point["expected"]).is_finite() for point in points):
                return points
        except (KeyError, ValueError, TypeError, InvalidOperation):
            pass
        raise self._error(
            problem, field, 'expected a decimal number, or test_points as [{"args": [...], "expected": "..."}].'
        )

    def _validators(self, problem: Problem) -> dict[str, str]:
        """The validator and the files beside it that it names, so that editing any other reruns no check."""
        if f"{problem.id}.py" not in self._validator_files:
            raise self._error(problem, "id", f"there is no validators/{problem.id}.py beside this file.")
        needed, waiting = {}, [f"{problem.id}.py", "__init__.py"]
        while waiting:
            name = waiting.pop()
            if name in self._validator_files and name not in needed:
                needed[name] = self._validator_files[name]
                words = set(re.findall(r"\w+", needed[name]))
                waiting += [
                    other for other in self._validator_files if {Path(other).stem, Path(other).parts[0]} & words
                ]
        return dict(sorted(needed.items()))

    def _packages(self, sources: Mapping[str, str]) -> dict[str, str]:
        """The packages and modules beside `validators/` that these files import, and those that they import in turn."""
        found: dict[str, str] = {}
        waiting = [text for path, text in sources.items() if path.endswith(".py")]
        while waiting:
            for name in {each.partition(".")[0] for each in imports_of(waiting.pop())}:
                new = {path: text for path, text in self._package(name).items() if path not in found}
                found |= new
                waiting += [text for path, text in new.items() if path.endswith(".py")]
        return dict(sorted(found.items()))

    def _package(self, name: str) -> dict[str, str]:
        if name not in self._read_packages:
            root, is_own = self._root, name and name != "validators" and name not in sys.stdlib_module_names
            found = _texts_in(root / name, root) if is_own and (root / name).is_dir() else {}
            if is_own and (root / f"{name}.py").is_file():
                found = {f"{name}.py": files.read_text(root / f"{name}.py")}
            self._read_packages[name] = found if any(path.endswith(".py") for path in found) else {}
        return self._read_packages[name]

    @cached_property
    def _root(self) -> Path:
        """The folder that holds `validators/`."""
        return next((each for each in self._folders if (each / "validators").is_dir()), self._folders[0])

    @cached_property
    def _validator_files(self) -> dict[str, str]:
        return _texts_in(self._root / "validators", self._root / "validators")

    @cached_property
    def _baselines(self) -> dict[str, Json]:
        path = next((each / "baselines.json" for each in self._folders if (each / "baselines.json").is_file()), None)
        if path is None:
            raise InputError(f"{self._path}: benchmark_best_known problems need a baselines.json beside this file.")
        table, found = read_table(path, ["problem_id", "baseline"]), {}
        for row in table.rows:
            if not (row.cells.get("problem_id") and row.cells.get("baseline", "").startswith("{")):
                raise table.error(row, "baseline", 'expected {"problem_id": ..., "baseline": {"value": ...}}.')
            baseline = json.loads(row.cells["baseline"])
            found[row.cells["problem_id"]] = {key: baseline.get(key) for key in ("value", "direction", "metric_key")}
        return found

    def _error(self, problem: Problem, field: str, message: str) -> InputError:
        return InputError(f'{self._path}, problem "{problem.id}", field "{field}": {message}')


def _texts_in(folder: Path, base: Path) -> dict[str, str]:
    paths = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    texts = {files.name_of(path, base): files.as_text(files.read_bytes(path)) for path in paths}
    return {name: text for name, text in texts.items() if text is not None}
