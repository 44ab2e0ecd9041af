"""Users' own SQL."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from judges.core.errors import InputError
from judges.store.snapshot import Snapshot

_READING = {"SELECT", "EXPLAIN", "MULTI"}  # PIVOT is a MULTI statement.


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
