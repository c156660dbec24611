from functools import cache, lru_cache
from typing import NamedTuple

from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QFont, QPainter

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import make_pen, measure_text
from perceptron_lab.insight.calculation.expressions import (
    Expression,
    Fraction,
    Glyphs,
    Matrix,
    Node,
    Root,
    Scripts,
    flatten_fractions,
)

# In ems: the height of a capital, the depth of a descender, and the height of a minus sign.
_ASCENT, _DESCENT, _AXIS = 0.72, 0.22, 0.255
_MIN_FONT_SIZE = 9


class TextRun(NamedTuple):
    x: float
    y: float
    text: str
    font: QFont
    sign: int


class Box(NamedTuple):
    """A typeset formula. The origin is at the left end of the baseline."""

    width: float = 0.0
    ascent: float = 0.0
    descent: float = 0.0
    runs: tuple[TextRun, ...] = ()
    rules: tuple[tuple[float, float, float, float], ...] = ()
    children: tuple[tuple[Box, float, float], ...] = ()  # (box, x, y) of each child.
    is_muted: bool = False

    @property
    def height(self) -> float:
        return self.ascent + self.descent


def combine_boxes(*children: tuple[Box, float, float]) -> Box:
    width = ascent = descent = 0.0
    for box, x, y in children:
        width, ascent = max(width, x + box.width), max(ascent, box.ascent - y)
        descent = max(descent, box.descent + y)
    return Box(width, ascent, descent, children=children)


@lru_cache(maxsize=2048)
def typeset_formula(formula: Expression, size: int, is_script: bool = False) -> Box:
    children, x = [], 0.0
    for node in formula:
        children.append((box := _typeset_node(node, size, is_script), x, 0.0))
        x += box.width
    return combine_boxes(*children)


@lru_cache(maxsize=4096, typed=True)
def _typeset_node(node: Node, size: int, is_script: bool) -> Box:
    if isinstance(node, Scripts):
        return _typeset_scripts(node, size, is_script)
    if isinstance(node, Fraction):
        above, below = (
            typeset_formula(child, round(0.92 * size), is_script) for child in (node.numerator, node.denominator)
        )
        width, axis, gap = max(above.width, below.width) + 0.5 * size, -_AXIS * size, 0.1 * size
        return combine_boxes(
            (above, (width - above.width) / 2, axis - gap - above.descent),
            (below, (width - below.width) / 2, axis + 1.4 * gap + below.ascent),
            (Box(width, rules=((0.12 * size, axis, width - 0.12 * size, axis),)), 0, 0),
        )
    if isinstance(node, Matrix):
        return _typeset_matrix(node, size)
    if isinstance(node, Root):
        radicand, hook = typeset_formula(node.radicand, size, is_script), 0.6 * size
        top, bottom, end = -radicand.ascent - 1, radicand.descent, hook + radicand.width + 2
        rules = ((1, -0.2 * size, 0.4 * hook, bottom), (0.4 * hook, bottom, hook, top), (hook, top, end, top))
        return combine_boxes((Box(end, 1 - top, bottom, rules=rules), 0, 0), (radicand, hook + 1, 0))
    return _typeset_glyphs(node, size, is_script)


