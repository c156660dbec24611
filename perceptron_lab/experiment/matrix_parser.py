"""Parsing of matrices that are typed, or pasted from a spreadsheet, Python, MATLAB or LaTeX."""

import re

import numpy as np

from perceptron_lab import numerals
from perceptron_lab.arrays import Floats
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

_WRAPPING = re.compile(r"\\(?:begin|end)\{\w+\}|(?:\w+\.)?(?:array|tensor)(?=\()")
_ROW_SEPARATORS = re.compile(r"[\n;\])]|\\\\")
_DETACHED_SIGN = re.compile(r"([-−–])\s+")


def parse_biases(text: str, unit_count: int) -> Floats:
    """Parse `text` as `unit_count` biases, or as one value for all of them."""
    values = _parse_rows(text)
    if list(map(len, values)) == [1]:
        return np.full((1, unit_count), values[0][0])
    return parse_matrix(text, 1, unit_count)


def parse_matrix(text: str, row_count: int | None, column_count: int) -> Floats:
    """Parse `text` as a matrix; `row_count` None allows any. A vector is transposed if necessary."""
    values = _parse_rows(text)
    if not values:
        raise LabError(_("This is empty. Type or paste its numbers."))
    for index, row in enumerate(values):
        if len(row) != len(values[0]):
            message = _("Lines 1 and {line} differ in length: {first} and {count}. Make them equal.")
            raise LabError(message.format(line=index + 1, first=len(values[0]), count=len(row)))
    matrix = np.array(values)
    if 1 in matrix.shape and matrix.shape[1] != column_count and (column_count == 1 or row_count == 1):
        matrix = matrix.T
    if matrix.shape != (row_count or len(matrix), column_count):
        message = _("This is {height} × {width} (lines × numbers in a line). Make it {rows} × {columns}.")
        height, width = len(values), len(values[0])
        raise LabError(message.format(height=height, width=width, rows=row_count or height, columns=column_count))
    return matrix


def _parse_rows(text: str) -> list[list[float]]:
    cells = [_split_cells(row) for row in _ROW_SEPARATORS.split(_WRAPPING.sub("", text))]
    return [[numerals.parse_number(cell) for cell in row] for row in cells if row]


def _split_cells(row: str) -> list[str]:
    row = _DETACHED_SIGN.sub(r"\1", re.sub(r"[\[(&]", " ", row)).strip(", \t\r")
    has_decimal_commas = re.search(r"\s", row) and not re.search(r",\s|\s,|\.", row)
    return row.split() if has_decimal_commas else row.replace(",", " ").split()
