"""Locate the title, header, data and footer rows of a table."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from perceptron_lab.data.tables.cells import is_missing_number, is_text, normalize_text, parse_number
from perceptron_lab.data.tables.headers import count_orange_rows, join_header_rows
from perceptron_lab.data.tables.limits import check_shape
from perceptron_lab.data.tables.table import Record
from perceptron_lab.data.tables.totals import is_mean_label, is_summary_pair, is_summary_row, is_total_label
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _, ngettext

_MAX_SAMPLE_ROWS, _MIN_SAMPLE_ROWS, _MAX_SAMPLE_CELLS = 400, 40, 8_000
_MAX_LISTED_ROWS = 8
_YEARS = range(1900, 2100)


class TableLayout(NamedTuple):
    names: list[str] | None  # None without a header.
    is_numeric: list[bool]  # For each column.
    start: int = 0  # The index of the first data record.
    skipped: Sequence[int] = ()  # The row numbers above it, except the header's.
    header_row: int | None = None
    nominal_values: Sequence[frozenset[str] | None] = ()  # For each ARFF attribute; None unless nominal.
    # Only `SchemaLayout` sets the remaining fields.
    stored_categories: Mapping[int, tuple[str, ...]] | None = None  # By input column index; () for numbers.
    decimal_marks: Sequence[str] | None = None  # For each column.
    find_footer: Callable[[Sequence[Record]], int] | None = None  # Replaces `find_footer_start`.


LayoutFinder = Callable[[Sequence[Record], bool | None], TableLayout]


def sample_records(records: Sequence[Record]) -> Sequence[Record]:
    max_width = max((len(record.cells) for record in records[:_MIN_SAMPLE_ROWS]), default=1)
    return records[: min(_MAX_SAMPLE_ROWS, max(_MIN_SAMPLE_ROWS, _MAX_SAMPLE_CELLS // max_width))]


def infer_layout(records: Sequence[Record], has_header: bool | None) -> TableLayout:
    if not records:
        raise LabError(_("There is nothing in this table."))
    rows = [record.cells for record in sample_records(records)]
    lengths = Counter(map(len, rows[len(rows) // 3 :]))
    width = max(lengths, key=lambda length: (lengths[length], length))
    check_shape(0, width - 1)  # The last may be a trailing separator.
    body = [cells for cells in rows[len(rows) // 2 :] if len(cells) == width]
    is_numeric = [_is_numeric([cells[column] for cells in body]) for column in range(width)]

    if has_header is not False and (extra_count := count_orange_rows(records[1:3])):
        start = 1 + extra_count
        is_numeric = [
            _is_numeric([cells[index] for cells in rows[start:] if len(cells) == width]) for index in range(width)
        ]
        skipped = [record.row for record in records[1:start]]
        return TableLayout(_build_names(rows[0], width, rows[start:]), is_numeric, start, skipped, records[0].row)

    header, start = (_find_numeric_header if any(is_numeric) else _find_text_header)(records[: len(rows)], is_numeric)
    if has_header and header is None:
        header, start = start, start + 1
    elif has_header is False and header is not None:
        return TableLayout(None, is_numeric, header, [record.row for record in records[:header]])
    names = None if header is None else _build_names(rows[header], width, rows[start:])
    header_indices = [] if header is None else [header]
    if header is not None and any(is_numeric):
        for top in range(max(header - 1, 0), header + 1):
            if (joined := join_header_rows(records[top : top + 3])) and len(joined) == width:
                names, header_indices, start = joined, [top, top + 1], max(start, top + 2)
                break
    # An unknown label needs exact sums, which the sample alone may not give.
    data_rows = [record.cells for record in records[start:]]
    if is_summary_pair(data_rows[:2], data_rows[2:]):
        start += 2
    elif data_rows and is_summary_row(data_rows[0], data_rows[1:]):
        start += 1
    skipped = [record.row for index, record in enumerate(records[:start]) if index not in header_indices]
    return TableLayout(names, is_numeric, start, skipped, None if header is None else records[header].row)


def describe_skipped_rows(rows: Sequence[int]) -> Iterator[str]:
    if rows:
        listed = ", ".join(map(str, rows[:_MAX_LISTED_ROWS])) + (", …" if len(rows) > _MAX_LISTED_ROWS else "")
        yield ngettext(
            "Row {rows} was skipped as a title, note or total.",
            "Rows {rows} were skipped as titles, notes or totals.",
            len(rows),
        ).format(rows=listed)


def _is_numeric(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if not is_missing_number(cell)]
    return bool(present) and 2 * sum(map(is_text, present)) <= len(present)


def _find_numeric_header(records: Sequence[Record], is_numeric: list[bool]) -> tuple[int | None, int]:
    """Return the indices of the header and the first data row. A header has text above numeric columns."""
    rows, width = [record.cells for record in records], len(is_numeric)
    numeric_cells = [[cell for cell, flag in zip(cells, is_numeric, strict=False) if flag] for cells in rows]

    def is_header(index: int) -> bool:
        cells = numeric_cells[index] if len(rows[index]) >= width else rows[index]
        present = [cell for cell in cells if not is_missing_number(cell)]
        text_count = sum(map(is_text, present))
        if 2 * text_count >= len(present) > 0:
            # The next row may be the second row of a header.
            return not _has_only_levels(rows[index], rows[index + 2 :])
        return index == 0 and _has_numeric_names(present, text_count)

    def is_data(index: int) -> bool:
        is_full = len(rows[index]) >= width and 2 * _count_filled(rows[index]) > _count_filled(rows[-1])
        return is_full and not is_header(index) and not _is_metadata(records, index)

    start = next(filter(is_data, range(len(rows))), len(rows))
    headers = [index for index in range(start) if is_header(index) and _can_be_header(rows[index], rows[start:])]
    if not headers:
        while start and not any(map(is_text, numeric_cells[start - 1][:1] + rows[start - 1][:1])):
            start -= 1  # Keep sparse leading rows as data.
        return None, start
    # Rows of group names or units have fewer distinct cells. An empty row often follows a title.
    header = max(headers, key=lambda index: (len(set(rows[index]) - {""}), _follows_gap(records, index)))
    below = rows[header + 1] if header + 1 < len(rows) else []
    is_dashes = {cell.strip() for cell in below} - {""} == {"-"}
    has_units = is_dashes or (header + 1 < start and _is_units(below, rows[start:]))
    return header, header + 1 + has_units


def _find_text_header(records: Sequence[Record], is_numeric: list[bool]) -> tuple[int | None, int]:
    """Return the header and first data indices of an all-text table. A header's cells do not recur below it."""
    rows = [record.cells for record in records]
    start = next(
        (index for index, cells in enumerate(rows) if len(cells) >= len(is_numeric) and _can_be_header(cells, rows)), 0
    )
    return (None, start) if _has_repeated_text(rows[start], rows[start + 1 :]) else (start, start + 1)


