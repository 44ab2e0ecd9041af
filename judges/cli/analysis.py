"""The commands that turn reviews into figures."""

import judges as api
from judges.cli import options
from judges.cli.options import DEFAULT_DB, AsJson, At, By, Db, Judges, Rubric, Where
from judges.cli.output import print_result


def leaderboard(
    rubric: Rubric = None,
    where: Where = None,
    by: By = None,
    judges: Judges = None,
    at: At = None,
    db: Db = DEFAULT_DB,
    as_json: AsJson = False,
) -> None:
    """Each solver's rate of passes, with its interval."""
    result = api.open(db).leaderboard(
        rubric=rubric, where=options.pairs("--where", where), by=by, judges=options.names(judges), at=at
    )
    print_result(result, as_json)
