"""The commands that turn reviews into figures."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

import judges as api
from judges.api.arguments import DEFAULT_DB
from judges.cli import options
from judges.cli.options import AsJson, At, By, Db, Format, Judges, Rubric, Where
from judges.cli.output import print_result


def leaderboard(
    interval: Annotated[str, Option(metavar="padded|wald", help="Wald's is for comparing with MathArena.")] = "padded",
    rubric: Rubric = None,
    where: Where = None,
    by: By = None,
    judges: Judges = None,
    at: At = None,
    db: Db = DEFAULT_DB,
    as_json: AsJson = False,
    style: Format = "text",
) -> None:
    """Each solver's rate of passes with its interval, and how firm the ranking is."""
    print_result(
        api.open(db).leaderboard(interval=interval, rubric=rubric, **_scope(where, by, judges, at)), as_json, style
    )


def agreement(
    on: Annotated[str, Option(metavar="grade|passed|overclaim", help="The label to agree on.")] = "grade",
    rubric: Rubric = None,
    where: Where = None,
    by: By = None,
    judges: Judges = None,
    at: At = None,
    db: Db = DEFAULT_DB,
    as_json: AsJson = False,
    style: Format = "text",
) -> None:
    """How far the judges agree with one another, and with themselves."""
    print_result(api.open(db).agreement(on, rubric=rubric, **_scope(where, by, judges, at)), as_json, style)


def compare(
    a: Annotated[str | None, Argument(metavar="[A]", help="A solver, or a condition as TAG=VALUE.")] = None,
    b: Annotated[str | None, Argument(metavar="[B]")] = None,
    rubric: Rubric = None,
    where: Where = None,
    by: By = None,
    judges: Judges = None,
    at: At = None,
    db: Db = DEFAULT_DB,
    as_json: AsJson = False,
    style: Format = "text",
) -> None:
    """Paired tests of A against B; of A against each other solver; or of all pairs."""
    print_result(api.open(db).compare(a, b, rubric=rubric, **_scope(where, by, judges, at)), as_json, style)


def ab(
    rubric_a: str,
    rubric_b: str,
    where: Where = None,
    by: By = None,
    judges: Judges = None,
    at: At = None,
    db: Db = DEFAULT_DB,
    as_json: AsJson = False,
    style: Format = "text",
) -> None:
    """What changes between two rubrics, on the same submissions and judges."""
    print_result(api.open(db).ab(rubric_a, rubric_b, **_scope(where, by, judges, at)), as_json, style)


def calibrate(
    precision: Annotated[float, Option(metavar="FRACTION", help="The wanted half-width of corrected rates.")] = 0.05,
    rubric: Rubric = None,
    where: Where = None,
    by: By = None,
    judges: Judges = None,
    at: At = None,
    db: Db = DEFAULT_DB,
    as_json: AsJson = False,
    style: Format = "text",
) -> None:
    """The judges' errors against expert grades, and the rates corrected for them."""
    print_result(
        api.open(db).calibrate(precision=precision, rubric=rubric, **_scope(where, by, judges, at)), as_json, style
    )


def report(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")] = Path(
        "report.html"
    ),
    rubric: Annotated[str | None, Option(metavar="NAME", help="Default: the study's first.")] = None,
    where: Where = None,
    by: By = None,
    judges: Judges = None,
    at: At = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Write the study as one HTML file that opens offline."""
    path = api.open(db).report(output, rubric=rubric, **_scope(where, by, judges, at))
    echo(f"Wrote {path}.", err=True)


def _scope(where: list[str] | None, by: str | None, judges: str | None, at: str | None) -> dict[str, Any]:
    return {"where": options.pairs("--where", where), "by": by, "judges": options.names(judges), "at": at}
