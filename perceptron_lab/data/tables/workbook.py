from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from perceptron_lab.data.tables.builder import TableBuilder
from perceptron_lab.data.tables.layout import LayoutFinder, infer_layout
from perceptron_lab.data.tables.limits import check_byte_count
from perceptron_lab.data.tables.sheets import Sheet, open_workbook
from perceptron_lab.data.tables.table import OnProgress, ReadOptions, Record, Table
from perceptron_lab.data.tables.writing import format_number
from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.translation import _

_BLOCK_CELLS, _MIN_BLOCK_ROWS = 40_000, 50


def read_workbook(
    path: Path, options: ReadOptions, on_progress: OnProgress, find_layout: LayoutFinder = infer_layout
) -> Table:
    with open_workbook(path, on_progress) as book:
        if options.sheet is not None:
            get_entry(book.is_visible, options.sheet)
        visible = tuple(filter(book.is_visible.get, book.is_visible))
        sheet = _find_data_sheet(book.load_sheet, visible if options.sheet is None else (options.sheet,))
    table = _read_sheet(sheet, options._replace(sheet=sheet.name, separator=None), on_progress, find_layout)
    return replace(table, sheets=visible)


def read_cells(path: Path, max_row_count: int) -> list[list[str]]:
    """Return the data sheet as text, with no header or type inference, up to `max_row_count` nonempty rows."""
    with open_workbook(path, lambda _fraction: None) as book:
        sheet = _find_data_sheet(book.load_sheet, tuple(filter(book.is_visible.get, book.is_visible)))
    rows: list[list[str]] = []
    for record in islice(_iterate_records(sheet, []), max_row_count):
        rows += [[]] * (record.row - 1 - len(rows)) + [record.cells]  # Empty rows keep the sheet's row numbers.
    return rows


def _find_data_sheet(load_sheet: Callable[[str], Sheet], names: Sequence[str]) -> Sheet:
    """Return the first sheet of at least 3 rows and 2 columns, else the first nonempty one."""
    first_filled = None
    for sheet in map(load_sheet, names):
        if sheet.width > 1 and sheet.height > 2:
            return sheet
        if sheet.height and first_filled is None:
            first_filled = sheet
    if first_filled is None:
        raise LabError(_("There is nothing in this table."))
    return first_filled


def _read_sheet(sheet: Sheet, options: ReadOptions, on_progress: OnProgress, find_layout: LayoutFinder) -> Table:
    empty_rows: list[int] = []
    records, size = _iterate_records(sheet, empty_rows), max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // sheet.width)
    block = list(islice(records, size))
    layout = find_layout(block, options.has_header)
    block = block[layout.start :]
    builder = TableBuilder(layout, block, options)
    # Merge a short remainder into the last block, so that it contains the entire footer.
    while len(following := list(islice(records, size))) == size:
        on_progress(min(1, following[0].row / sheet.height))
        builder.add_records(block, is_last=False)
        block = following
    builder.add_records(block + following, is_last=True)
    return builder.build_table(empty_rows)


def _iterate_records(sheet: Sheet, empty_rows: list[int]) -> Iterator[Record]:
    char_count = 0  # Every cell may reference the same long shared string.
    for row, values in enumerate(sheet.rows, 1):
        cells = [] if values.count("") == len(values) else [_format_cell(value) for value in values]
        if length := len("".join(cells).strip()):
            check_byte_count(char_count := char_count + length)
            yield Record(row, cells)
        else:
            empty_rows.append(row)


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        text = format_number(value)
        return text + "0" if text[-4:-3] == "." and "e" not in text else text  # Pad 1.234, which is ambiguous.
    return str(getattr(value, "value", value))  # An error such as #DIV/0! is an object.
