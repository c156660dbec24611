"""Merged ranges, whose value a workbook stores only in the top left cell."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple


class MergedRange(NamedTuple):
    """Indices from 0. `last_row` is inclusive."""

    first_row: int
    last_row: int
    first_column: int


def fill_merged_cells(rows: Iterable[Sequence[object]], ranges: Iterable[MergedRange]) -> Iterator[Sequence[object]]:
    """Copy each range's value down its first column. An empty row, as under a tall title, stays empty."""
    ranges_by_row = defaultdict(list)
    for merged in ranges:
        ranges_by_row[merged.first_row].append(merged)
    active: dict[int, tuple[int, object]] = {}  # Column index: last row index and value.
    for row_index, row in enumerate(rows):
        if active and row.count("") < len(row):
            active = {column: entry for column, entry in active.items() if entry[0] >= row_index}
            row = [active[column][1] if column in active else value for column, value in enumerate(row)]
        for merged in ranges_by_row.get(row_index, ()):
            if 0 <= merged.first_column < len(row):
                active[merged.first_column] = merged.last_row, row[merged.first_column]
        yield row
