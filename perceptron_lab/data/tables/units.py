"""Numbers written with a unit, such as 39 mm."""

import re
from dataclasses import replace

import numpy as np

from perceptron_lab.data.tables import cells
from perceptron_lab.data.tables.table import NO_CODE, Column

_AMOUNT = re.compile(r"[-+−]?[\d.,]*\d ?([^\d\s.,]{1,12})")
_MULTIPLIER = re.compile(r"k|m|b|bn|[천만억조].*", re.IGNORECASE)
_MIN_AMOUNT_COUNT = 5


def find_unit(column: Column) -> str | None:
    """Return the unit suffix shared by all strings of the text `column`, or None."""
    if column.numbers is not None or len(column.strings) < _MIN_AMOUNT_COUNT:
        return None
    units, has_bare_number = set(), False
    for text in column.strings:
        if amount := _AMOUNT.fullmatch(text):
            units.add(amount[1])
        elif cells.is_text(text):
            return None
        elif cells.parse_number(text):
            has_bare_number = True
    if len(units) != 1:
        return None
    (unit,) = units
    # 900 and 1.5k are on different scales.
    return None if has_bare_number and _MULTIPLIER.fullmatch(unit) else unit


def convert_amounts(column: Column, unit: str) -> Column:
    """Return `column` as numbers, with `unit` stripped from its strings. Other strings remain invalid cells."""
    if column.codes is None:
        return column
    amounts = [text.removesuffix(unit) for text in column.strings]
    mark = column.decimal_mark or cells.infer_decimal_mark(amounts)
    thousands = cells.swap_mark(mark or ".")
    values = np.array([*(cells.parse_number(amount, thousands) for amount in amounts), None], float)
    is_invalid = np.isnan(values) & [*(not cells.is_missing_number(text) for text in column.strings), False]
    numbers = values[column.codes]
    if column.numbers is not None:
        numbers = np.where(column.codes == NO_CODE, column.numbers, numbers)
    return replace(
        column,
        numbers=numbers,
        strings=tuple(column.strings[code] for code in np.flatnonzero(is_invalid)),
        codes=np.where(is_invalid, is_invalid.cumsum() - 1, NO_CODE)[column.codes],
        decimal_mark=mark or ("." if any(map(cells.is_ambiguous, amounts)) else None),
        unit=unit,
        text_column=column if column.numbers is None else None,
    )