def _typeset_matrix(matrix: Matrix, size: int) -> Box:
    """Typeset `matrix` centered on the axis, with its name and shape underneath."""
    cells = [[typeset_formula(entry, size) for entry in row] for row in matrix.rows]
    widths = [max(cell.width for cell in column) for column in zip(*cells, strict=True)]
    gap, stride = 0.6 * size, 1.12 * size
    width, height = sum(widths) + gap * (len(widths) + 0.4), stride * max(1, len(cells))
    name = typeset_formula(flatten_fractions(matrix.name), size)
    shape = typeset_formula((Glyphs("{}×{}".format(*matrix.shape), "digits"),), max(_MIN_FONT_SIZE, round(0.85 * size)))
    caption = combine_boxes((name, 0, 0), (shape._replace(is_muted=True), name.width + 0.3 * size, 0))
    left, top = max(0, caption.width - width) / 2 + 1, -_AXIS * size - height / 2
    children = [(caption, max(0, width - caption.width) / 2 + 1, top + height + 1.15 * size)]
    for index, row in enumerate(cells):
        x = left + 0.7 * gap
        for cell, entry, column_width in zip(row, matrix.rows[index], widths, strict=True):
            is_ellipsis = isinstance(entry[0], Glyphs) and entry[0].kind == "mark"
            dx = (column_width - cell.width) / (2 if is_ellipsis else 1)
            children.append((cell, x + dx, top + stride * index + 0.86 * size))
            x += column_width + gap
    rules = []
    for x, serif in ((left, 0.25 * size), (left + width, -0.25 * size)):
        rules += [(x, top, x, top + height), (x, top, x + serif, top), (x, top + height, x + serif, top + height)]
    return combine_boxes((Box(2 * left + width, 1 - top, top + height, rules=tuple(rules)), 0, 0), *children)


def _typeset_glyphs(glyphs: Glyphs, size: int, is_script: bool) -> Box:
    text, before, after, dy = glyphs.text, 0.0, 0.0, 0.0
    font = _get_font(size, is_italic=glyphs.kind == "letter" or text == "∂")
    if glyphs.kind == "operator" and not is_script:
        before = after = (0.14 if text == "·" else 0.26) * size
    elif text == "Σ":
        font, before, dy = _get_font(round(1.35 * size), False), 0.1 * size, 0.18 * size
    elif text == "→":
        font = _get_font(round(0.8 * size), False)
        dy = -0.05 * size
    elif glyphs.kind == "letter":  # Italic glyphs overhang their advance width.
        before, after = (0.14 * size if text in "fj" else 0), (0.14 if text == "f" else 0.03) * size
    elif text == "," and not is_script:
        after = 0.2 * size
    width = before + measure_text(text, font) + after
    return Box(width, _ASCENT * size, _DESCENT * size, (TextRun(before, dy, text, font, glyphs.sign),))


def _typeset_scripts(node: Scripts, size: int, is_script: bool) -> Box:
    base, script_size = typeset_formula(node.base, size, is_script), max(_MIN_FONT_SIZE, round(0.74 * size))
    children = [(base, 0.0, 0.0)]
    if node.subscript:
        dy = (0.28 if node.superscript else 0.2) * size
        children.append((typeset_formula(node.subscript, script_size, True), base.width, dy))
    if node.superscript:
        children.append((typeset_formula(node.superscript, script_size, True), base.width + 0.03 * size, -0.42 * size))
    box = combine_boxes(*children)
    is_sum = node.base == (Glyphs("Σ", "mark"),)
    return box._replace(width=box.width + (0.25 if is_sum else 0.04) * size, descent=0.85 * box.descent)


@cache
def _get_font(size: int, is_italic: bool) -> QFont:
    font = QFont(theme.get_font(size))
    font.setFamilies(["STIXGeneral", theme.FONT_FAMILY])
    font.setItalic(is_italic)
    return font


def draw_box(painter: QPainter, box: Box, origin: QPointF, color: str = "") -> None:
    """Draw `box` at `origin` in `color`, by default the text color, with substituted values colored by sign."""
    colors = theme.get_theme()
    color = colors.muted if box.is_muted else color or colors.text
    for run in box.runs:
        painter.setFont(run.font)
        painter.setPen(QColor(colors.get_sign_text_color(run.sign) if run.sign else color))
        painter.drawText(origin + QPointF(run.x, run.y), run.text)
    for a, b, c, d in box.rules:
        painter.setPen(make_pen(color, 0.9))
        painter.drawLine(origin + QPointF(a, b), origin + QPointF(c, d))
    for child, x, y in box.children:
        draw_box(painter, child, origin + QPointF(x, y), color)
