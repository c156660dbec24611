"""Encode a new table's columns as the inputs of a trained model."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Bools, Floats
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.tables.cells import BOOLEANS, is_text, parse_number, swap_mark
from perceptron_lab.data.tables.frames import DataFrame, convert_frame, is_encoded
from perceptron_lab.data.tables.ranges import FarValues, describe_far_values, find_far_values
from perceptron_lab.data.tables.schema import CategoryLookup, Schema
from perceptron_lab.data.tables.selection import check_cell_count, encode_categories, encode_inputs
from perceptron_lab.data.tables.table import NO_CODE, Column, Table
from perceptron_lab.data.tables.units import convert_amounts
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _, ngettext

_MAX_LISTED_COLUMNS = 8
_MAX_RANGE_DISTANCE = 0.5  # In factors of 10.


class PredictionWarning(UserWarning):
    """A note on how new rows were read, such as a missing cell that was filled in."""


class MatchedInputs(NamedTuple):
    inputs: Floats  # Unscaled.
    notes: tuple[str, ...]
    far_values: tuple[FarValues, ...]


def emit_warnings(notes: Iterable[str]) -> None:
    """Issue each note as a `PredictionWarning`, attributed to the caller of the calling function."""
    for note in notes:
        warnings.warn(note, PredictionWarning, stacklevel=3)


def match_frame(frame: DataFrame, data: Dataset, ignore_invalid: bool = False) -> tuple[Floats, tuple[str, ...]]:
    """Return the inputs of `data` from the columns of `frame`, and the notes."""
    if is_encoded(frame, data):
        data = replace(data, provenance=None)
    return match_inputs(convert_frame(frame, Schema(data)), data, ignore_invalid)[:2]


def match_inputs(table: Table, data: Dataset, ignore_invalid: bool = False, advice: str = "") -> MatchedInputs:
    """Return the inputs of `data` from `table`, matched by name if both have headers, else by position."""
    schema = Schema(data)
    provenance = schema.provenance
    check_cell_count(table, len(table), len(data.input_names))
    names = [column.name for column in table.columns] if table.options.has_header else None
    try:
        indices = schema.find_indices(names, len(table.columns))
    except LabError as error:
        raise table.create_error(str(error)) from None
    columns, notes, missing_masks = [], [], {}
    specs = zip(schema.columns, indices, schema.lookups, schema.decimal_marks, schema.units, strict=True)
    for column_index, (expected, index, lookup, mark, unit) in enumerate(specs):
        column = table.columns[index]
        if expected.categories:
            column = _to_categories(column, lookup)
            is_missing = column.is_missing
            unknown = (encode_categories(column, expected.categories) == NO_CODE) & ~is_missing
            if unknown.any():
                note = _("Row {row}, column “{name}”: “{text}” was not in the training data.")
                count = _("Unknown categories count as missing ({rows:,} in this column).")
                notes.append(f"{_format_first_cell(table, column, unknown, note)} {count.format(rows=unknown.sum())}")
        else:
            if unit and unit != "%":
                column = convert_amounts(replace(column, decimal_mark=column.decimal_mark or mark), unit)
            column, can_impute = _to_numbers(column, mark or "."), data.scaling is not None
            is_missing = column.is_missing
            if len(column.invalid_cells):
                report = table.describe_invalid(column)
                if unit:
                    report += " " + _("The model expects numbers in “{unit}”.").format(unit=unit)
                if not (can_impute and (ignore_invalid or provenance.ignores_strays)):
                    raise table.create_error(f"{report} {advice if can_impute else ''}".rstrip())
                notes.append(report)
            if column.missing_count and not can_impute:
                message = _("Row {row}, column “{name}” is empty, and this network needs every input. Fill it in.")
                raise table.create_error(_format_first_cell(table, column, is_missing, message))
            column = _match_percent_scale(table, column, schema, column_index, notes)
        if is_missing.any():
            missing_masks[column.name] = is_missing
        columns.append(column)
    if missing_masks:
        notes.insert(0, _describe_filled_cells(table.row_numbers.tolist(), missing_masks))
    inputs = encode_inputs(provenance.columns, columns, np.ones(len(table), bool))
    far_values = tuple(find_far_values(data, inputs, indices))
    return MatchedInputs(inputs, (*notes, *describe_far_values(table, far_values)), far_values)


def _match_percent_scale(table: Table, column: Column, schema: Schema, column_index: int, notes: list[str]) -> Column:
    """Rescale the cells that have or lack a percent sign, unlike in training, to the range of the training values."""
    expects_percent = schema.units[column_index] == "%"
    if column.numbers is None or (column.is_percent is None and not expects_percent):
        return column
    numbers, is_nonzero = column.numbers.copy(), np.abs(column.numbers) > 0
    is_percent = is_nonzero & (False if column.is_percent is None else column.is_percent)
    is_bare = is_nonzero & ~is_percent
    measure_distance = partial(schema.compute_range_distance, column_index)
    if not expects_percent and is_percent.any():
        expects_percent = measure_distance(numbers[is_percent]) <= measure_distance(numbers[is_percent] * 100)
        if not expects_percent:
            numbers[is_percent] *= 100
            note = _("Column “{name}” had no percent signs in training, so {number:g}% is read as {number:g}.")
            notes.append(note.format(name=column.name, number=numbers[is_percent][0]))
    if expects_percent and is_bare.any():
        as_fraction, as_percent = measure_distance(numbers[is_bare]), measure_distance(numbers[is_bare] / 100)
        message = _("Row {row}, column “{name}”: “{text}” has no percent sign, and the model expects percentages.")
        message = _format_first_cell(table, column, is_bare, message)
        if as_fraction == as_percent or min(as_fraction, as_percent) > _MAX_RANGE_DISTANCE:
            raise table.create_error(f"{message} {_('Write it with a percent sign.')}")
        numbers[is_bare] /= 100 if as_percent < as_fraction else 1
        note = _("It is read as {number:g}%, to match the training range.").format(number=numbers[is_bare][0] * 100)
        notes.append(f"{message} {note}")
    return replace(column, numbers=numbers)


def _describe_filled_cells(row_numbers: Sequence[int], missing_masks: dict[str, Bools]) -> str:
    locations = []
    for name, mask in missing_masks.items():
        text = _("“{name}” in {count:,} rows from row {row}") if mask.sum() > 1 else _("“{name}” in row {row}")
        locations.append(text.format(name=name, count=mask.sum(), row=row_numbers[int(mask.argmax())]))
    if len(locations) > _MAX_LISTED_COLUMNS:
        locations[_MAX_LISTED_COLUMNS:] = ["…"]
    count = sum(int(mask.sum()) for mask in missing_masks.values())
    return ngettext(
        "{count:,} missing cell was filled with the training mean: {locations}.",
        "{count:,} missing cells were filled with the training mean: {locations}.",
        count,
    ).format(count=count, locations=", ".join(locations))


def _format_first_cell(table: Table, column: Column, row_mask: Bools, message: str) -> str:
    index = int(row_mask.argmax())
    return message.format(row=table.row_numbers[index], name=column.name, text=column.get_text(index))


def _to_categories(column: Column, lookup: CategoryLookup) -> Column:
    """Return `column` as text, with each known category in its training spelling."""
    column = column.to_text()
    return replace(column, strings=tuple(lookup.find_category(text) or text for text in column.strings))


def _to_numbers(column: Column, decimal_mark: str) -> Column:
    """Return `column` as a numeric column, in which non-numeric strings are invalid cells."""
    if column.numbers is not None:
        if not any(text.casefold() in BOOLEANS for text in column.strings):
            return column
        column = column.to_text()
    strings = tuple(text for text in column.strings if is_text(text) and text.casefold() not in BOOLEANS)
    values = (BOOLEANS.get(text.casefold(), parse_number(text, swap_mark(decimal_mark))) for text in column.strings)
    numbers = np.array([*values, None], float)[column.codes]
    is_percent = np.array([*("%" in text for text in column.strings), False])[column.codes]
    return Column(column.name, numbers, strings, encode_categories(column, strings), is_percent=is_percent)
