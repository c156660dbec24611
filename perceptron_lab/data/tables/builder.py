"""Build a table's columns incrementally from blocks of records."""

import math
from array import array
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.data.tables import arff, cells
from perceptron_lab.data.tables.inference import describe_similar_strings, infer_column
from perceptron_lab.data.tables.layout import TableLayout, describe_skipped_rows, find_footer_start, sample_records
from perceptron_lab.data.tables.limits import check_shape
from perceptron_lab.data.tables.table import NO_CODE, Column, ReadOptions, Record, Table
from perceptron_lab.data.tables.totals import find_subtotal_rows
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _, ngettext

_SAMPLE_SIZE = 400


class _ColumnBuilder:
    """Accumulates one column. `thousands` is the separator assumed in 1,234 or 1.234, or "" for neither."""

    def __init__(self, is_numeric: bool, thousands: str, literal_markers: frozenset[str], is_dash_zero: bool) -> None:
        """Keep the missing-value markers in `literal_markers` as strings."""
        self.is_numeric, self.thousands = is_numeric, thousands
        self._literal_markers, self._is_dash_zero = literal_markers, is_dash_zero
        self.has_dash_zero = self.is_mark_assumed = False
        self.observed_mark: str | None = None  # The decimal mark that later cells show, if it was assumed.
        self.ambiguous_cell: str | None = None  # The first cell like 1,234 that relied on the assumption.
        self.numbers = bytearray()  # Grows in place: concatenating blocks would double peak memory.
        self._codes: dict[int, Ints] = {}  # Keyed by the index of each block's first row.
        self._strings: dict[str, int] = {}
        self._percent_rows = array("i")

    def add_cells(self, texts: Sequence[str], start: int) -> None:
        if not self.is_numeric:
            code_by_text = {text: self._encode_text(text) for text in dict.fromkeys(texts)}
            self._codes[start] = np.array([code_by_text[text] for text in texts], np.int32)
            return
        if self.is_mark_assumed:
            marked = [text for text in texts if "," in text or "." in text]
            self.observed_mark = self.observed_mark or cells.infer_decimal_mark(marked)
            self.ambiguous_cell = self.ambiguous_cell or next(filter(cells.is_ambiguous, marked), None)
        numbers = self._parse_floats(texts)
        codes = np.full(len(texts), NO_CODE, np.int32)
        for index in np.flatnonzero(~np.isfinite(numbers)).tolist():
            is_missing = cells.is_missing_number(texts[index])
            if is_missing and self._is_dash_zero and cells.is_padded_dash(texts[index]):
                numbers[index], self.has_dash_zero = 0.0, True
                continue
            is_missing = is_missing and texts[index].strip() not in self._literal_markers
            number = None if is_missing else cells.parse_number(texts[index], self.thousands)
            numbers[index] = math.nan if number is None else number
            if number is None and not is_missing:
                codes[index] = self._encode_text(texts[index])
                self._codes[start] = codes
            elif "%" in texts[index]:
                self._percent_rows.append(start + index)
        self.numbers += numbers.tobytes()

    def _parse_floats(self, texts: Sequence[str]) -> Floats:
        """Parse `texts` with float(), leaving NaN for each cell that needs `parse_number`."""
        joined = "".join(texts)
        if "_" in joined or (self.thousands == "." and "." in joined):  # float() would misread these.
            return np.full(len(texts), math.nan)
        if self.thousands != "," and "," in joined:
            texts = [text.replace(",", ".") for text in texts]
        return np.fromiter(map(_parse_float, texts), np.float64, len(texts))

    def _encode_text(self, text: str) -> int:
        string = cells.normalize_text(text)
        is_missing = string in cells.MISSING_MARKERS and string not in self._literal_markers
        return NO_CODE if is_missing else self._strings.setdefault(string, len(self._strings))

    def _check_assumed_mark(self, name: str) -> None:
        """Raise LabError if later cells show that a cell like 1,234 was misread."""
        if self.ambiguous_cell and self.observed_mark:
            expected = cells.parse_number(self.ambiguous_cell, cells.swap_mark(self.observed_mark))
            if cells.parse_number(self.ambiguous_cell, self.thousands) != expected:
                message = _(
                    "Column “{name}”: “{text}” can be read in two ways, and the first and later rows "
                    "suggest different ones. Choose the decimal mark."
                )
                raise LabError(message.format(name=name, text=self.ambiguous_cell.strip()))

    def build_column(self, name: str, is_named: bool, row_count: int, decimal_mark: str | None) -> Column:
        self._check_assumed_mark(name)
        decimal_mark = self.observed_mark or decimal_mark
        strings, codes = sorted(self._strings), None
        if strings or not self.is_numeric:
            codes = np.full(row_count, NO_CODE, np.int32)
            for start, block in self._codes.items():
                codes[start : start + len(block)] = block
            renumbered = np.full(len(strings) + 1, NO_CODE, np.int32)
            renumbered[[self._strings[string] for string in strings]] = np.arange(len(strings))
            codes = renumbered[codes]
        numbers = np.frombuffer(self.numbers) if self.is_numeric else None
        is_percent = np.bincount(self._percent_rows, minlength=row_count) > 0 if self._percent_rows else None
        unit = "%" if numbers is not None and 2 * len(self._percent_rows) > np.isfinite(numbers).sum() else None
        return Column(name, numbers, tuple(strings), codes, is_named, decimal_mark, unit, is_percent=is_percent)


