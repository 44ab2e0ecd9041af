"""The `judges` command: arguments in, text out. The jobs themselves are in `judges.api`."""

import gc
import io
import os
import sys

import typer

from judges.cli import analysis, grading, solving, study, trust
from judges.cli.output import Unbreakable, guarded

app = typer.Typer(
    name="judges",
    help="Grade submissions with a panel of AI judges, and learn how far the grades can be trusted.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # A traceback with local variables could show a key.
)

for _command in (
    grading.init,
    grading.doctor,
    solving.solve,
    grading.grade,
    grading.cancel,
    grading.chair,
    study.status,
    study.show,
    study.sql,
    study.export,
    study.retire,
    study.import_,
    analysis.leaderboard,
    analysis.agreement,
    analysis.compare,
    analysis.ab,
    analysis.panels,
    trust.audit,
    analysis.calibrate,
    trust.probe,
    analysis.report,
):
    app.command(_command.__name__.rstrip("_"))(guarded(_command))


def main() -> None:
    gc.set_threshold(50_000, 20, 100)  # At the default, collecting litellm's objects takes much of a run's CPU.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Mathematics must not crash a console that cannot show it, nor be lost in a file that Windows redirects to.
            is_chosen = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=stream.encoding if is_chosen else "utf-8", errors="replace")
    sys.stdout, sys.stderr = Unbreakable(sys.stdout, is_result=True), Unbreakable(sys.stderr, is_result=False)
    try:
        app()
    except SystemExit as leaving:
        if isinstance(leaving.code, int) and leaving.code > 128:  # After a signal, do not wait for a download to end.
            sys.stdout.flush()
            os._exit(leaving.code)
        raise
    finally:
        gc.freeze()  # Skip the slow garbage collection at exit.
