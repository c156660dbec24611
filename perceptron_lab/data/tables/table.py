from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from perceptron_lab.arrays import Bools, Floats, Ints
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.tables.writing import format_number
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

# Receives the fraction read so far. Raising an exception cancels the read.
OnProgress = Callable[[float], object]
NO_CODE = -1
_MAX_LISTED_COLUMNS = 40
_MEAN_SCALE = 2.0**20  # Dividing by it is exact, and keeps the sum of a million rows from overflowing.


class ReadOptions(NamedTuple):
    """Parser options. Each that is None is inferred from the file."""

    sheet: str | None = None
    has_header: bool | None = None
    separator: str | None = None
    decimal: str | None = None


class Record(NamedTuple):
    row: int  # The one-based row number in the file.
    cells: list[str]


@dataclass(frozen=True, eq=False)
class Column:
    """A text column has only `strings`. A numeric column has `numbers`, and its `strings` are invalid cells."""

    name: str
    numbers: Floats | None  # NaN for a missing or invalid cell.
    strings: tuple[str, ...] = ()
    codes: Ints | None = None  # Each row's index in `strings`, or NO_CODE.
    is_named: bool = True
    decimal_mark: str | None = None  # None if no cell of the table showed it.
    unit: str | None = None  # The suffix of the numbers, such as mm or %.
    text_column: Column | None = None  # The cells with their unit, for use as categories.
    is_percent: Bools | None = None  # Which cells had a percent sign, if any did.
    marker_rows: Mapping[str, Ints] = field(default_factory=dict)  # The row indices of each marker read as missing.

    @property
    def kind(self) -> str:
        return "text" if self.numbers is None else "number"

    @property
    def is_missing(self) -> Bools:
        if self.numbers is None:
            return np.asarray(self.codes == NO_CODE)
        return np.isnan(self.numbers)

    @cached_property
    def missing_count(self) -> int:
        return int(self.is_missing.sum())

    @cached_property
    def mean(self) -> float | None:
        if self.numbers is None or self.missing_count == len(self.numbers):
            return None
        present = self.numbers[~self.is_missing]
        return float((present / _MEAN_SCALE).mean() * _MEAN_SCALE)

    @cached_property
    def distinct_count(self) -> int:
        return len(self.strings if self.numbers is None else np.unique(self.numbers[~self.is_missing]))

    @cached_property
    def is_integer(self) -> bool:
        return self.numbers is not None and not (self.numbers % 1 > 0).any()

    @cached_property
    def invalid_cells(self) -> Ints:
        """The row indices of the text cells in a numeric column."""
        if self.numbers is None or self.codes is None:
            return np.empty(0, np.int64)
        return np.flatnonzero(self.codes != NO_CODE)

    def get_text(self, index: int) -> str:
        if self.codes is not None and self.codes[index] != NO_CODE:
            return self.strings[int(self.codes[index])]
        return "" if self.numbers is None else format_number(self.numbers[index])

    def replace_strings(self, replacements: Sequence[str | None]) -> Column:
        """Map `strings` to `replacements`: each is an existing string, or None for missing."""
        retained = set(replacements)
        strings = tuple(text for text in self.strings if text in retained)
        indices: dict[str | None, int] = {text: index for index, text in enumerate(strings)}
        new_codes = np.array([*(indices.get(text, NO_CODE) for text in replacements), NO_CODE], np.int32)
        return replace(self, strings=strings, codes=new_codes[self.codes])

    def select_rows(self, row_mask: Bools) -> Column:
        """Return the rows in `row_mask`, without the strings that only other rows have."""
        arrays: dict[str, Any] = {name: getattr(self, name) for name in ("numbers", "codes", "is_percent")}
        arrays = {name: array[row_mask] for name, array in arrays.items() if array is not None}
        column = replace(self, **arrays)
        if column.codes is None:
            return column
        used = set(column.codes.tolist())
        return column.replace_strings([text if code in used else None for code, text in enumerate(self.strings)])

    def to_text(self) -> Column:
        """Return a text column whose strings are the distinct numbers in ascending order, then the invalid values."""
        if self.numbers is None:
            return self
        if self.text_column is not None:
            return self.text_column
        is_present, codes = ~self.is_missing, np.full(len(self.numbers), NO_CODE)
        values, codes[is_present] = np.unique(self.numbers[is_present], return_inverse=True)
        if self.codes is not None:
            codes[self.invalid_cells] = self.codes[self.invalid_cells] + len(values)
        strings = (*map(format_number, values.tolist()), *self.strings)
        return replace(self, numbers=None, strings=strings, codes=codes)


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    row_numbers: Ints  # Each row's number in the file.
    options: ReadOptions  # As given or inferred.
    notes: tuple[str, ...] = ()  # What was skipped or assumed.
    sheets: tuple[str, ...] = ()
    name: str = ""
    empty_rows: tuple[int, ...] = ()  # Rows of empty cells below the header, absent from `row_numbers`.
    reread: Callable[[Dataset], Table] | None = None  # Reads the same source again by a model's schema.

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __repr__(self) -> str:
        return f"<Table: {len(self):,} rows, {len(self.columns):,} columns>"

    def get_index(self, column: str | int) -> int:
        """Return the zero-based index of `column`, a name or a one-based number."""
        if (index := self.find_index(str(column))) is not None and isinstance(column, str):
            return index
        if str(column).strip() in map(str, range(1, len(self.columns) + 1)):
            return int(column) - 1
        message = _("There is no column “{name}”. The columns are: {columns}.")
        raise self.create_error(message.format(name=column, columns=self.format_columns()))

    def find_index(self, name: str) -> int | None:
        """Return the index of column `name`, ignoring case and whitespace unless that is ambiguous."""
        return self._indices.get(name, self._normalized_indices.get(_normalize_name(name)))

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {column.name: index for index, column in enumerate(self.columns)}

    @cached_property
    def _normalized_indices(self) -> dict[str, int | None]:
        indices: dict[str, int | None] = {}
        for name, index in self._indices.items():
            indices[_normalize_name(name)] = None if _normalize_name(name) in indices else index
        return indices

    def format_columns(self) -> str:
        return format_column_names(column.name for column in self.columns)

    def describe_invalid(self, column: Column) -> str:
        first, other_count = column.invalid_cells[0], len(column.invalid_cells) - 1
        report = _("Row {row}, column “{name}”: “{text}” is not a number.")
        if other_count:
            report = _("Row {row}, column “{name}”: “{text}” is not a number ({count:,} more below).")
        return report.format(
            row=self.row_numbers[first], name=column.name, text=column.get_text(first)[:60], count=other_count
        )

    def create_error(self, message: str) -> LabError:
        return create_error(self.name, message)


def create_error(name: str, message: str) -> LabError:
    return LabError(f"{name}: {message}" if name else message)


def format_column_names(names: Iterable[str]) -> str:
    listed = [f"{number} “{name}”" for number, name in enumerate(names, 1)]
    if len(listed) > _MAX_LISTED_COLUMNS:
        listed[_MAX_LISTED_COLUMNS - 5 : -5] = ["…"]
    return ", ".join(listed)


def _normalize_name(name: str) -> str:
    return "".join(name.casefold().split())
