import io
import os
import stat
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.tables.layout import infer_layout
from perceptron_lab.data.tables.limits import MAX_MEGABYTES, check_byte_count
from perceptron_lab.data.tables.schema import Schema
from perceptron_lab.data.tables.schema_layout import SchemaLayout
from perceptron_lab.data.tables.table import OnProgress, ReadOptions, Table, create_error
from perceptron_lab.data.tables.text import SEPARATORS, read_stream
from perceptron_lab.errors import LabError, check_type
from perceptron_lab.files import as_path
from perceptron_lab.translation import _

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".arff", *WORKBOOK_SUFFIXES)
# A text file up to this size stays in memory, so that a model can read it again after it has changed.
_MAX_RETAINED_BYTES = 16_000_000

_Reader = Callable[[ReadOptions, OnProgress, SchemaLayout | None], Table]


def _ignore_progress(fraction: float) -> None:
    pass


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    has_header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    on_progress: OnProgress = _ignore_progress,
) -> Table:
    """Read the table at `path`, inferring each option that is None. `on_progress` may raise to cancel."""
    if sheet is not None:
        check_type(sheet, (str,), "sheet")
    if has_header is not None:
        check_type(has_header, (bool,), "has_header")
    path, options = as_path(path), ReadOptions(sheet, has_header, separator, decimal)
    return _read_named(path.name, options, lambda: _read_initial(path.name, _open_source(path), options, on_progress))


def read_new_rows(
    path: str | os.PathLike[str],
    data: Dataset,
    options: ReadOptions | None = None,
    on_progress: OnProgress = _ignore_progress,
) -> Table:
    """Read `path` by the schema of the training `data`. Only `options` override that schema."""
    path, options = Path(path), options or ReadOptions()
    return _read_named(path.name, options, lambda: _read_by_schema(_open_source(path), options, data, on_progress))


def read_text(text: str, options: ReadOptions | None = None, on_progress: OnProgress = _ignore_progress) -> Table:
    options = options or ReadOptions()
    reader = partial(_read_content, text.encode("utf-8-sig", "replace"))
    return _read_named("", options, lambda: _read_initial("", reader, options, on_progress))


def _read_initial(name: str, reader: _Reader, options: ReadOptions, on_progress: OnProgress) -> Table:
    return replace(reader(options, on_progress, None), reread=partial(_reread_table, name, reader, options))


def _reread_table(name: str, reader: _Reader, options: ReadOptions, data: Dataset) -> Table:
    return _read_named(name, options, lambda: _read_by_schema(reader, options, data, _ignore_progress))


def _read_by_schema(reader: _Reader, options: ReadOptions, data: Dataset, on_progress: OnProgress) -> Table:
    layout = SchemaLayout(Schema(data), options.decimal)
    table = reader(options, on_progress, layout)
    return replace(table, notes=(*layout.notes, *table.notes))


def _read_named(name: str, options: ReadOptions, read: Callable[[], Table]) -> Table:
    name = name.encode(errors="replace").decode()  # Remove surrogates, which cannot be saved as UTF-8.
    for parameter, value, choices in (("separator", options.separator, SEPARATORS), ("decimal", options.decimal, ".,")):
        if value not in (None, *choices):
            message = _("{parameter} must be one of {choices}; got {value!r}.")
            raise LabError(message.format(parameter=parameter, choices=", ".join(map(repr, choices)), value=value))
    try:
        return replace(read(), name=name)
    except LabError as error:
        message = str(error)
    except FileNotFoundError:
        message = _("There is no such file. Check its name and folder.")
    except OSError as error:
        message = _("The file cannot be read: {reason}.").format(reason=error.strerror or error)
    except MemoryError:
        message = _("There is not enough free memory to read this table. Use a part of it.")
    raise create_error(name, message)


def _open_source(path: Path) -> _Reader:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        is_small_text = status.st_size <= _MAX_RETAINED_BYTES and path.suffix.lower() not in WORKBOOK_SUFFIXES
        if is_small_text or not stat.S_ISREG(status.st_mode):  # A pipe can be read only once.
            size = status.st_size if stat.S_ISREG(status.st_mode) else MAX_MEGABYTES * 1_000_000
            return partial(_read_content, file.read(size + 1))
    check_byte_count(status.st_size)
    return partial(_read_file, path.absolute(), status)


def _read_file(
    path: Path, status: os.stat_result, options: ReadOptions, on_progress: OnProgress, layout: SchemaLayout | None
) -> Table:
    current = path.stat()
    if (current.st_size, current.st_mtime_ns) != (status.st_size, status.st_mtime_ns):
        raise LabError(_("The file has changed since it was read. Read it again."))
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        with path.open("rb") as file:
            return read_stream(file, status.st_size, options._replace(sheet=None), on_progress, layout)

    from perceptron_lab.data.tables.workbook import read_workbook

    return read_workbook(path, options, on_progress, layout.find_layout if layout else infer_layout)


def _read_content(content: bytes, options: ReadOptions, on_progress: OnProgress, layout: SchemaLayout | None) -> Table:
    check_byte_count(len(content))
    return read_stream(io.BytesIO(content), len(content), options._replace(sheet=None), on_progress, layout)
