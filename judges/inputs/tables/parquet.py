"""Parquet, through DuckDB."""

import glob
from pathlib import Path

from judges.core.errors import InputError
from judges.inputs.capped import CappedProcess
from judges.inputs.files import MEGABYTE
from judges.inputs.tables.rows import Row, cell_text

_SECONDS, _MEGABYTES = 300, 4000
_LARGEST_UNPACKED, _ROW_BYTES = 1000 * MEGABYTE, 200
_ROWS_AT_ONCE = 32


def read_parquet(path: Path, expected: set[str]) -> list[Row]:
    with CappedProcess(seconds=_SECONDS, megabytes=_MEGABYTES) as process:
        return process.call(path, _rows, path)


def _rows(path: Path) -> list[Row]:
    import duckdb

    rows: list[Row] = []
    size = 0
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
            # DuckDB would take `run[1]` in a path for a pattern, and `seed=1` for a column.
            pattern = glob.escape(str(path.resolve()))
            table = connection.execute("FROM read_parquet(?, hive_partitioning = false)", [pattern])
            names = [column[0] for column in table.description]
            while batch := table.fetchmany(_ROWS_AT_ONCE):
                for values in batch:
                    rows.append(Row(len(rows) + 1, dict(zip(names, map(cell_text, values), strict=True))))
                    size += _ROW_BYTES + sum(map(len, rows[-1].cells.values()))
                if size > _LARGEST_UNPACKED:
                    raise InputError(f"unpacked, it is over the limit of {_LARGEST_UNPACKED // MEGABYTE:,} MB.")
    except duckdb.Error as error:
        if "Out of Memory" in str(error):
            raise MemoryError from None
        raise InputError(f"this cannot be read as Parquet ({error}).") from None
    return rows
