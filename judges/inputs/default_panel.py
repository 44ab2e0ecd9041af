"""The panel for a user who named none. The choices are in `data/panels.yaml`."""

import os
from dataclasses import dataclass
from itertools import chain, zip_longest

from judges import bundled
from judges.domain.panel import Judge, Panel
from judges.domain.record import Json
from judges.inputs.settings import parse_yaml

SEATS = 4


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
    # Every family's first choice, then every family's second, until the seats are full.
    models = list(filter(None, chain.from_iterable(zip_longest(*reachable.values()))))[:SEATS]
    judges = (Judge(name=model.rsplit("/")[-1], model=model, **choices["hosted"]) for model in models)
    note = "No panel was given, so these judges were chosen for the provider keys that are set."
    if len(reachable) < SEATS:
        note += (
            f" They reach only {len(reachable)} of the {SEATS} model families wanted ({', '.join(reachable)}),"
            " and judges of one family tend to share errors. One OPENROUTER_API_KEY reaches four."
        )
    return DefaultPanel(Panel(judges=tuple(judges)), note)


def read_choices() -> Json:
    path = bundled.ROOT / "data" / "panels.yaml"
    choices: Json = parse_yaml(path.read_text(encoding="utf-8"), str(path), typed=True)
    return choices


def _reachable(routes: list[Json]) -> list[str]:
    return next((route["models"] for route in routes if any(map(os.environ.get, route["keys"]))), [])
