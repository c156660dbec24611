"""Parse text tables: CSV, TSV, whitespace-separated columns and ARFF."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, BinaryIO, TextIO

import numpy as np
from numpy.typing import NDArray

from perceptron_lab.data.dataset import MAX_ROWS
from perceptron_lab.data.tables import arff
from perceptron_lab.data.tables.builder import TableBuilder
from perceptron_lab.data.tables.cells import is_text
from perceptron_lab.data.tables.layout import infer_layout
from perceptron_lab.data.tables.limits import MAX_COLUMNS
from perceptron_lab.data.tables.schema_layout import SchemaLayout
from perceptron_lab.data.tables.table import OnProgress, ReadOptions, Record, Table
from perceptron_lab.errors import LabError
from perceptron_lab.translation import N_, _

SEPARATORS = {",": N_("commas"), ";": N_("semicolons"), "\t": N_("tabs"), " ": N_("spaces"), "|": N_("bars")}
_ENCODINGS = ["utf_8", "utf_16", "cp949", "cp1252"]
_BLOCK_SIZE, _MAX_LINE_LENGTH, _MAX_FOOTER_LENGTH = 1 << 18, 1 << 22, 1 << 12
_DIALECT_LINES, _DIALECT_CHARS = 60, 4000
_SEPARATOR_LINE = re.compile(r'\A"?sep=(.)"?$', re.MULTILINE)
_LEADING_COMMENTS = re.compile(r"\A(?:#.*\n)+")
_CONTROL_CODE = re.compile("[\x01-\x06]")
_CODE_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_PADDING = re.compile(r" *([,;\t|]) *")
_NO_SEPARATOR = "\x1f"  # The separator of a table with one column.


def read_stream(
    file: BinaryIO, size: int, options: ReadOptions, on_progress: OnProgress, layout: SchemaLayout | None = None
) -> Table:
    from charset_normalizer import from_bytes

    # Delimiters inflate charset_normalizer's mess ratio, so disable its threshold and use only its ranking.
    matches = from_bytes(_read_encoding_sample(file), cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    error = LabError(_("This is not text that can be read as a table. Save it as CSV (UTF-8) or xlsx."))
    if match is None or _CONTROL_CODE.search(str(match)):
        raise error
    file.seek(0)
    with io.TextIOWrapper(file, match.encoding) as text:
        try:
            return _parse_blocks(_BlockReader(text), options, lambda: on_progress(file.tell() / max(size, 1)), layout)
        except UnicodeError:
            raise error from None


def _read_encoding_sample(file: BinaryIO) -> bytes:
    """Return the first non-ASCII block of `file`. Detection on a whole file takes several times its size in memory."""
    while block := file.read(_BLOCK_SIZE) + file.readline(_MAX_LINE_LENGTH):
        if b"\0" in block:  # UTF-16 needs an even byte count.
            return block + file.read(len(block) % 2)
        if not block.isascii():
            return block
    return b""


class _BlockReader:
    """Reads a text file in blocks of whole lines."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.row = 1  # The row number of the next line.
        self.is_at_end = False
        self.empty_rows: list[int] = []

    def read_block(self) -> str:
        block = self._file.read(_BLOCK_SIZE)
        rest = self._file.readline(_MAX_LINE_LENGTH)
        if len(rest) == _MAX_LINE_LENGTH:
            message = _("A line is too long. A table can have at most {maximum:,} columns.")
            raise LabError(message.format(maximum=MAX_COLUMNS))
        # Append a short remainder to this block, so that the last block contains the entire footer.
        offset, following = self._file.tell(), self._file.read(_MAX_FOOTER_LENGTH)
        self.is_at_end = len(following) < _MAX_FOOTER_LENGTH
        if self.is_at_end:
            rest += following
        else:
            self._file.seek(offset)
        return (block + rest).replace("\0", "")  # Fixed-width exports pad with these.

    def parse_records(self, block: str, dialect: dict[str, Any]) -> list[Record]:
        """Return the nonempty records of `block`. A quoted cell may continue past its end."""
        lines = io.StringIO(block).readlines()
        if dialect["delimiter"] == " ":
            lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
        reader = csv.reader(chain(lines, self._read_continuation()), skipinitialspace=True, **dialect)
        records = []
        while reader.line_num < len(lines):
            row = self.row + reader.line_num
            try:
                cells = next(reader)
            except csv.Error:
                message = _("Row {row} has a quotation mark that is never closed, or a cell far too long.")
                raise LabError(message.format(row=row)) from None
            if "".join(cells).strip():
                records.append(Record(row, cells))
            elif (len(cells) > 1 or dialect["delimiter"] == _NO_SEPARATOR) and len(self.empty_rows) < MAX_ROWS:
                self.empty_rows.append(row)
        self.row += reader.line_num
        return records

    def _read_continuation(self) -> Iterator[str]:
        while line := self._file.readline(_MAX_LINE_LENGTH):
            yield line
        raise csv.Error


