"""Tables in any format, as rows of text. No cell is retyped and no row is dropped unannounced."""

from collections.abc import Callable, Collection, Iterable
from itertools import chain
from pathlib import Path

from judges.core.errors import InputError
from judges.core.text import label
from judges.inputs import files
from judges.inputs.tables.delimited import read_delimited
from judges.inputs.tables.excel import read_excel
from judges.inputs.tables.parquet import read_parquet
from judges.inputs.tables.records import read_json, read_jsonl
from judges.inputs.tables.rows import Row, Table

__all__ = ["Row", "Table", "is_table", "read_table"]

_READERS: dict[str, Callable[[Path, set[str]], Iterable[Row]]] = {
    ".jsonl": read_jsonl,
    ".ndjson": read_jsonl,
    ".json": read_json,
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".xlsx": read_excel,
    ".parquet": read_parquet,
}
_LARGE = 8_000_000  # bytes, beyond which a table is not held in memory


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _READERS and path.is_file()


def read_table(path: Path, expected: Collection[str]) -> Table:
    """Read a table. `expected` holds likely column names, which tell a header from a title above it."""
    reader = _READERS.get(files.require(path).suffix.lower())
    if reader is None:
        raise InputError(f"{path}: a table's name must end in one of {', '.join(_READERS)}.")
    streams = reader in (read_jsonl, read_delimited)
    files.within(path, files.LARGEST_TABLE if streams else files.LARGEST_WHOLE_FILE)
    is_large = streams and path.stat().st_size > _LARGE
    rows = reader(path, {label(name) for name in expected})
    rows = rows if is_large else list(rows)
    columns = list(dict.fromkeys(chain.from_iterable(row.cells for row in rows)))
    if not columns:
        raise InputError(f"{path}: the table has no rows.")
    return Table(path, columns, rows, is_large)
