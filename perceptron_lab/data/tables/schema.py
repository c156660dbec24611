"""Match a model's input columns to the columns of a new table."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.provenance import InputColumn, Provenance
from perceptron_lab.data.tables.cells import normalize_category, normalize_text, parse_number
from perceptron_lab.data.tables.table import format_column_names
from perceptron_lab.errors import LabError
from perceptron_lab.numerals import replace_subscripts
from perceptron_lab.translation import _


class CategoryLookup:
    """Maps a cell to one of `categories`: exactly, else ignoring letter case, else as an equal number."""

    def __init__(self, categories: Sequence[str]) -> None:
        self._exact = frozenset(categories)
        self._by_key = {self._compute_key(category): category for category in reversed(categories)}

    def find_category(self, cell: str) -> str | None:
        text = normalize_text(cell)
        return text if text in self._exact else self._by_key.get(self._compute_key(text))

    @staticmethod
    def _compute_key(text: str) -> str | float:
        number = parse_number(text)
        return normalize_category(text) if number is None else number


class Schema:
    """The input columns of `data`. Data that came from no table has number columns and no header."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.provenance = data.provenance or Provenance(
            "",
            tuple(InputColumn(name, index) for index, name in enumerate(data.input_names)),
            has_header=False,
            width=len(data.input_names) + len(data.target_names),
        )
        self.columns = self.provenance.columns
        self.decimal_marks = self.provenance.table_format.decimal_marks or (None,) * len(self.columns)
        self.units = self.provenance.table_format.units or (None,) * len(self.columns)

    @cached_property
    def lookups(self) -> list[CategoryLookup]:
        return [CategoryLookup(column.categories) for column in self.columns]

    def compute_range_distance(self, column_index: int, numbers: Floats) -> float:
        """Return by how many factors of 10 the nonzero `numbers` exceed a column's range of training magnitudes."""
        offset = sum(len(column.input_names) for column in self.columns[:column_index])
        magnitudes = np.abs(self.data.inputs[:, offset])
        known, new = np.log10(magnitudes[magnitudes > 0]), np.log10(np.abs(numbers))
        return max(0, float(known.min() - new.min()), float(new.max() - known.max())) if len(known) else 0

    def match_names(self, names: Sequence[str]) -> list[list[int]]:
        """Return, for each input column, the indices of the `names` that stand for it."""
        exact, normalized = defaultdict(list), defaultdict(list)
        for index, name in enumerate(names):
            exact[normalize_text(name)].append(index)
            normalized[_normalize_name(name)].append(index)
        matches = [exact.get(column.name, []) for column in self.columns]
        taken = {index for indices in matches for index in indices}
        return [
            indices or [index for index in normalized[_normalize_name(column.name)] if index not in taken]
            for column, indices in zip(self.columns, matches, strict=True)
        ]

    def find_named_indices(self, names: Sequence[str]) -> list[int] | None:
        """Return each input column's index in the header `names`, or None unless it has them all."""
        matches = self.match_names(names)
        if not any(matches):
            return None
        for column, indices in zip(self.columns, matches, strict=True):
            if not indices and column.position < len(names) and _is_generated(column, names[column.position]):
                indices.append(column.position)
        if not all(matches):
            return None
        for column, indices in zip(self.columns, matches, strict=True):
            if len(indices) > 1 and not (column.position in indices and self._is_training_header(names)):
                message = _("More than one column is named “{name}”. Rename or delete the others.")
                raise LabError(message.format(name=column.name))
        return [
            column.position if column.position in indices else indices[0]
            for column, indices in zip(self.columns, matches, strict=True)
        ]

    def _is_training_header(self, names: Sequence[str]) -> bool:
        """Return whether `names` could be the training table's header, including its target and repeated names."""
        target = InputColumn(self.data.target_names[-1], 0)
        has_target = any(
            _normalize_name(name) == _normalize_name(target.name) or _is_generated(target._replace(position=i), name)
            for i, name in enumerate(names)
        )
        return has_target and len(names) == self.provenance.width

    def find_indices(self, names: Sequence[str] | None, column_count: int) -> list[int]:
        """Return each input column's index: by name where both tables have names, else by position."""
        if names is not None:
            if indices := self.find_named_indices(names):
                return indices
            matches = self.match_names(names)
            if self.provenance.has_header or any(matches):
                message = _("The network needs a column “{name}”. The columns are: {columns}.")
                missing_name = self.columns[matches.index([])].name
                raise LabError(message.format(name=missing_name, columns=format_column_names(names)))
        positions = [column.position for column in self.columns]
        if column_count == len(positions):
            ordered = sorted(positions)
            return [ordered.index(position) for position in positions]
        # Under unknown names, the extra column is as likely an identifier as the target.
        has_target = names is None or _normalize_name(names[-1]) == _normalize_name(self.data.target_names[-1])
        if column_count == self.provenance.width and has_target:
            return positions
        message = _(
            "The network needs {expected} columns ({names}), and this table has {count}. "
            "Give just those, or name them in a first row."
        )
        listed_names = ", ".join(column.name for column in self.columns[:12])
        raise LabError(message.format(expected=len(positions), names=listed_names, count=column_count))


def _normalize_name(name: str) -> str | float:
    if (number := parse_number(name)) is not None:  # A spreadsheet may write the year 2021 as 2021.0.
        return number
    return "".join(replace_subscripts(normalize_text(name)).casefold().split())


def _is_generated(column: InputColumn, header_cell: str) -> bool:
    """Return whether the reader made up `column.name` for an empty or repeated `header_cell`."""
    name, number = normalize_text(header_cell), str(column.position + 1)
    return column.name == f"{name} ({number})" if name else number in column.name.split()
