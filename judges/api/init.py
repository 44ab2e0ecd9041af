"""A small study to edit."""

import shutil
from pathlib import Path

import yaml
from jinja2 import StrictUndefined, Template

from judges.api.arguments import PathLike
from judges.core import bundled
from judges.core.errors import InputError
from judges.core.panel import LOCAL
from judges.core.record import Json
from judges.core.wording import listed
from judges.inputs.panels import default_panel

#: So that a first `solve` cannot cost much.
_TRIAL_LIMITS = {"max_hours": 1, "max_cost_usd": 2}


def init(folder: PathLike) -> Path:
    """Write the example's problems and submissions, a rubric, and a panel and solvers for the keys that are set.

    Args:
        folder: Where to write them. It is made if need be, and is returned.

    Raises:
        InputError: If anything would be overwritten.
    """
    folder, data = Path(folder), bundled.ROOT / "data"
    refuse_to_overwrite(folder, ["problems", "submissions", "panel.yaml", "rubric.yaml"])
    judges = [
        judge.model_dump(include={"name", "model", "params", "stream"}, exclude_defaults=True)
        for judge in default_panel().panel.judges
    ]
    is_local = judges[0]["model"].startswith(LOCAL)
    solvers = judges[:1] if is_local else [judge | _TRIAL_LIMITS for judge in judges[:2]]
    try:
        for name in ("problems", "submissions"):
            shutil.copytree(data / "example" / name, folder / name, copy_function=shutil.copyfile)
        shutil.copyfile(data / "starter" / "rubric.yaml", folder / "rubric.yaml")
        _write_list(folder / "panel.yaml", "judges", judges)
        if not (folder / "solvers.yaml").exists():
            _write_list(folder / "solvers.yaml", "solvers", solvers)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror}).") from None
    return folder


def refuse_to_overwrite(folder: Path, names: list[str]) -> None:
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(f"{folder} already holds {listed(taken)}. Choose another folder; nothing was changed.")


def _write_list(path: Path, key: str, entries: list[Json]) -> None:
    source = (bundled.ROOT / "data" / "starter" / f"{path.name}.j2").read_text(encoding="utf-8")
    listing = yaml.safe_dump(entries, sort_keys=False, default_flow_style=None).rstrip()
    path.write_text(Template(source, undefined=StrictUndefined).render({key: listing}) + "\n", encoding="utf-8")
