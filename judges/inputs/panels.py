"""A panel: from `panel.yaml`, or the default for a user who named none, whose choices are in `data/panels.yaml`."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

from judges.core import bundled
from judges.core.errors import InputError
from judges.core.keys import digest
from judges.core.panel import LOCAL, Judge, Panel
from judges.core.record import Json
from judges.core.wording import did_you_mean
from judges.inputs import files
from judges.inputs.settings import parse_yaml, refuse_derived, validate

log = logging.getLogger(__name__)

_DEFAULT_SIZE = 4  # judges
_SAMPLES, _SAMPLE_BYTES = 64, 65_536
#: Only for spotting typos: providers take many more, and some ignore those that they do not know.
_USUAL_PARAMS = (
    "temperature top_p top_k min_p seed stop max_tokens max_completion_tokens reasoning reasoning_effort thinking "
    "verbosity presence_penalty frequency_penalty repetition_penalty repeat_penalty service_tier extra_body "
    "extra_headers api_version"
).split()


def read_panel(path: Path) -> Panel:
    text = files.read_text(path)
    settings, as_written = parse_yaml(text, str(path), typed=True), parse_yaml(text, str(path), typed=False)
    if not isinstance(settings, dict):
        raise InputError(f"{path}: a panel begins with `judges:`, then lists each judge's name and model.")
    for at, entry in enumerate(settings["judges"] if isinstance(settings.get("judges"), list) else []):
        if isinstance(entry, dict) and "name" in entry:
            entry["name"] = as_written["judges"][at]["name"]  # The judge `1.10` is not the judge `1.1`.
    return _panel(settings, path)


def panel_of(given: object) -> Panel:
    """A panel that is given in Python: a list of model names or of judges' settings, or a table of those."""
    if isinstance(given, Mapping):
        return _panel(dict(given) if "judges" in given else {"judges": [dict(given)]}, Path("`panel`"))
    if hasattr(given, "to_dict"):  # A DataFrame has a blank wherever a judge lacks a setting.
        records = given.astype(object).where(given.notna(), None).to_dict("records")  # type: ignore[attr-defined]
        given = [{key: value for key, value in record.items() if value is not None} for record in records]
    if not isinstance(given, Iterable):
        raise InputError("`panel` takes a file, or a list of model names or of dicts.")
    return _panel({"judges": list(given)}, Path("`panel`"))


def _panel(settings: Json, path: Path) -> Panel:
    if isinstance(settings.get("judges"), list):
        settings["judges"] = [{"model": each} if isinstance(each, str) else each for each in settings["judges"]]
        for at, entry in enumerate(settings["judges"]):
            if isinstance(entry, dict):
                _refuse_misplaced(entry, f'{path}, "judges" > item {at + 1}')
    panel = validate(Panel, settings, str(path))
    for judge in panel.judges:
        _warn_of_typos(judge, path)
    return Panel(judges=tuple(_with_weights(judge, path) for judge in panel.judges))


def _refuse_misplaced(entry: Json, where: str) -> None:
    refuse_derived(entry, where)
    for key in _USUAL_PARAMS:
        if key in entry:
            raise InputError(f'{where} > "{key}": this belongs under `params`, as in `params: {{{key}: ...}}`.')


def _warn_of_typos(judge: Judge, path: Path) -> None:
    for key in judge.params:
        if key not in _USUAL_PARAMS and (hint := did_you_mean(key, _USUAL_PARAMS, closeness=0.85)):
            log.warning(f'{path}, judge "{judge.name}": the param "{key}" is sent as it is written.{hint}')


def _with_weights(judge: Judge, panel_path: Path) -> Judge:
    """Find a local judge's GGUF file, beside the panel or from the working folder."""
    if not (judge.is_local and judge.model.lower().endswith(".gguf")):
        return judge
    given = Path(judge.model.removeprefix(LOCAL)).expanduser()
    path = next((path for path in (panel_path.parent / given, given) if path.is_file()), None)
    if path is None:
        raise InputError(f'{panel_path}, judge "{judge.name}", "model": there is no file {given}.')
    return judge.model_copy(update={"model": f"{LOCAL}{path.resolve()}", "weights": _fingerprint(path)})


def _fingerprint(path: Path) -> str:
    """A hash of samples of the file. Hashing tens of gigabytes would delay every run, even a finished one."""
    size = path.stat().st_size
    samples = [str(size).encode()]
    with path.open("rb") as file:
        for part in range(_SAMPLES):
            file.seek(size * part // _SAMPLES)
            samples.append(file.read(_SAMPLE_BYTES))
    return digest(b"".join(samples))


@dataclass(frozen=True)
class DefaultPanel:
    panel: Panel
    note: str
    """How it was chosen, and what it lacks."""


def default_panel() -> DefaultPanel:
    """Hosted judges for the provider keys that are set, or the embedded ones if there is no key."""
    choices = read_choices()
    reachable = {family: models for family, routes in choices["families"].items() if (models := _reachable(routes))}
    if not reachable:
        note = "No panel was given and no provider key is set, so the embedded panel runs on this machine."
        return DefaultPanel(Panel.model_validate({"judges": choices["embedded"]}), note)
    # Every family's first choice, then every family's second, until the panel is full.
    models = list(filter(None, chain.from_iterable(zip_longest(*reachable.values()))))[:_DEFAULT_SIZE]
    judges = (Judge(name=model.rsplit("/")[-1], model=model, **choices["hosted"]) for model in models)
    note = "No panel was given, so these judges were chosen for the provider keys that are set."
    if len(reachable) < _DEFAULT_SIZE:
        note += (
            f" They reach only {len(reachable)} of the {_DEFAULT_SIZE} model families wanted ({', '.join(reachable)}),"
            " and judges of one family tend to share errors. One OPENROUTER_API_KEY reaches four."
        )
    return DefaultPanel(Panel(judges=tuple(judges)), note)


def read_choices() -> Json:
    path = bundled.ROOT / "data" / "panels.yaml"
    choices: Json = parse_yaml(path.read_text(encoding="utf-8"), str(path), typed=True)
    return choices


def _reachable(routes: list[Json]) -> list[str]:
    return next((route["models"] for route in routes if any(map(os.environ.get, route["keys"]))), [])
