from collections.abc import Iterator

import numpy as np

from perceptron_lab.data.tables.inference import describe_missing_markers, restore_marker_class
from perceptron_lab.data.tables.selection import ColumnSelection, get_exclusion_reason
from perceptron_lab.data.tables.table import Column, Table
from perceptron_lab.numerals import format_significant
from perceptron_lab.translation import _, ngettext

_MAX_LISTED_STRINGS = 4


def format_size(table: Table) -> str:
    row_count, column_count = len(table), len(table.columns)
    rows = ngettext("{count:,} row", "{count:,} rows", row_count).format(count=row_count)
    columns = ngettext("{count:,} column", "{count:,} columns", column_count).format(count=column_count)
    return f"{rows}, {columns}"


def describe_column(column: Column) -> str:
    if column.numbers is None:
        listed = ", ".join(text[:30] for text in column.strings[:_MAX_LISTED_STRINGS])
        if len(column.strings) <= _MAX_LISTED_STRINGS:
            return listed
        return _("{count:,} different: {values}, …").format(count=len(column.strings), values=listed)
    if column.mean is None:
        return ""
    statistics = np.nanmin(column.numbers), np.nanmax(column.numbers), column.mean
    low, high, mean = (format_significant(float(value), 4) for value in statistics)
    return _("{low} to {high}, mean {mean}").format(low=low, high=high, mean=mean)


def describe_invalid_columns(table: Table) -> Iterator[str]:
    return (table.describe_invalid(column) for column in table.columns if len(column.invalid_cells))


def describe_selection(table: Table, selection: ColumnSelection) -> Iterator[str]:
    """Yield a note on the columns, rows and cells that `selection` drops or imputes."""
    used = {selection.target, *selection.inputs}
    for index, column in enumerate(table.columns):
        if index not in used and (reason := get_exclusion_reason(table, index)):
            yield _("Column “{name}” is left out: {reason}.").format(name=column.name, reason=reason)
        elif (
            index in used
            and len(column.invalid_cells)
            and selection.ignore_invalid
            and index not in selection.categorical
        ):
            yield table.describe_invalid(column)
    original, *inputs = (
        table.columns[index].to_text() if index in selection.categorical else table.columns[index]
        for index in (selection.target, *selection.inputs)
    )
    target = restore_marker_class(original)
    if target is not original:
        note = _("Column “{name}”: “{marker}” is read as a class. For a missing value, leave the cell empty.")
        yield note.format(name=target.name, marker=target.strings[-1])
    yield from describe_missing_markers(target)
    missing_masks = [column.is_missing for column in (target, *inputs)]
    if row_count := int(missing_masks[0].sum()):
        yield ngettext(
            "{count:,} row has no target, and is left out.",
            "{count:,} rows have no target, and are left out.",
            row_count,
        ).format(count=row_count)
    if cell_count := sum(int((is_missing & ~missing_masks[0]).sum()) for is_missing in missing_masks[1:]):
        yield ngettext(
            "{count:,} missing input is filled with the mean of the training rows.",
            "{count:,} missing inputs are filled with the means of the training rows.",
            cell_count,
        ).format(count=cell_count)
