"""Load workbook sheets as rows of values, with calamine or xlrd."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from perceptron_lab.data.tables.merged_cells import MergedRange, fill_merged_cells
from perceptron_lab.data.tables.table import OnProgress
from perceptron_lab.data.tables.workbook_size import check_size
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

_ZIP_ERRORS = (
    CalamineError,
    ExpatError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    LookupError,
)
_XLS_ERRORS = (Exception,)  # xlrd raises arbitrary exception types on a corrupt file.


class Sheet(NamedTuple):
    name: str
    height: int
    width: int
    rows: Iterable[Sequence[object]]  # An empty cell is "".


class Workbook(NamedTuple):
    is_visible: dict[str, bool]  # Keyed by sheet name.
    load_sheet: Callable[[str], Sheet]


@contextmanager
def open_workbook(path: Path, on_progress: OnProgress) -> Iterator[Workbook]:
    with path.open("rb") as file:
        is_zip = file.peek(2).startswith(b"PK")
        with _convert_errors(_ZIP_ERRORS if is_zip else _XLS_ERRORS):
            yield _open_zip(file, on_progress) if is_zip else _open_xls(file.read())


@contextmanager
def _convert_errors(error_types: tuple[type[Exception], ...]) -> Iterator[None]:
    try:
        yield
    except LabError, MemoryError:
        raise
    except error_types:
        raise LabError(_("This is not a workbook that can be read. Save it again as xlsx, with no password.")) from None


def _open_zip(file: BinaryIO, on_progress: OnProgress) -> Workbook:
    ods_ranges = check_size(file, on_progress)
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)

    def load_sheet(name: str) -> Sheet:
        sheet = book.get_sheet_by_name(name, load_merged_cells=ods_ranges is None)
        if ods_ranges is None:
            ranges = [MergedRange(top, bottom, left) for (top, left), (bottom, _right) in sheet.merged_cell_ranges]
        else:
            ranges = ods_ranges.get(name, [])
        column_offset = sheet.start[1] if sheet.start else 0  # iter_rows omits leading empty columns.
        ranges = [merged._replace(first_column=merged.first_column - column_offset) for merged in ranges]
        rows = fill_merged_cells(sheet.iter_rows(preserve_errors=True), ranges)
        return Sheet(name, sheet.height, sheet.width, rows)

    visible = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
    return Workbook({info.name: (info.typ, info.visible) == visible for info in book.sheets_metadata}, load_sheet)


def _open_xls(content: bytes) -> Workbook:
    """Open xls `content` with xlrd: calamine trusts declared sizes, and aborts the process if allocation fails."""
    import xlrd  # type: ignore[import-untyped]

    # xlrd reads merged ranges only with formatting_info.
    book = xlrd.open_workbook(
        file_contents=content, logfile=io.StringIO(), on_demand=True, ragged_rows=True, formatting_info=True
    )

    def read_date(serial: float) -> object:
        try:
            return str(xlrd.xldate_as_datetime(serial, book.datemode)).removesuffix(" 00:00:00")
        except OverflowError:  # A number past the year 9999, such as 20240115, in a date format.
            return serial

    empty_types = bytes([xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK])
    readers: dict[int, Callable[[Any], object]] = {
        xlrd.XL_CELL_BOOLEAN: bool,
        xlrd.XL_CELL_ERROR: xlrd.error_text_from_code.get,
        xlrd.XL_CELL_DATE: read_date,
    }

    def iterate_rows(sheet: Any, row_count: int, column_count: int) -> Iterator[list[object]]:
        with _convert_errors(_XLS_ERRORS):
            for row in range(row_count):
                cells = zip(sheet.row_types(row, 0, column_count), sheet.row_values(row, 0, column_count), strict=True)
                values = [readers[kind](value) if kind in readers else value for kind, value in cells]
                yield values + [""] * (column_count - len(values))

    def load_sheet(name: str) -> Sheet:
        sheet = book.sheet_by_name(name)
        book.unload_sheet(name)
        # With formatting_info, nrows and ncols also count cells that have only a format.
        row_count = column_count = 0
        for row in range(sheet.nrows):
            if length := len(bytes(sheet.row_types(row)).rstrip(empty_types)):
                row_count, column_count = row + 1, max(column_count, length)
        ranges = [MergedRange(top, stop - 1, left) for top, stop, left, _right in sheet.merged_cells]
        rows = fill_merged_cells(iterate_rows(sheet, row_count, column_count), ranges)
        return Sheet(name, row_count, column_count, rows)

    # The public API for visibility would load each sheet.
    is_visible = (not hidden for hidden in book._sheet_visibility)
    return Workbook(dict(zip(book.sheet_names(), is_visible, strict=True)), load_sheet)
