"""Finds new values that lie far outside the range of the training rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.tables.schema import Schema
from perceptron_lab.data.tables.table import Table
from perceptron_lab.numerals import format_significant
from perceptron_lab.translation import _

_MAX_DISTANCE = 0.5  # From the training range, as a fraction of its width.
_MAX_NOTE_COUNT = 8


class FarValues(NamedTuple):
    column: int  # Into the table's columns.
    rows: Ints
    first_value: float
    low: float
    high: float


def find_far_values(data: Dataset, inputs: Floats, column_indices: Sequence[int]) -> Iterator[FarValues]:
    """Yield the far values of each numeric column. `column_indices` locates the schema's columns in the table."""
    if data.inputs.dtype == np.uint8:  # Pixels: the margins of the training images are often constant.
        return
    input_index, is_train = 0, ~data.is_test
    for column, column_index in zip(Schema(data).columns, column_indices, strict=True):
        if not column.categories and len(known := data.inputs[is_train, input_index]):
            low, high, values = float(np.fmin.reduce(known)), float(np.fmax.reduce(known)), inputs[:, input_index]
            margin = _MAX_DISTANCE * (high - low)
            if len(rows := np.flatnonzero((values < low - margin) | (values > high + margin))):
                yield FarValues(column_index, rows, float(values[rows[0]]), low, high)
        input_index += len(column.input_names)


def describe_far_values(table: Table, far_values: Sequence[FarValues]) -> list[str]:
    template = _(
        "Row {row}, column “{name}”: {value} is far outside the training range, {low} to {high}, "
        "so its prediction is unreliable ({count:,} in this column)."
    )
    notes = [
        template.format(
            row=table.row_numbers[far.rows[0]],
            name=table.columns[far.column].name,
            value=format_significant(far.first_value, 7),
            low=format_significant(far.low, 7),
            high=format_significant(far.high, 7),
            count=len(far.rows),
        )
        for far in far_values[:_MAX_NOTE_COUNT]
    ]
    if (hidden_count := len(far_values) - _MAX_NOTE_COUNT) > 0:
        notes.append(
            _("Other columns with values far outside the training range: {count:,}.").format(count=hidden_count)
        )
    return notes
