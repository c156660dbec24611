"""Blocks of text: paragraphs with formulas, headings, table rows and worked steps."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial

from PySide6.QtCore import QLineF, QPointF, QRectF, QSizeF
from PySide6.QtGui import QColor, QPainter, QTextLine

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import make_pen
from perceptron_lab.gui.base.typesetting import draw_box, typeset_formula
from perceptron_lab.gui.lessons.lesson_text import TextBlock, lay_out_text
from perceptron_lab.gui.paper.pages import WIDTH, Block, paint_stack
from perceptron_lab.gui.views.calculation.step_layout import draw_step, fit_step
from perceptron_lab.insight.calculation.worksheet import Worksheet, WorksheetStep
from perceptron_lab.lessons.text_spans import Span

BODY_SIZE, NOTE_SIZE = 13, 11
_LINE_SPACING, _MAX_CELL_LENGTH = 1.3, 400
_TITLE_WIDTH, _EQUATION_SIZES, _MAX_EQUATION_HEIGHT = 160, (14, 12), 200
_MAX_TERMS = 17
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def build_paragraph(
    content: str | tuple[Span, ...],
    size: int = BODY_SIZE,
    color: str = theme.LIGHT.text,
    width: int = WIDTH,
    is_bold: bool = False,
) -> list[Block]:
    """Return a block for each line of `content`. A string is plain text. No first or last line stands alone."""
    spans = (Span(content, is_bold),) if isinstance(content, str) else content
    spans = tuple(x._replace(text=_CONTROL_CHARACTERS.sub(" ", unicodedata.normalize("NFC", x.text))) for x in spans)
    text, top, blocks = lay_out_text(spans, size, width, _LINE_SPACING), 0.0, []
    lines = [line for i in range(text.layout.lineCount()) if (line := text.layout.lineAt(i)).naturalTextWidth() >= 1]
    for index, line in enumerate(lines):
        bottom = text.height if index == len(lines) - 1 else line.y() + line.height()
        keeps_with_next = index < len(lines) - 1 and index in (0, len(lines) - 2)
        blocks.append(Block(bottom - top, partial(_paint_line, text, line, top, color), keeps_with_next))
        top = bottom
    return blocks


def _paint_line(text: TextBlock, line: QTextLine, top: float, color: str, painter: QPainter) -> None:
    """Paint `line` in reading order, without the formulas' placeholders, which would be copied with the text."""
    start, stop = line.textStart(), line.textStart() + line.textLength()
    formulas = dict(zip(text.placeholder_indices, text.formulas, strict=True))
    painter.translate(0, -top)
    for index in (*(i for i in formulas if start <= i < stop), stop):
        painter.setPen(QColor(color))
        for run in line.glyphRuns(start, index - start) if index > start else ():
            painter.drawGlyphRun(QPointF(), run)
        if index < stop:
            draw_box(painter, *formulas[index], color)
        start = index + 1


def build_cell(
    text: str, width: int, color: str = theme.LIGHT.text, size: int = 12, is_bold: bool = False
) -> list[Block]:
    """Return `text` as one paragraph, shortened so that a table row always fits a page."""
    text = " ".join(text.split())
    text = text if len(text) <= _MAX_CELL_LENGTH else text[:_MAX_CELL_LENGTH] + "…"
    return build_paragraph(text, size, color, width, is_bold)


def build_row(*columns: tuple[float, Sequence[Block]], padding: float = 3, has_rule: bool = True) -> Block:
    """Return one block of `columns`, each an x coordinate and a stack of blocks, centered vertically."""
    heights = [sum(block.height for block in blocks) for _x, blocks in columns]
    height = max(heights) + 2 * padding

    def paint_row(painter: QPainter) -> None:
        for (x, blocks), column_height in zip(columns, heights, strict=True):
            paint_stack(painter, blocks, x, (height - column_height) / 2)
        if has_rule:
            draw_rule(painter, 0, WIDTH, height, theme.LIGHT.border)

    return Block(height, paint_row)


def draw_rule(painter: QPainter, left: float, right: float, y: float, color: str) -> None:
    painter.setPen(make_pen(color, 0.7))
    painter.drawLine(QLineF(left, y, right, y))


def keep_with_next(*blocks: Block) -> list[Block]:
    return [block._replace(keeps_with_next=True) for block in blocks]


def build_heading(text: str) -> list[Block]:
    return [Block(14), *keep_with_next(*build_paragraph(text, 14, is_bold=True), Block(3))]


def build_title(kind: str, title: str) -> Iterator[Block]:
    yield from build_cell(kind, WIDTH, theme.LIGHT.accent, NOTE_SIZE, is_bold=True)
    yield from build_cell(title, WIDTH, size=21, is_bold=True)


def build_worked_step(worksheet: Worksheet, index: int, title: str = "") -> Block:
    """Return step `index` of `worksheet`. A `title` replaces the step's own and marks it as an answer."""
    step, colors = worksheet.build_step(index, _MAX_TERMS), theme.LIGHT
    equation = _build_equation(worksheet, index, step, colors.accent_soft if title else colors.card)
    label = build_cell(title or step.title, _TITLE_WIDTH - 10, colors.text if title else colors.muted, 12, bool(title))
    note = build_cell(step.note, _TITLE_WIDTH - 10, colors.muted, 10)
    return build_row((0, [*label, *note]), (_TITLE_WIDTH, equation), padding=4)


def _build_equation(worksheet: Worksheet, index: int, step: WorksheetStep, highlight: str) -> list[Block]:
    """Return `step` aligned at its equals signs. A long sum wraps, where the window would elide its terms."""
    area, size = QSizeF(WIDTH - _TITLE_WIDTH, _MAX_EQUATION_HEIGHT), _EQUATION_SIZES[0]
    available_width = area.width() - typeset_formula(step.symbol, size).width - 2 * size
    has_long_side = any(typeset_formula(side, size).width > available_width for side in step.sides)
    if has_long_side and all(typeset_formula((node,), size).width < area.width() / 2 for node in step.equation):
        return build_paragraph((Span("", formula=step.equation),), width=int(area.width()))
    is_one_line = typeset_formula(step.equation, size).width + size <= area.width()
    layout = fit_step(worksheet, index, area, _EQUATION_SIZES, is_one_line)
    rect = QRectF(0, 0, area.width(), min(layout.box.height + 4, area.height()))
    return [Block(rect.height(), lambda painter: draw_step(painter, layout, rect, highlight))]
