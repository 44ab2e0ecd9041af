"""A small study to edit."""

import shutil
from pathlib import Path

import yaml
from jinja2 import StrictUndefined, Template

from judges.api.arguments import PathLike
from judges.core import bundled
from judges.core.errors import InputError
from judges.core.wording import listed
from judges.inputs.panels import default_panel


def init(folder: PathLike) -> Path:
    """Write the example's problems and submissions, a panel for the keys that are set, and a rubric.

    Args:
        folder: Where to write them. It is made if need be, and is returned.

    Raises:
        InputError: If anything would be overwritten.
    """
    folder, data = Path(folder), bundled.ROOT / "data"
    names = ("problems", "submissions", "panel.yaml", "rubric.yaml")
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(f"{folder} already holds {listed(taken)}. Choose another folder; nothing was changed.")
    judges = [
        judge.model_dump(include={"name", "model", "params", "stream"}, exclude_defaults=True)
        for judge in default_panel().panel.judges
    ]
    panel = Template((data / "starter" / "panel.yaml.j2").read_text(encoding="utf-8"), undefined=StrictUndefined)
    try:
        for name in ("problems", "submissions"):
            shutil.copytree(data / "example" / name, folder / name, copy_function=shutil.copyfile)
        shutil.copyfile(data / "starter" / "rubric.yaml", folder / "rubric.yaml")
        entries = yaml.safe_dump(judges, sort_keys=False, default_flow_style=None).rstrip()
        (folder / "panel.yaml").write_text(panel.render(judges=entries) + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror}).") from None
    return folder
