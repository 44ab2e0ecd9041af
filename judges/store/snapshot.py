"""Reading a study: the database and its journal together, at one moment."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
from duckdb import DuckDBPyConnection

from judges.core.errors import InputError, StorageError
from judges.core.record import Json
from judges.store import database, schema
from judges.store.journal import Entry, JournalReader, Line, journal_path, read_journal, to_line

if TYPE_CHECKING:
    import pandas as pd

_WAIT_BEFORE_COPYING = 1.5  # seconds; long enough for most folds to end
_GIVE_UP_AFTER = 120


class Snapshot:
    """The study's views: the file's own, or, where rows are still in the journal, views laid over both."""

    def __init__(self, connection: DuckDBPyConnection, backlog: JournalReader | None) -> None:
        self.connection = connection
        start, self._seq = database.progress(connection, "stored._log", backlog)
        self._is_laid_over = False
        connection.execute("USE stored")
        if backlog or not schema.has_current_views(connection):
            self._overlay(backlog.lines(start) if backlog else ())

    def tuples(self, query: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, parameters).fetchall()

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[Json]:
        """Rows as dicts, with JSON columns parsed."""
        result = self.connection.execute(query, parameters)
        names = _distinct([column[0] for column in result.description])
        is_json = [str(column[1]) == "JSON" for column in result.description]
        return [
            {
                name: json.loads(value) if parse and value is not None else value
                for name, parse, value in zip(names, is_json, row, strict=True)
            }
            for row in result.fetchall()
        ]

    def frame(self, query: str, parameters: Sequence[object] = ()) -> "pd.DataFrame":
        return self.connection.execute(query, parameters).df()

    def preview(self, entries: Iterable[Entry]) -> None:
        """Show the study as it would be with these entries. Nothing is written."""
        if supposed := list(entries):
            self._overlay(map(to_line, supposed))

    def _overlay(self, lines: Iterable[Line]) -> None:
        if not self._is_laid_over:
            _lay_over(self.connection)
            self._is_laid_over = True
        self._seq = database.insert(self.connection, "_recent", lines, self._seq)


@contextmanager
def read(path: Path, *, must_exist: bool = True) -> Iterator[Snapshot]:
    """A snapshot of the study. It changes no file, and works while others hold or write the database."""
    with _attached(path, must_exist) as (connection, backlog):
        try:
            snapshot = Snapshot(connection, backlog)
        except duckdb.Error as error:
            raise StorageError(f"{path} cannot be read: {error}") from None
        yield snapshot


def check(path: Path) -> None:
    """Raise whatever reading the study would."""
    with _attached(path, must_exist=True):
        pass


@contextmanager
def _attached(path: Path, must_exist: bool) -> Iterator[tuple[DuckDBPyConnection, JournalReader | None]]:
    if must_exist and not (database.exists(path) or journal_path(path).exists()):
        raise InputError(f"There is no study at {path}. Run `judges grade` first, or name one with --db.")
    with ExitStack() as stack:
        stack.enter_context(database.IN_USE)
        try:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="judges-")))
            connection = stack.enter_context(database.connect())
            connection.execute(f"SET temp_directory = {database.literal(str(scratch / 'spill'))}")
            # The journal is opened first: a grader deletes it once the database holds all of it.
            backlog = stack.enter_context(read_journal(path))
            _attach_current(connection, path, backlog, scratch / "copy.duckdb")
        except StorageError:
            raise
        except (duckdb.Error, OSError) as error:
            raise StorageError(f"{path} cannot be read: {error}") from None
        yield connection, backlog


def _attach_current(connection: DuckDBPyConnection, path: Path, backlog: JournalReader | None, copy: Path) -> None:
    """Attach the study as `stored`, in the latest format; where it is older, a migrated copy."""
    source = _attach_or_copy(connection, path, copy) if database.exists(path) else None
    found = schema.format_of(connection, "stored", path) if source else 0
    if found == schema.latest_format():
        return
    if source == path and found:
        _copy(path, copy)
    connection.execute("DETACH DATABASE IF EXISTS stored")
    if found:
        database.attach(connection, copy, write=True)
    else:
        connection.execute("ATTACH ':memory:' AS stored")
    connection.execute("USE stored")
    database.fold(connection, found, backlog)
    connection.execute("USE memory")


def _attach_or_copy(connection: DuckDBPyConnection, path: Path, copy: Path) -> Path:
    """Attach the file, or a copy while a notebook holds it for writing. Returns which."""
    began = time.monotonic()
    while (waited := time.monotonic() - began) < _GIVE_UP_AFTER:
        try:
            database.attach(connection, path, write=False)
            return path
        except database.BusyError:
            before = _stamps(path)
            time.sleep(0.1)
            if waited > _WAIT_BEFORE_COPYING and _stamps(path) == before:
                _copy(path, copy)
                if _stamps(path) == before:
                    database.attach(connection, copy, write=False)
                    return copy
    raise StorageError(f"Another program keeps writing to {path}. Try again when it has finished.")


def _with_log(path: Path) -> list[Path]:
    return [path, path.with_name(path.name + ".wal")]


def _stamps(path: Path) -> list[tuple[int, int] | None]:
    stamps: list[tuple[int, int] | None] = []
    for file in _with_log(path):
        try:
            status = file.stat()
            stamps.append((status.st_size, status.st_mtime_ns))
        except FileNotFoundError:
            stamps.append(None)
    return stamps


def _copy(path: Path, copy: Path) -> None:
    """Another process does it: closing the file in this one would release a notebook's lock on it."""
    (_, log), (_, copied_log) = _with_log(path), _with_log(copy)
    script = "import shutil, sys; shutil.copyfile(*sys.argv[1:])"
    done = subprocess.run([sys.executable, "-Ic", script, path, copy], capture_output=True, text=True)
    if done.returncode:
        raise OSError(done.stderr.strip().rpartition("\n")[2])
    try:
        shutil.copyfile(log, copied_log)
    except FileNotFoundError:
        copied_log.unlink(missing_ok=True)


def _lay_over(connection: DuckDBPyConnection) -> None:
    """Make each `_log` table the stored rows plus the journal's, and the views on top of those."""
    tables = connection.execute(
        "SELECT table_name FROM duckdb_tables() WHERE database_name = 'stored' AND schema_name = '_log'"
    ).fetchall()
    connection.execute("USE memory; CREATE SCHEMA _log; CREATE SCHEMA _recent")
    for (table,) in tables:
        connection.execute(
            f"CREATE TABLE _recent.{table} AS FROM stored._log.{table} LIMIT 0;"
            f"CREATE VIEW _log.{table} AS FROM stored._log.{table} UNION ALL FROM _recent.{table}"
        )
    schema.create_views(connection)
    connection.execute("SET search_path = 'memory.main,stored.main'")  # Users may keep tables of their own.


def _distinct(names: list[str]) -> list[str]:
    """Column names that can all be keys of one dict, as in `grade, grade_1`."""
    distinct: list[str] = []
    for name in names:
        unique, uses = name, 0
        while unique in distinct:
            uses += 1
            unique = f"{name}_{uses}"
        distinct.append(unique)
    return distinct
