"""Users' own SQL, and exports of its results."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from judges.core.errors import InputError
from judges.core.record import Json
from judges.core.wording import did_you_mean
from judges.store.database import literal
from judges.store.snapshot import Snapshot

_READING = {"SELECT", "EXPLAIN", "MULTI"}  # PIVOT is a MULTI statement.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def user_query(snapshot: Snapshot, query: str) -> Iterator[None]:
    """Admit one statement that only reads, and turn its errors into ours."""
    try:
        statements = snapshot.connection.extract_statements(query)
        if len(statements) != 1 or statements[0].type.name not in _READING:
            raise InputError("SQL is read-only here: give one SELECT statement.")
        yield
    except duckdb.Error as error:
        raise InputError(f"The query failed. {error}") from None


def export(snapshot: Snapshot, view: str, path: Path) -> int:
    """Write a view as CSV, JSONL or Parquet, by the file's extension. Returns the number of rows."""
    views = snapshot.tuples(
        "SELECT view_name FROM duckdb_views() WHERE database_name = current_database() AND schema_name = "
        "'main' AND NOT internal"
    )
    known = sorted(name for (name,) in views)
    if view not in known:
        raise InputError(f'There is no view "{view}".{did_you_mean(view, known)} Views: {", ".join(known)}.')
    formats = {".jsonl": "json", ".parquet": "parquet"}
    if path.suffix.lower() not in (".csv", *formats):
        raise InputError(f"{path}: the name must end in .csv, .jsonl or .parquet.")
    query = f"FROM {view} ORDER BY ALL"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if kind := formats.get(path.suffix.lower()):
            return int(snapshot.tuples(f"COPY ({query}) TO {literal(str(path))} (FORMAT {kind})")[0][0])
        columns = [name for name, *_ in snapshot.tuples(f"DESCRIBE {view}")]
        return write_csv(path, columns, snapshot.rows(query))
    except (OSError, duckdb.IOException) as error:
        raise InputError(f"{path}: cannot be written ({getattr(error, 'strerror', error)}).") from None


def write_csv(path: Path, columns: list[str], rows: list[Json]) -> int:
    """Write CSV that a spreadsheet cannot take for formulas: such text gets a leading apostrophe."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    return len(rows)


def _cell(value: object) -> object:
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and (value.startswith(_FORMULA_STARTS) or value.lstrip().startswith("=")):
        return f"'{value}"
    return value