def _parse_blocks(
    blocks: _BlockReader, options: ReadOptions, report_progress: Callable[[], object], layout: SchemaLayout | None
) -> Table:
    head = _CODE_FENCE.sub("", blocks.read_block().lstrip("\ufeff"))
    is_arff = arff.has_header(head)
    dialect: dict[str, Any]
    if is_arff:
        table_layout, rest = arff.read_header(head)
        blocks.row += head.count("\n") - rest.count("\n")
        head, options, dialect = arff.convert_to_csv(rest), ReadOptions(decimal="."), arff.DIALECT
    else:
        # NumPy and gnuplot write the header as a comment.
        head = _LEADING_COMMENTS.sub(lambda lines: re.sub(r"(?m)^# +", "", lines[0]), head)
        directive = _SEPARATOR_LINE.match(head)
        head = head[directive.end() :] if directive else head
        separator = options.separator or (directive and directive[1])
        if not separator:
            separator = _match_separator(head, layout) if layout else _infer_separator(head)
        options = options._replace(separator=separator)
        dialect = {"delimiter": options.separator or _NO_SEPARATOR}
    records = blocks.parse_records(head, dialect)
    if layout:
        layout.separator = options.separator
    if not is_arff:
        table_layout = (layout.find_layout if layout else infer_layout)(records, options.has_header)
    builder = TableBuilder(table_layout, records[table_layout.start :], options, is_arff=is_arff)
    builder.add_records(records[table_layout.start :], blocks.is_at_end)

    while block := blocks.read_block():
        report_progress()
        block = arff.convert_to_csv(block) if is_arff else block
        rows = None if blocks.is_at_end else _parse_array(block, dialect["delimiter"], builder.row_dtype)
        if rows is None:
            builder.add_records(blocks.parse_records(block, dialect), blocks.is_at_end)
        else:
            builder.add_array(rows, blocks.row)
            blocks.row += len(rows)
    table = builder.build_table(blocks.empty_rows)
    if layout and table_layout.header_row is None and not table_layout.skipped and options.separator:
        # Without a header, rows of empty cells above the data still need their lines among the predictions.
        leading_rows = [row for row in blocks.empty_rows if row < table.row_numbers[0]]
        table = replace(table, empty_rows=(*leading_rows, *table.empty_rows))
    return table


def _match_separator(head: str, layout: SchemaLayout) -> str | None:
    """Return the separator that gives the model's columns, trying the training table's first."""
    lines = [line.strip(" ") for line in head.split("\n", _DIALECT_LINES)[:_DIALECT_LINES] if line.strip()]
    stored = layout.schema.provenance.table_format.separator

    def split_lines(separator: str) -> list[Record]:
        try:
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            return [Record(row, cells) for row, cells in enumerate(rows, 1) if cells]
        except csv.Error:
            return []

    # Spaces also pad other separators, so they are tried last.
    for separator in sorted(SEPARATORS, key=lambda candidate: (candidate == " ", candidate != stored)):
        if header := layout.find_header(split_lines(separator)):
            _start, _stop, names = header
            return separator if len(names) > 1 else None
    if stored and (records := split_lines(stored)) and layout.has_numbers_in_position(records):
        if len(records[len(records) // 2].cells) > 1:
            return stored
        if not all(column.categories for column in layout.schema.columns):
            return None  # One column of numbers, so any comma is part of a number.
    return _infer_separator(head)


def _infer_separator(head: str) -> str | None:
    lines = [line.strip(" ") for line in head.split("\n", _DIALECT_LINES)[:_DIALECT_LINES] if line.strip()]
    lines = lines[-max(2, _DIALECT_CHARS // max(map(len, lines), default=1)) :]
    sample = _PADDING.sub(r"\1", re.sub(" +", " ", "\n".join(line[:50_000] for line in lines)))
    below_header = sample.split("\n")[1:] or [sample]
    if all(" " in line and not any(map(is_text, line.split(" "))) for line in below_header):
        return " "  # Any commas are decimal marks, which CleverCSV would take for delimiters.
    candidates = [mark for mark in SEPARATORS if mark in (sample if mark != " " else "".join(below_header))]
    if not candidates or (len(candidates) == 1 and all(candidates[0] in line for line in lines)):
        return next(iter(candidates), None)

    from clevercsv import Detector  # Slow to import, so used only for several candidates.

    dialect = Detector().detect(sample, delimiters=candidates)
    return (dialect and dialect.delimiter) or None


def _parse_array(block: str, separator: str, dtype: np.dtype[Any] | None) -> NDArray[Any] | None:
    """Parse `block` with np.loadtxt, the fast path. Return None unless every line matches `dtype`."""
    if dtype is None or block.isspace() or any(mark in block for mark in "\"'\\"):
        return None
    lines = block.removesuffix("\n").split("\n")
    try:
        rows = np.loadtxt(lines, dtype, delimiter=None if separator == " " else separator, comments=None, ndmin=1)
    except ValueError:
        return None
    numbers = (rows[run] for run in dtype.names or () if not dtype[run].hasobject)
    return rows if len(rows) == len(lines) and not any(np.isinf(values).any() for values in numbers) else None
