"""Tables that are given in Python: a DataFrame, a list of dicts, a Hugging Face dataset."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from judges.core.errors import InputError
from judges.inputs.tables.records import unfold
from judges.inputs.tables.rows import Row, cell_text


@dataclass(frozen=True, eq=False)
class InMemory:
    """A table that was passed as an argument. An iterator is turned into a list."""

    data: Any
    what: str
    """The argument that it was given as."""
    stem = "solver"

    def __post_init__(self) -> None:
        if isinstance(self.data, Iterable) and iter(self.data) is self.data:
            object.__setattr__(self, "data", list(self.data))  # A table is read more than once.

    def __str__(self) -> str:
        return f"`{self.what}`"

    def rows(self, expected: set[str]) -> list[Row]:
        rows = []
        for number, record in enumerate(map(_plain, self._records(self.data, expected)), 1):
            if not isinstance(record, dict):
                raise InputError(f'{self}, row {number}: expected a dict, such as {{"problem_id": ...}}.')
            rows.append(Row(number, {name: cell_text(value) for name, value in record.items()}))
        return rows

    def _records(self, data: Any, expected: set[str]) -> Iterable[Any]:
        pandas = sys.modules.get("pandas")  # Whoever has a DataFrame has imported it.
        if pandas and isinstance(data, pandas.DataFrame):
            return self._of_frame(data)
        for method in ("to_dicts", "to_pylist"):  # polars and pyarrow
            if hasattr(data, method):
                return list(getattr(data, method)())
        if isinstance(data, Mapping) and data and all(hasattr(each, "features") for each in data.values()):
            return [{"split": str(split), **record} for split, dataset in data.items() for record in dataset]
        if isinstance(data, Mapping):
            try:
                return unfold(_plain(data), expected)
            except (ValueError, TypeError):
                raise InputError(f"{self}: its columns are not all of one length.") from None
        if isinstance(data, Iterable) and not isinstance(data, bytes):
            return data
        raise InputError(
            f"{self}: expected a path, a DataFrame, a list of dicts or a dataset, not {type(data).__name__}."
        )

    def _of_frame(self, frame: Any) -> list[Any]:
        if not frame.columns.is_unique:
            raise InputError(f'{self}: two columns are named "{frame.columns[frame.columns.duplicated()][0]}".')
        if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
            frame = frame.reset_index(named)
        # One blank turns a column of whole numbers into floats, and the id 7 into 7.0.
        whole = [name for name in frame.select_dtypes("floating") if (frame[name].dropna() % 1 == 0).all()]
        whole = [name for name in whole if not (frame[name].abs() > 2**53).any()]
        frame = frame.astype(dict.fromkeys(whole, "Int64")).astype(object)
        return list(frame.where(frame.notna(), None).to_dict("records"))


def _plain(value: Any) -> Any:
    """Lists and dicts in place of numpy's arrays, and of the pydantic models that providers' SDKs return."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): _plain(each) for name, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value
