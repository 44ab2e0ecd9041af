"""Arrow streams, as Hugging Face's `save_to_disk` writes them."""

from pathlib import Path

from judges.core.errors import InputError
from judges.inputs import files
from judges.inputs.capped import CappedProcess
from judges.inputs.tables.rows import Row, cell_text

_SECONDS, _MEGABYTES = 120, 2000
_FILE_MARK = b"ARROW1\0\0"  # The file format is this, then a stream, then an index.


def read_arrow(path: Path, expected: set[str]) -> list[Row]:
    with CappedProcess(seconds=_SECONDS, megabytes=_MEGABYTES) as process:
        return process.call(path, _rows, path)


def _rows(path: Path) -> list[Row]:
    import nanoarrow
    from nanoarrow.ipc import InputStream

    rows: list[Row] = []
    size = 0
    with path.open("rb") as file:
        file.seek(len(_FILE_MARK) if file.read(len(_FILE_MARK)) == _FILE_MARK else 0)
        with InputStream.from_readable(file) as stream:
            for record in nanoarrow.ArrayStream(stream).iter_py():
                rows.append(Row(len(rows) + 1, {name: cell_text(value) for name, value in record.items()}))
                if (size := size + sum(map(len, rows[-1].cells.values()))) > files.LARGEST_WHOLE_FILE:
                    raise InputError(f"it holds over {files.LARGEST_WHOLE_FILE // files.MEGABYTE} MB of text.")
    return rows