class _ArffColumnBuilder(_ColumnBuilder):
    """One ARFF attribute. Among text, only an unquoted ? or an empty string is missing."""

    def __init__(self, is_numeric: bool) -> None:
        super().__init__(is_numeric, ",", frozenset() if is_numeric else cells.MISSING_MARKERS - {""}, False)

    def _encode_text(self, text: str) -> int:
        return NO_CODE if text == arff.MISSING_VALUE else super()._encode_text(text)


def _parse_float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


class TableBuilder:
    """Accumulates a table. The constructor infers number formats from the first data `records`.

    With `layout.stored_categories`, column kinds come from the model and strings stay verbatim.
    """

    def __init__(
        self, layout: TableLayout, records: Sequence[Record], options: ReadOptions, is_arff: bool = False
    ) -> None:
        self._stored_categories = layout.stored_categories or {}
        self._weighted_rows: list[int] = []
        self.width, self._layout, self._is_arff = len(layout.is_numeric), layout, is_arff
        self._skipped, self._notes = list(layout.skipped), list[str]()
        self._rows: list[Ints] = []
        self._row_count = 0

        sample = [record.cells for record in sample_records(records) if len(record.cells) == self.width]
        samples = [[row[i] for row in sample] for i in range(self.width)]
        marks: Sequence[str | None] = layout.decimal_marks or [
            options.decimal or cells.infer_decimal_mark(texts) or self._find_mark_below_sample(records, index)
            for index, texts in enumerate(samples)
        ]
        table_mark = max(".,", key=marks.count) if any(marks) else None
        # A semicolon separator implies a decimal comma.
        fallback = cells.swap_mark(table_mark) if table_mark else "" if options.separator == ";" else ","
        self._builders = [
            self._create_builder(index, texts, cells.swap_mark(mark) if mark else fallback, options.separator)
            for index, (mark, texts) in enumerate(zip(marks, samples, strict=True))
        ]
        self._options = options._replace(has_header=layout.names is not None, decimal=table_mark)
        if not table_mark:
            self._note_assumed_mark([cell for record in records for cell in record.cells if "," in cell], fallback)
        for builder, mark in zip(self._builders, marks, strict=True):
            builder.is_mark_assumed = mark is None
        self._decimal_marks = [
            mark or table_mark or _find_default_mark(texts, fallback) or self._options.decimal
            for mark, texts in zip(marks, samples, strict=True)
        ]
        self.row_dtype = _build_row_dtype(self._builders)

    def _find_mark_below_sample(self, records: Sequence[Record], index: int) -> str | None:
        if not self._layout.is_numeric[index]:
            return None
        return cells.infer_decimal_mark(record.cells[index] for record in records if len(record.cells) == self.width)

    def _create_builder(
        self, index: int, sample: Sequence[str], thousands: str, separator: str | None
    ) -> _ColumnBuilder:
        is_numeric, categories = self._layout.is_numeric[index], self._stored_categories.get(index)
        if self._is_arff:
            return _ArffColumnBuilder(is_numeric if categories is None else not categories)
        # In a table padded to line up, a padded dash is an ordinary missing value.
        is_aligned = separator == "|" or any(text.endswith("  ") and text.strip("- $€£¥₩\\") for text in sample)
        if categories is not None:
            literal_markers = cells.MISSING_MARKERS.intersection(categories)
            return _ColumnBuilder(not categories, thousands, literal_markers, not is_aligned)
        # A marker stays a string until the whole column is read, unless the sample is numeric.
        literal_markers = frozenset() if is_numeric else cells.MISSING_MARKERS - {""}
        return _ColumnBuilder(is_numeric or _may_be_numeric(sample), thousands, literal_markers, not is_aligned)

    def _note_assumed_mark(self, texts: Sequence[str], thousands: str) -> None:
        if text := next(filter(cells.is_ambiguous, texts), None):
            self._options = self._options._replace(decimal="." if thousands else ",")
            template = _("“{text}” was read as {number:g}. If that is wrong, choose the other decimal mark.")
            self._notes.append(template.format(text=text.strip(), number=cells.parse_number(text, thousands)))

    def add_array(self, rows: NDArray[Any], first_row: int) -> None:
        start = self._row_count
        self._add_rows(np.arange(first_row, first_row + len(rows), dtype=np.int32))
        columns = (column for run in rows.dtype.names or () for column in rows[run].T)
        for builder, column in zip(self._builders, columns, strict=True):
            if builder.is_numeric:
                builder.numbers += column.tobytes()
            else:
                builder.add_cells(column.tolist(), start)

    def add_records(self, records: Sequence[Record], is_last: bool) -> None:
        if is_last and not self._is_arff:
            find_footer = self._layout.find_footer
            end = find_footer(records) if find_footer else find_footer_start(records, self._layout.is_numeric)
            self._skipped += [record.row for record in records[end:]]
            records = records[:end]
        if any(len(record.cells) != self.width for record in records):
            records = list(self._fit_records(records))
        if records:
            start = self._row_count
            self._add_rows(np.array([record.row for record in records], np.int32))
            columns = zip(*(record.cells for record in records), strict=True)
            for builder, texts in zip(self._builders, columns, strict=True):
                builder.add_cells(texts, start)

    def _add_rows(self, rows: Ints) -> None:
        self._rows.append(rows)
        self._row_count += len(rows)
        check_shape(self._row_count, self.width - 1)  # The last may be a trailing separator.

    def _fit_records(self, records: Sequence[Record]) -> Iterator[Record]:
        names = self._layout.names
        for record in records:
            if self._is_arff:
                record, weight = arff.split_weight(record, self.width)
                if weight != 1:
                    self._weighted_rows.append(record.row)
            row, texts = record
            filled = [text for text in texts if text.strip()]
            if len(texts) >= self.width and not "".join(texts[self.width :]).strip():
                yield Record(row, texts[: self.width])
            elif self._options.separator == "\t" and len(filled) == self.width:  # Repeated tabs for alignment.
                yield Record(row, filled)
            elif len(texts) == self.width - 1 and names and not names[-1]:  # No trailing separator.
                yield Record(row, [*texts, ""])
            elif texts[0].startswith("#") and not self._is_arff:
                self._skipped.append(row)
            else:
                message = ngettext(
                    "Row {row} has {count} cell, and the other rows have {width}. Correct that row.",
                    "Row {row} has {count} cells, and the other rows have {width}. Correct that row.",
                    len(texts),
                )
                raise LabError(message.format(row=row, count=len(texts), width=self.width))

    def build_table(self, empty_rows: Sequence[int]) -> Table:
        if not self._row_count:
            raise LabError(_("There are no rows of data under the names of the columns."))
        raw_names = self._layout.names or [""] * self.width
        specs = zip(self._builders, deduplicate_names(raw_names), raw_names, self._decimal_marks, strict=True)
        columns = [builder.build_column(name, bool(raw), self._row_count, mark) for builder, name, raw, mark in specs]
        rows, inference_notes = np.concatenate(self._rows), arff.describe_weights(self._weighted_rows)
        for column, values in zip(columns, self._layout.nominal_values, strict=False):
            arff.check_nominal_values(column, values, rows)
        is_inferred = not self._is_arff and self._layout.stored_categories is None
        if is_inferred and (is_subtotal := find_subtotal_rows(columns)) is not None:
            self._skipped = sorted(self._skipped + rows[is_subtotal].tolist())
            rows, columns = rows[~is_subtotal], [column.select_rows(~is_subtotal) for column in columns]
        for index, builder in enumerate(self._builders):
            if is_inferred:
                columns[index], new_notes = infer_column(columns[index])
                inference_notes += new_notes
            if builder.has_dash_zero:
                note = _("Column “{name}”: a dash in accounting format is read as 0.")
                inference_notes.append(note.format(name=columns[index].name))
        is_used = [column.is_named or column.missing_count < len(rows) or bool(column.strings) for column in columns]
        if self._layout.names is None:  # Columns are identified by index, so drop only trailing ones.
            is_used = [any(is_used[i:]) or i == 0 for i in range(self.width)]
        columns = [column for column, keep in zip(columns, is_used, strict=True) if keep]
        check_shape(self._row_count, len(columns))
        if self._layout.stored_categories is None:
            inference_notes += filter(None, map(describe_similar_strings, columns))
        notes = (*describe_skipped_rows(self._skipped), *self._notes, *inference_notes)
        top = self._layout.header_row or int(rows[0])
        return Table(
            tuple(columns), rows, self._options, notes, empty_rows=tuple(row for row in empty_rows if row > top)
        )


