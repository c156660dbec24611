"""Metadata of a dataset's source table, sufficient to parse new rows without that table."""

from typing import NamedTuple


class InputColumn(NamedTuple):
    name: str
    position: int  # The zero-based column index in the table.
    categories: tuple[str, ...] = ()  # One one-hot input each. Empty for a numeric column.

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}={category}" for category in self.categories) or (self.name,)


class TableFormat(NamedTuple):
    """The text format of the training table. An unobserved value is None."""

    separator: str | None = None
    decimal_marks: tuple[str | None, ...] = ()  # One for each of `Provenance.columns`, or empty.
    units: tuple[str | None, ...] = ()  # Likewise: the unit that followed each number, as in "39 mm".


class Provenance(NamedTuple):
    name: str  # The file name, without its directory.
    columns: tuple[InputColumn, ...]
    has_header: bool
    width: int  # The table's column count.
    rows_left_out: int = 0  # Rows dropped for a missing target.
    ignores_strays: bool = False  # Whether text in a numeric column counts as missing.
    table_format: TableFormat = TableFormat()
