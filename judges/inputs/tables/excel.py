"""Excel workbooks, with their formulas, merged cells and padded ids."""

import logging
import re
import warnings
import zipfile
from collections import defaultdict
from itertools import islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from judges.core.errors import InputError
from judges.core.wording import listed
from judges.inputs import files
from judges.inputs.tables.grid import HEADER_WITHIN, Grid, find_header, known_names
from judges.inputs.tables.rows import Row, cell_text

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.cell import Cell
    from openpyxl.worksheet.worksheet import Worksheet

log = logging.getLogger(__name__)

_LONGEST_CELL = 32_767  # characters; Excel and pandas cut a longer text there
_CONTROL_CHARACTER = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_ID_FORMAT = re.compile(r'((?:"[^"]*"|\\.)*)(0+(?:\.0+)?)')


def read_excel(path: Path, expected: set[str]) -> list[Row]:
    def fit(sheet: "Worksheet") -> int:
        return max((known_names(cells, expected) for _, cells in islice(_grid(sheet), HEADER_WITHIN)), default=0)

    sheets = [sheet for sheet in _load(path, values=False).worksheets if _filled(sheet)]
    if not sheets:
        return []
    sheet = _computed(path, max(sheets, key=fit) if len(sheets) > 1 else sheets[0])
    if len(sheets) > 1:
        log.warning(f'{path} has {len(sheets)} sheets; only "{sheet.title}" was read.')
    _warn_of_damage(path, _filled(sheet))
    start, whole = tee(_grid(sheet))
    return list(find_header(path, start, expected).rows(whole))


def _load(path: Path, *, values: bool) -> "Workbook":
    """openpyxl gives either formulas or their saved values, never both."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        if size <= files.LARGEST_WHOLE_FILE:
            with warnings.catch_warnings(action="ignore"):  # It reports every style that it does not know.
                return openpyxl.load_workbook(path, data_only=values)
    except Exception as error:  # A damaged workbook fails in zipfile, in XML, or in openpyxl itself.
        raise InputError(f"{path}: this is not an Excel workbook, or has a password ({error}).") from None
    raise files.too_large(f"{path}, unpacked", size, files.LARGEST_WHOLE_FILE)


def _computed(path: Path, sheet: "Worksheet") -> "Worksheet":
    """The sheet with the value of each formula in its place."""
    formulas = [cell.coordinate for cell in _filled(sheet) if cell.data_type == "f"]
    if not formulas:
        return sheet
    computed: Worksheet = _load(path, values=True)[sheet.title]
    # A formula that gave an empty text has the type `str`.
    if unsaved := [at for at in formulas if computed[at].value is None and computed[at].data_type != "str"]:
        raise InputError(
            f"{path}, {listed(unsaved)}: a formula has no saved value. Open the workbook and save it again; "
            'or, if this is text that begins with "=", save the table as CSV or JSONL.'
        )
    return computed


def _warn_of_damage(path: Path, cells: list["Cell"]) -> None:
    if failed := [f"{cell.coordinate} ({cell.value})" for cell in cells if cell.data_type == "e"]:
        log.warning(f"{path}: spreadsheet errors are read as text, in {listed(failed)}.")
    if cut := [cell.coordinate for cell in cells if isinstance(cell.value, str) and len(cell.value) == _LONGEST_CELL]:
        log.warning(
            f"{path}: text seems cut off at Excel's limit of {_LONGEST_CELL:,} characters, in {listed(cut)}. "
            "CSV and JSONL have no such limit."
        )


def _filled(sheet: Any) -> list["Cell"]:
    """`iter_rows` would make every cell up to the last formatted one, which can be a million rows down."""
    return [cell for cell in sheet._cells.values() if cell.value is not None]


def _grid(sheet: "Worksheet") -> Grid:
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    for cell in _filled(sheet):
        rows[cell.row][cell.column] = _shown(cell)
    for merged in sheet.merged_cells.ranges:
        top = rows[merged.min_row]
        if merged.min_col in top and len(top) > 1:  # Alone in its row, it is a title.
            for row in range(merged.min_row, merged.max_row + 1):  # Not sideways, where columns mean other things.
                rows[row][merged.min_col] = top[merged.min_col]
    width = max((column for cells in rows.values() for column in cells), default=0)
    return ((number, [rows[number].get(column, "") for column in range(1, width + 1)]) for number in sorted(rows))


def _shown(cell: "Cell") -> str:
    value = cell.value
    if isinstance(value, str):
        return cell_text(_CONTROL_CHARACTER.sub(lambda found: chr(int(found[1], 16)), value))
    if type(value) in (int, float) and (style := _ID_FORMAT.fullmatch(cell.number_format)):
        # Such formats are how people keep the zeros of `007` and `P-07`. One that would round is ignored.
        prefix, zeros = re.sub(r'\\(.)|"', r"\1", style[1]), style[2]
        padded = f"{value:0{len(zeros)}.{len(zeros.partition('.')[2])}f}"
        if float(padded) == value:
            return prefix + padded
    return cell_text(value)
