"""Warnings that belong beside any figure from a panel."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from judges.domain.panel import LOCAL
from judges.domain.wording import listed

_TOYS = ("smollm2-135m", "smollm2-360m", "smollm2-1.7b")


def panel_caveats(models: Mapping[str, str | None]) -> Iterator[str]:
    """`models` gives each judge's model, where it is known."""
    toys = [judge for judge, model in models.items() if any(toy in (model or "").lower() for toy in _TOYS)]
    if toys:
        yield (
            f"Toy judges: {listed(toys)}. Models this small are not trustworthy judges. "
            "They show how the tool works; do not draw conclusions from their grades."
        )
    seats = defaultdict(list)
    for judge, model in models.items():
        seats[model].append(judge)
    for model, judges in seats.items():
        if model and len(judges) > 1:
            yield f"{listed(judges)} share weights ({model.removeprefix(LOCAL)}), so they share errors."
