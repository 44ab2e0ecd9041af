"""Parquet, through DuckDB."""

import glob
from pathlib import Path

from judges.core.errors import InputError
from judges.inputs.tables.rows import Row, cell_text


def read_parquet(path: Path, expected: set[str]) -> list[Row]:
    import duckdb

    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            # DuckDB would take `run[1]` in a path for a pattern, and `seed=1` for a column.
            table = connection.read_parquet(glob.escape(str(path.resolve())), hive_partitioning=False)
            names, rows = table.columns, table.fetchall()
    except duckdb.Error as error:
        raise InputError(f"{path}: this cannot be read as Parquet ({error}).") from None
    return [Row(number, dict(zip(names, map(cell_text, row), strict=True))) for number, row in enumerate(rows, 1)]
