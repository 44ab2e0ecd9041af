"""Tables in any format, as rows of text. No cell is retyped and no row is dropped unannounced."""

import csv
import datetime
import json
import logging
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from judges.domain.errors import InputError
from judges.domain.text import encodable, label
from judges.domain.wording import count
from judges.inputs import files

log = logging.getLogger(__name__)

_HEADER_WITHIN = 20  # rows
_LARGE = 32_000_000  # bytes, beyond which a table is not held in memory


class Row(NamedTuple):
    number: int
    """As an editor or a spreadsheet shows it."""
    cells: dict[str, str]
    """A null cell is blank; a key that a JSON row lacks is absent."""


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]
    rows: Iterable[Row]
    """They can be gone through more than once."""
    is_large: bool

    def error(self, row: Row, column: str, problem: str) -> InputError:
        return InputError(f'{self.path}, row {row.number}, field "{column}": {problem}')


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _READERS and path.is_file()


def read_table(path: Path, expected: Collection[str]) -> Table:
    """Read a table. `expected` holds likely column names, which tell a header from a title above it."""
    reader = _READERS.get(files.require(path).suffix.lower())
    if reader is None:
        raise InputError(f"{path}: a table's name must end in one of {', '.join(_READERS)}.")
    files.within(path, files.LARGEST_TABLE if reader in (_jsonl, _delimited) else files.LARGEST_WHOLE_FILE)
    read = partial(reader, path, {label(name) for name in expected})
    is_large = reader in (_jsonl, _delimited) and path.stat().st_size > _LARGE
    rows: Iterable[Row] = _Reread(read) if is_large else list(read())
    columns = list(dict.fromkeys(chain.from_iterable(row.cells for row in rows)))
    if not columns:
        raise InputError(f"{path}: the table has no rows.")
    return Table(path, columns, rows, is_large)


@dataclass(frozen=True)
class _Reread:
    read: Callable[[], Iterator[Row]]

    def __iter__(self) -> Iterator[Row]:
        return self.read()


class _Decimal(float):
    """A JSON number that remembers how it was written: `2401.10000` is an id, not 2401.1."""

    written: str

    def __new__(cls, written: str) -> Self:
        number = super().__new__(cls, written)
        number.written = written
        return number


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case str():
            return encodable(value.replace("\r\n", "\n"))
        case _Decimal():
            return value.written
        case bool() | list() | dict():
            return encodable(json.dumps(value, ensure_ascii=False, default=str))
        case bytes():
            return value.decode(errors="replace")
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
    return str(value)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f'the key "{twice}" is given twice')
    return record


_JSON = json.JSONDecoder(parse_float=_Decimal, parse_constant=lambda _: None, object_pairs_hook=_unique_keys)


def _parse_json(text: str, path: Path, first_line: int) -> Any:
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        where = f"{path}, line {first_line + error.lineno - 1}, column {error.colno}"
        hint = " In JSON, LaTeX needs doubled backslashes." if "escape" in error.msg else ""
        raise InputError(f"{where}: this is not valid JSON ({error.msg}).{hint}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}, from line {first_line}: {error}.") from None


def _record(path: Path, number: int, record: object) -> Row:
    if not isinstance(record, dict):
        raise InputError(f'{path}, row {number}: expected an object, such as {{"problem_id": ...}}.')
    return Row(number, {encodable(key): _text(value) for key, value in record.items()})


def _jsonl(path: Path, expected: set[str]) -> Iterator[Row]:
    with files.open_text(path) as lines:
        for number, line in enumerate(lines, 1):
            if line := line.strip().lstrip("\ufeff"):
                yield _record(path, number, _parse_json(line, path, number))


def _json(path: Path, expected: set[str]) -> Iterator[Row]:
    text = files.read_text(path, files.LARGEST_WHOLE_FILE)
    if text.lstrip().startswith("{") and "}\n{" in text:
        yield from _jsonl(path, expected)
        return
    records = _parse_json(text, path, 1) if text.strip() else []
    if isinstance(records, dict):
        lists = [value for value in records.values() if isinstance(value, list)]
        is_wrapper = len(lists) == 1 and not expected.intersection(map(label, records))
        records = lists[0] if is_wrapper else [records]
    if not isinstance(records, list):
        raise InputError(f"{path}: expected a list of objects, one for each row.")
    for number, record in enumerate(records, 1):
        yield _record(path, number, record)


