"""Layout of a step in a limited area, by reducing the line count, the font size and then the term count."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QPainter

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import draw_rounded_rect
from perceptron_lab.gui.base.typesetting import Box, combine_boxes, draw_box, typeset_formula
from perceptron_lab.insight.calculation.expressions import Expression, join_terms, parse_tex
from perceptron_lab.insight.calculation.worksheet import Worksheet, WorksheetStep

_TERM_COUNTS = (9, 5, 3, 2, 1)
_ENTRY_COUNTS, _MATRIX_FONT_SIZES, _MIN_MATRIX_SCALE = (7, 4, 3, 2, 1), (19, 16, 14), 0.88


class StepLayout(NamedTuple):
    box: Box
    result_rect: QRectF  # In the coordinates of `box`.


def fit_step(
    worksheet: Worksheet, step_index: int, area: QSizeF, font_sizes: Sequence[int], is_one_line: bool = False
) -> StepLayout:
    """Return the first candidate layout that fits `area`, or else the one that needs the least scaling."""
    candidates = []
    for step in _iter_abbreviations(worksheet, step_index):
        sides = step.sides
        splits = [[sides]]
        if len(sides) > 2 and not is_one_line:
            splits = [[sides[:1], sides[1:]], [[side] for side in sides], [sides]]
        # A split that overflows at the smallest font size overflows at all of them.
        smallest = [_align_lines(step, lines, font_sizes[-1]) for lines in splits]
        splits = [
            lines for lines, candidate in zip(splits, smallest, strict=True) if _compute_scale(candidate.box, area) >= 1
        ]
        for font_size, lines in product(font_sizes, splits):
            if _compute_scale((layout := _align_lines(step, lines, font_size)).box, area) >= 1:
                return layout
        candidates += smallest
    return max(candidates, key=lambda layout: _compute_scale(layout.box, area))


def fit_matrix_step(worksheet: Worksheet, step_index: int, area: QSizeF) -> StepLayout:
    """Return the layout of the step's matrices, on one line, with as many entries as fit `area`."""
    for entry_count in _ENTRY_COUNTS:
        step = worksheet.build_step(step_index, entry_count)
        step = replace(step, symbol=step.substitution or step.symbol)
        smallest = _align_lines(step, [[step.result]], _MATRIX_FONT_SIZES[-1])
        if _compute_scale(smallest.box, area) >= _MIN_MATRIX_SCALE:
            break
    layouts = (_align_lines(step, [[step.result]], font_size) for font_size in _MATRIX_FONT_SIZES)
    return next((layout for layout in layouts if _compute_scale(layout.box, area) >= 1), smallest)


def _compute_scale(box: Box, area: QSizeF) -> float:
    return min(area.width() / box.width, area.height() / box.height)


def _iter_abbreviations(worksheet: Worksheet, step_index: int) -> Iterator[WorksheetStep]:
    previous_sides = None
    for term_count in _TERM_COUNTS:
        step = worksheet.build_step(step_index, term_count)
        if step.sides != previous_sides:
            previous_sides = step.sides
            yield step


def _align_lines(step: WorksheetStep, lines: list[list[Expression]], font_size: int) -> StepLayout:
    """Stack `lines` with their first equals signs aligned."""
    symbol = typeset_formula(step.symbol, font_size)
    parts, bottom, y, right = [(symbol, 0.0, 0.0)], 0.0, 0.0, symbol.width
    if not step.result:
        return StepLayout(symbol, QRectF())
    result, padding = typeset_formula(step.result, font_size), 0.3 * font_size
    for index, sides in enumerate(lines):
        is_last = index == len(lines) - 1
        leading_sides = [*sides[:-1], ()] if is_last else sides
        line = typeset_formula(parse_tex("=" if index else step.relation) + join_terms(leading_sides, "="), font_size)
        if is_last:
            right = symbol.width + line.width + padding
            line = combine_boxes((line, 0, 0), (result._replace(width=result.width + padding), line.width + padding, 0))
        y = bottom + 0.35 * font_size + line.ascent if index else 0
        parts.append((line, symbol.width, y))
        bottom = y + line.descent
    result_rect = QRectF(right, y - result.ascent, result.width, result.height)
    box = combine_boxes(*parts)
    return StepLayout(box._replace(descent=box.descent + 2), result_rect.adjusted(-padding, -3, padding, 1))


def draw_step(painter: QPainter, layout: StepLayout, area: QRectF, highlight: str | None = None) -> None:
    """Draw `layout` left-aligned in `area`, scaled down if it overflows."""
    box = layout.box
    scale = min(1, _compute_scale(box, area.size()))
    painter.save()
    painter.translate(area.left(), round(area.center().y() + scale * (box.ascent - box.descent) / 2))
    painter.scale(scale, scale)
    draw_rounded_rect(painter, layout.result_rect, 5, highlight or theme.get_theme().raised)
    draw_box(painter, box, QPointF())
    painter.restore()