def _count_filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _follows_gap(records: Sequence[Record], index: int) -> bool:
    return index > 0 and records[index].row > records[index - 1].row + 1


def _is_metadata(records: Sequence[Record], index: int) -> bool:
    """Return whether `records[index]` is a key-value line above the table, such as "Rows:, 150"."""
    return records[index].cells[0].rstrip().endswith(":") and index < len(records) // 2


def _can_be_header(cells: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    max_filled = max(map(_count_filled, body), default=0)
    is_too_wide = _count_filled(cells) > max(map(len, body), default=len(cells))
    return not is_too_wide and (2 * _count_filled(cells) > max_filled or (max_filled == 2 and not cells[0].strip()))


def _has_numeric_names(cells: Sequence[str], text_count: int) -> bool:
    """Return whether the numbers in `cells` are column names: pandas' 0, 1, 2, … or consecutive years."""
    numbers = [number for cell in cells if (number := parse_number(cell)) is not None]
    if len(numbers) < 2 or any(after != before + 1 for before, after in pairwise(numbers)):
        return False
    return text_count > 0 or numbers[0] in _YEARS or (numbers[0] == 0 and len(numbers) > 2)


def _has_repeated_text(cells: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    return any(cell == other and is_text(cell) for row in body for cell, other in zip(cells, row, strict=False))


def _has_only_levels(cells: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Return whether each text cell, such as 5plus, recurs in its column in other rows of `body`."""
    texts = [(index, cell) for index, cell in enumerate(cells) if is_text(cell)]
    return len(texts) > 0 and all(
        any(len(row) == len(cells) and row[index] == text and row != cells for row in body) for index, text in texts
    )


def _is_units(cells: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    has_unit = any(map(is_text, cells))
    return has_unit and not _has_repeated_text(cells, body) and all(parse_number(cell) is None for cell in cells)


def _build_names(cells: Sequence[str], width: int, body: Sequence[Sequence[str]]) -> list[str]:
    names = [normalize_text(cell) for cell in cells]
    if len(names) == width - 1 and any(row[-1].strip() for row in body if len(row) == width):
        return ["", *names]  # R omits the header cell of its row-name column.
    return (names + [""] * width)[:width]


def find_footer_start(records: Sequence[Record], is_numeric: Sequence[bool]) -> int:
    """Return the index of the first trailing total or footnote in `records`."""
    end = len(records)
    while end > 1:
        rows = [record.cells for record in records[:end]]
        if is_summary_pair(rows[-2:], rows[:-2]):
            end -= 2
        elif _is_footer(records, end - 1, is_numeric):
            end -= 1
        else:
            break
    return end


def _is_footer(records: Sequence[Record], index: int, is_numeric: Sequence[bool]) -> bool:
    cells = records[index].cells
    texts = [(column, cell) for column, cell in enumerate(cells) if is_text(cell)]
    if len(is_numeric) < 2 or not texts:
        return False
    column, text = texts[0]
    if _count_filled(cells) == 1 and column == 0:
        return len(cells) < len(is_numeric) or is_numeric[0] or _follows_gap(records, index)
    rows_above = [record.cells for record in records[:index]]
    # "average" is also a common category, so its numbers decide, unless `records` may be a long table's tail.
    in_text_column = column < len(is_numeric) and not is_numeric[column]
    needs_check = in_text_column and is_mean_label(text) and records[0].row < _MAX_SAMPLE_ROWS
    if len(texts) == 1 and is_total_label(text) and not needs_check:
        return not _has_repeated_text(cells, rows_above)
    return is_summary_row(cells, rows_above)