def _delimited(path: Path, expected: set[str]) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    with files.open_text(path) as file:
        start = list(islice(file, _HEADER_WITHIN))

        def fit(delimiter: str) -> tuple[int, int]:
            split = [[cell.strip('" \n') for cell in line.split(delimiter)] for line in start]
            return max(((_known(cells, expected), len(cells)) for cells in split[:5]), default=(0, 0))

        delimiter = max("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|", key=fit)
        first = next((line for line in start if delimiter in line), "")
        is_spaced = first.count(f"{delimiter} ") == first.count(delimiter)  # Typed by hand, as in `a, "b, c"`.
        rows = csv.reader(chain(start, file), delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
        yield from _under_header(path, _numbered(path, rows), expected)


def _numbered(path: Path, rows: Iterable[list[str]]) -> Iterator[tuple[int, list[str]]]:
    number = 0
    try:
        for number, cells in enumerate(rows, 1):
            yield number, cells
    except csv.Error as error:
        raise InputError(
            f'{path}, row {number + 1}: a quoted cell does not end properly ({error}). Inside quotes, write " as "".'
        ) from None


def _xlsx(path: Path, expected: set[str]) -> Iterator[Row]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # It reports every style that it does not know.
            book = openpyxl.load_workbook(path, data_only=True)
    except Exception as error:  # A damaged workbook fails in zipfile, in XML, or in openpyxl itself.
        raise InputError(f"{path}: this is not an Excel workbook ({error}).") from None
    sheets = {sheet.title: [[_text(cell) for cell in row] for row in sheet.values] for sheet in book.worksheets}
    filled = {title: grid for title, grid in sheets.items() if any(map(any, grid))}
    if not filled:
        return
    title = max(filled, key=lambda title: max(_known(row, expected) for row in filled[title][:_HEADER_WITHIN]))
    if len(filled) > 1:
        log.warning(f'{path} has {len(filled)} sheets; only "{title}" was read.')
    yield from _under_header(path, enumerate(filled[title], 1), expected)


def _parquet(path: Path, expected: set[str]) -> Iterator[Row]:
    import duckdb

    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            table = connection.read_parquet(str(path.resolve()))
            for number, values in enumerate(table.fetchall(), 1):
                yield _record(path, number, dict(zip(table.columns, values, strict=True)))
    except duckdb.Error as error:
        raise InputError(f"{path}: this cannot be read as Parquet ({error}).") from None


def _known(cells: list[str], expected: set[str]) -> int:
    return sum(label(cell) in expected for cell in cells if len(cell) < 100)


def _under_header(path: Path, grid: Iterable[tuple[int, list[str]]], expected: set[str]) -> Iterator[Row]:
    filled = ((number, cells) for number, cells in grid if any(cell.strip() for cell in cells))
    start = list(islice(filled, _HEADER_WITHIN))
    if not start:
        return
    wide = [at for at, (_, cells) in enumerate(start) if sum(map(bool, cells)) > 1] or [0]
    at = max(wide, key=lambda at: min(_known(start[at][1], expected), 2))
    if at:
        log.warning(f"{path}: skipped {count(at, 'row')} above the header in row {start[at][0]}.")
    header = [cell.strip() for cell in start[at][1]]
    twice = [name for name, uses in Counter(filter(None, header)).items() if uses > 1]
    if twice:
        raise InputError(f'{path}, row {start[at][0]}: two columns are named "{twice[0]}". Rename one.')
    while not header[-1]:
        header.pop()
    names = [name or f"column_{position}" for position, name in enumerate(header, 1)]
    for number, cells in chain(start[at + 1 :], filled):
        if len(cells) < len(names) or any(cells[len(names) :]):
            raise InputError(
                f"{path}, row {number}: {count(len(cells), 'cell')} under a header of {len(names)}. "
                "Put quotes around text that holds the separator or a line break."
            )
        yield Row(number, dict(zip(names, cells, strict=False)))


_READERS: dict[str, Callable[[Path, set[str]], Iterator[Row]]] = {
    ".jsonl": _jsonl,
    ".ndjson": _jsonl,
    ".json": _json,
    ".csv": _delimited,
    ".tsv": _delimited,
    ".xlsx": _xlsx,
    ".parquet": _parquet,
}
