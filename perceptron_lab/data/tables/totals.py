"""Rows that summarize the other rows of a table."""

import math
import re
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from perceptron_lab.arrays import Bools, Floats
from perceptron_lab.data.tables.cells import infer_decimal_mark, is_text, normalize_text, parse_number, swap_mark
from perceptron_lab.data.tables.table import Column

_MEAN_LABELS = frozenset({"average", "mean", "평균"})
_SUM_LABELS = frozenset({"total", "totals", "grand total", "sum", "합계", "총계", "계"})
_SUBTOTAL = re.compile(r"\b(sub-?)?totals?\b|[소합총] ?계", re.IGNORECASE)  # Also "North Total".
_MIN_ADDEND_COUNT, _PROBE_ROW_COUNT = 3, 8


def is_total_label(cell: str) -> bool:
    return _normalize_label(cell) in _SUM_LABELS | _MEAN_LABELS


def is_mean_label(cell: str) -> bool:
    return _normalize_label(cell) in _MEAN_LABELS


def is_summary_row(cells: Sequence[str], other_rows: Sequence[Sequence[str]], default_label: str | None = None) -> bool:
    """Return whether `cells` has a label of its own, and mostly the sums or means of `other_rows`.

    A label such as "Total" needs only approximate sums. Any other label needs exact ones in two columns.
    """
    rows = [row for row in other_rows if len(row) == len(cells)]
    labels = [
        _normalize_label(cell)
        for index, cell in enumerate(cells)
        if is_text(cell) and not any(row[index] == cell for row in rows)
    ]
    if not labels or len(rows) < 2:
        return False
    label = next(filter(is_total_label, labels), default_label)
    matches = [
        _is_column_summary(cell, [row[index] for row in rows], label)
        for index, cell in enumerate(cells)
        if parse_number(cell) is not None
    ]
    return sum(matches) >= max(len(matches) / 2, 1 if label else 2)


def is_summary_pair(pair: Sequence[Sequence[str]], other_rows: Sequence[Sequence[str]]) -> bool:
    """Return whether the two rows of `pair` are the total and the mean of `other_rows`, in either order."""
    return any(
        is_summary_row(total, other_rows) and is_summary_row(mean, other_rows, "mean")
        for total, mean in permutations(pair, 2)
    )


def find_subtotal_rows(columns: Sequence[Column]) -> Bools | None:
    """Return a mask of the rows labeled as sums or means, if each one summarizes its group or all rows above it."""
    numbers = [column.numbers for column in columns if column.numbers is not None]
    for column in columns:
        if column.codes is None:
            continue
        sum_codes, mean_codes = [], []
        for code, text in enumerate(column.strings):
            if is_mean_label(text):
                mean_codes.append(code)
            elif _SUBTOTAL.search(text) or is_total_label(text):
                sum_codes.append(code)
        # "average" may be a category beside the subtotals.
        for codes in filter(None, (sum_codes + mean_codes, sum_codes)):
            is_summary = np.isin(column.codes, codes)
            if _are_subtotals(numbers, is_summary, np.isin(column.codes, mean_codes)):
                return is_summary
    return None


def _are_subtotals(numbers: Sequence[Floats], is_summary: Bools, is_mean: Bools) -> bool:
    def is_match(index: int, start: int) -> bool:
        matches = []
        for values in numbers:
            group = values[start:index][~is_summary[start:index] & ~np.isnan(values[start:index])]
            if len(group) and abs(values[index]) > 0:
                expected = sum(group.tolist()) / (len(group) if is_mean[index] else 1)
                matches.append(math.isclose(values[index], expected, rel_tol=0.01))
        return sum(matches) >= max(len(matches) / 2, 1)

    start = stop = 0  # The bounds of the latest group of data rows.
    for index in np.flatnonzero(is_summary).tolist():
        if index > stop:
            start = stop
        if not (is_match(index, start) or is_match(index, 0)):
            return False
        stop = index + 1
    return stop > _MIN_ADDEND_COUNT


def _normalize_label(cell: str) -> str:
    label = normalize_text(cell).casefold().rstrip(":")
    return label if label.isascii() else label.replace(" ", "")  # Korean tables pad it: "합 계".


def _is_column_summary(cell: str, texts: Sequence[str], label: str | None) -> bool:
    thousands = swap_mark(infer_decimal_mark([cell, *texts[:_PROBE_ROW_COUNT]]) or ".")
    value = parse_number(cell, thousands) or 0.0
    if label is None and any((parse_number(text, thousands) or 0) >= value for text in texts[:_PROBE_ROW_COUNT]):
        return False
    numbers = [number for text in texts if (number := parse_number(text, thousands)) is not None]
    total = sum(numbers)
    if label is None:
        return sum(map(bool, numbers)) >= _MIN_ADDEND_COUNT and math.isclose(value, total, rel_tol=1e-9)
    if not numbers:
        return False
    if label in _MEAN_LABELS:
        return math.isclose(value, total / len(numbers), rel_tol=0.01)
    # `texts` may be only one block of a long column.
    return math.isclose(value, total, rel_tol=0.01) or value > total > max(numbers)