def parse_column(name: str, texts: Sequence[str]) -> Column:
    """Return the column that a CSV file with decimal points and the cells `texts` would give."""
    builder = _ColumnBuilder(_may_be_numeric(texts[:_SAMPLE_SIZE]), ",", cells.MISSING_MARKERS - {""}, False)
    builder.add_cells(texts, 0)
    return infer_column(builder.build_column(name, True, len(texts), None))[0]


def _find_default_mark(sample: Sequence[str], thousands: str) -> str | None:
    """Return the decimal mark implied by how `thousands` reads the first cell like 1,234, if there is one."""
    text = next(filter(cells.is_ambiguous, sample), None)
    return None if text is None else "," if "," in text and thousands != "," else "."


def _build_row_dtype(builders: Sequence[_ColumnBuilder]) -> np.dtype[Any] | None:
    """Return a structured dtype for np.loadtxt, or None. It needs a numeric field to reject empty rows."""
    marks = {builder.thousands for builder in builders if builder.is_numeric}
    if not marks or "." in marks:
        return None
    runs = groupby(float if builder.is_numeric else object for builder in builders)
    return np.dtype([("", kind, (len(list(run)),)) for kind, run in runs])


def _may_be_numeric(texts: Sequence[str]) -> bool:
    present = [text for text in texts if not cells.is_missing_number(text)]
    if not present:
        return all(text.strip() in cells.MISSING_MARKERS or cells.is_padded_dash(text) for text in texts)
    return 2 * sum(map(cells.is_text, present)) < len(present)


def deduplicate_names(names: Sequence[str]) -> list[str]:
    unique: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = name or _("column {number}").format(number=position)
        while name in unique:
            name = f"{name} ({position})"
        unique[name] = None
    return list(unique)
