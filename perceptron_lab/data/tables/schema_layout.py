"""The layout of a table of new rows, found from a model's schema instead of from the rows."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from perceptron_lab.data.tables import cells as cell_text
from perceptron_lab.data.tables.headers import count_orange_rows, join_header_rows
from perceptron_lab.data.tables.layout import TableLayout, sample_records
from perceptron_lab.data.tables.limits import check_shape
from perceptron_lab.data.tables.schema import Schema
from perceptron_lab.data.tables.table import Record
from perceptron_lab.data.tables.totals import is_summary_pair, is_summary_row, is_total_label
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

_MAX_HEADER_INDEX = 40


class SchemaLayout:
    """Layout inference for one table. `decimal` overrides the inferred decimal mark."""

    def __init__(self, schema: Schema, decimal: str | None) -> None:
        self.schema, self._decimal = schema, decimal
        self.separator: str | None = None  # Set by the reader.
        self.notes: list[str] = []
        self._units = sorted(set(filter(None, schema.units)))

    def find_header(self, records: Sequence[Record]) -> tuple[int, int, list[str]] | None:
        """Return the start index, stop index and names of a header that names every input column."""
        follows_data = False
        for index, record in enumerate(records[:_MAX_HEADER_INDEX]):
            is_data = all(self._is_value(cell) for cell in record.cells)
            if is_data and follows_data:  # Names such as 0, 1, 2 can also occur as a row.
                continue
            follows_data |= is_data
            joined = join_header_rows(records[index : index + 3])
            if joined and self.schema.find_named_indices(joined):
                return index, index + 2, joined
            if self.schema.find_named_indices(record.cells):
                return index, index + 1, record.cells
        return None

    def has_numbers_in_position(self, records: Sequence[Record]) -> bool:
        """Return whether the middle one of `records` is a valid row of a table without a header."""
        cells = self._strip_units(records[len(records) // 2]).cells
        if len(cells) not in (len(self.schema.columns), self.schema.provenance.width):
            return False
        return not any(map(cell_text.is_text, self._select_numbers(cells, self._find_positions(len(cells)))))

    def find_layout(self, records: Sequence[Record], has_header: bool | None) -> TableLayout:
        if not records:
            raise LabError(_("There is nothing in this table."))
        header = None if has_header is False else self.find_header(records)
        records, schema = [self._strip_units(record) for record in sample_records(records)], self.schema
        if header is None:
            header_index, start, names = self._find_foreign_header(records, has_header)
        else:
            header_index, start, names = header
        width = _find_common_width(records[start:] or records)
        if names is not None:
            names = self._fit_names(names, width, records[start:])
            width = len(names)
        check_shape(0, width - 1)
        used_width = width if header else self._count_used_columns(names, width, records[start:])
        indices = schema.find_indices(names and names[:used_width], used_width)
        skipped = [record.row for record in records[: start if header_index is None else header_index]]
        if names is not None:
            extra_count = count_orange_rows(records[start:]) or self._is_units(records[start:], indices)
            skipped += [record.row for record in records[start : start + extra_count]]
            start += extra_count

        rows = [record.cells for record in records[start:] if len(record.cells) >= used_width]
        # The inputs take the model's names. Only an empty last name tells the reader of a trailing separator.
        unique_names = [f"({index + 1})" for index in range(width)]
        name_counts = Counter(name.strip() for name in [*(names or ()), *unique_names])
        matched = {index for matches in schema.match_names(names or []) for index in matches}
        for index, name in enumerate(
            map(str.strip, (names or [])[:width])
        ):  # Other columns keep theirs if unambiguous.
            if name and name_counts[name] == 1 and index not in matched:
                unique_names[index] = name
        if used_width < width or (names and not names[-1].strip()):
            unique_names[-1] = ""
        is_numeric = [
            bool(rows) and index < used_width and not cell_text.is_text(rows[0][index]) for index in range(width)
        ]
        marks = ["."] * width
        input_marks = self._choose_decimal_marks([[row[index] for row in rows] for index in indices])
        for index, column, mark in zip(indices, schema.columns, input_marks, strict=True):
            unique_names[index], is_numeric[index], marks[index] = column.name, not column.categories, mark
        return TableLayout(
            unique_names,
            is_numeric,
            start,
            skipped,
            None if header_index is None else records[header_index].row,
            stored_categories={index: column.categories for index, column in zip(indices, schema.columns, strict=True)},
            decimal_marks=marks,
            find_footer=partial(self._find_footer, indices, width),
        )

    def _find_foreign_header(
        self, records: Sequence[Record], has_header: bool | None
    ) -> tuple[int | None, int, list[str] | None]:
        """Return the header's index, the first data index and the names, when no row names every input."""
        width, index = _find_common_width(records), 0
        while index < len(records) - 1 and width > 1 and self._is_title(records, index):
            index += 1
        cells = records[index].cells
        if has_header is None:
            has_header = self._is_foreign_header(cells, records[index + 1 :])
        return (index, index + 1, cells) if has_header else (None, index, None)

    def _is_foreign_header(self, cells: list[str], body: Sequence[Record]) -> bool:
        schema = self.schema
        named = [cells[indices[0]] for indices in schema.match_names(cells) if indices]
        if any(not self._is_value(cell) for cell in named) or 2 * len(named) > len(schema.columns):
            return True
        if any(map(self._is_category, cells)):
            return False
        count = self._count_used_columns(None, len(cells), [Record(0, cells), *body])
        if count not in (len(schema.columns), schema.provenance.width):
            return all(map(cell_text.is_text, filter(str.strip, cells)))
        numbers = self._select_numbers(cells, self._find_positions(count))
        if not numbers:
            return schema.provenance.has_header and all(map(cell_text.is_text, cells))
        return all(map(cell_text.is_text, numbers))

    def _fit_names(self, names: list[str], width: int, body: Sequence[Record]) -> list[str]:
        """Return `names` without padding, and with a name for R's column of row names."""
        while len(names) > width and not names[-1].strip():
            names = names[:-1]
        rows = [record.cells for record in body if len(record.cells) == len(names) + 1 == width]
        if not any(row[-1].strip() for row in rows):
            return names
        is_counter = len(rows) > 1 and all(row[0] == str(number) for number, row in enumerate(rows, 1))
        had_row_names = min(column.position for column in self.schema.columns) > 0
        return ["", *names] if is_counter or had_row_names else names

    def _count_used_columns(self, names: Sequence[str] | None, width: int, body: Sequence[Record]) -> int:
        """Return `width`, less one for a trailing separator."""
        rows = [names or [], *(record.cells for record in body)]
        is_last_empty = not any("".join(row[width - 1 :]).strip() for row in rows)
        input_count = len(self.schema.columns)
        if width == self.schema.provenance.width:  # The empty column may be the target's.
            is_last_empty &= names is not None
        return width - 1 if is_last_empty and width > input_count else width

    def _strip_units(self, record: Record) -> Record:
        """Return `record` with each amount in a stored unit, such as "39 mm", as a plain number."""
        cells = record.cells
        for unit in self._units:
            amounts = [cell.strip().removesuffix(unit) for cell in cells]
            cells = [
                cell if cell_text.parse_number(amount) is None or self._is_category(cell) else amount
                for cell, amount in zip(cells, amounts, strict=True)
            ]
        return Record(record.row, cells)

    def _find_positions(self, column_count: int) -> list[int]:
        return self.schema.find_indices(None, column_count)

    def _select_numbers(self, cells: Sequence[str], indices: Sequence[int]) -> list[str]:
        pairs = zip(self.schema.columns, indices, strict=True)
        return [cells[index] for column, index in pairs if not column.categories and index < len(cells)]

    def _is_category(self, cell: str) -> bool:
        pairs = zip(self.schema.columns, self.schema.lookups, strict=True)
        return cell_text.is_text(cell) and any(
            lookup.find_category(cell) for column, lookup in pairs if column.categories
        )

    def _is_value(self, cell: str) -> bool:
        return not cell_text.is_text(cell) or self._is_category(cell)

    def _is_prose(self, cells: Sequence[str]) -> bool:
        """Return whether `cells` is a title or footnote: one phrase that no input column can hold."""
        text = cells[0].strip()
        if self._is_value(text) or "".join(cells[1:]).strip():
            return False
        first_column = min(self.schema.columns, key=lambda column: column.position)
        could_be_row = len(cells) > 1 and (first_column.position > 0 or bool(first_column.categories))
        return " " in text and (not could_be_row or ":" in text or len(text.split()) > 3)

    def _is_title(self, records: Sequence[Record], index: int) -> bool:
        """Return whether `records[index]` is prose, or one of the lone phrases above an empty row."""
        for record, following in pairwise(records[index:]):
            if self._is_value(record.cells[0]) or "".join(record.cells[1:]).strip():
                break
            if following.row > record.row + 1:
                return True
        return self._is_prose(records[index].cells)

    def _is_units(self, body: Sequence[Record], indices: Sequence[int]) -> bool:
        if len(body) < 2:
            return False
        cells = [cell.strip() for cell in body[0].cells]
        if any(cell_text.parse_number(cell) is not None or self._is_category(cell) for cell in cells):
            return False
        if not "".join(cells).strip("-:"):  # A rule under the header, or dashes for "no unit".
            return len(cells) > 1
        units = list(filter(cell_text.is_text, self._select_numbers(cells, indices)))
        # A single text cell is more likely an invalid value.
        return len(units) > 1 or any(unit[0] in "([" for unit in units)

    def _find_footer(self, indices: Sequence[int], width: int, records: Sequence[Record]) -> int:
        """Return the index at which trailing footnotes and totals start. Dropping them shifts no row."""
        end = len(records)
        while end > 1 and width > 1:
            cells = self._strip_units(records[end - 1]).cells
            labels = [cell for cell in cells if is_total_label(cell) and not self._is_category(cell)]
            rows = [record.cells for record in records[: end - 1]]
            is_total = bool(labels) and (
                labels[0] in self._select_numbers(cells, indices)
                or is_summary_row(cells, rows)
                or is_summary_pair([rows[-1], cells], rows[:-1])
            )
            is_detached = records[end - 1].row > records[end - 2].row + 1 and len(cells) == 1
            if not (is_total or self._is_prose(cells) or (is_detached and not self._is_value(cells[0]))):
                break
            end -= 1
        return end

    def _choose_decimal_marks(self, samples: Sequence[Sequence[str]]) -> list[str]:
        """Return each input's mark: the stored one, unless the table is evidently written another way."""
        schema = self.schema
        if self._decimal:
            return [self._decimal] * len(samples)
        samples = [() if column.categories else texts for column, texts in zip(schema.columns, samples, strict=True)]
        observed_marks = [cell_text.infer_decimal_mark(texts) for texts in samples]
        pairs = list(zip(schema.decimal_marks, observed_marks, strict=True))
        is_same_format = self.separator in (None, schema.provenance.table_format.separator) and not any(
            stored and observed and stored != observed for stored, observed in pairs
        )
        table_mark = next(filter(None, observed_marks), None)
        marks = []
        for index, ((stored, observed), texts) in enumerate(zip(pairs, samples, strict=True)):
            if stored and is_same_format:
                marks.append(stored)
                continue
            mark = observed or table_mark or stored or ("," if self.separator == ";" else ".")
            if text := next(filter(cell_text.is_ambiguous, texts), None):
                mark = min(mark, cell_text.swap_mark(mark), key=partial(self._count_decades_off, index, text))
                if mark != observed:
                    note = _("“{text}” was read as {number:g}. If that is wrong, choose the other decimal mark.")
                    number = cell_text.parse_number(text, cell_text.swap_mark(mark))
                    self.notes.append(note.format(text=text.strip(), number=number))
            marks.append(mark)
        return marks

    def _count_decades_off(self, column_index: int, text: str, mark: str) -> int:
        """Return by how many factors of 10 `text`, read with `mark`, is outside the training range."""
        number = cell_text.parse_number(text, cell_text.swap_mark(mark)) or 1
        return int(self.schema.compute_range_distance(column_index, np.array([number])))


def _find_common_width(records: Sequence[Record]) -> int:
    counts = Counter(len(record.cells) for record in records)
    return max(counts, key=lambda width: (counts[width], width))
