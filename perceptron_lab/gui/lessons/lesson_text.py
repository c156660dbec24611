"""Wrapped lesson text with typeset formulas. A formula is one unbreakable placeholder in a QTextLayout."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, cast

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPaintEvent, QTextCharFormat, QTextLayout, QTextOption
from PySide6.QtWidgets import QSizePolicy, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import create_painter, draw_rounded_rect, measure_text
from perceptron_lab.gui.base.typesetting import Box, draw_box, typeset_formula
from perceptron_lab.insight.calculation.expressions import Expression, Glyphs, format_plain
from perceptron_lab.lessons.text_spans import Span, split_spans
from perceptron_lab.lessons.texts import Text, localize_text

# Qt wraps between any two Hangul syllables; Korean should wrap only between words.
_SYLLABLE_BOUNDARY = re.compile(r"(?<=[^\s>])(?=[가-힣])|(?<=[가-힣])(?=[(‘])")
_FORMULA_SPACE = re.compile(r" (?=[=>←])|(?<=[=←]) |(?<=\(\d,) |(?<=\(x₁,) |(?<=\(\w) (?=[−+])|(?<=\(\w [−+]) ")
_WORD_JOINER, _PLACEHOLDER, _LINE_SEPARATOR = "\u2060", "x", "\u2028"
_FORMULA_SCALE = 1.1  # STIX has a smaller x-height than the text font.
_MIN_FORMULA_SCALE = 0.8


def prevent_word_breaks(text: str) -> str:
    return _SYLLABLE_BOUNDARY.sub(_WORD_JOINER, _FORMULA_SPACE.sub("\xa0", text))


def _format_span(span: Span) -> str:
    """Return the text of `span` for a screen reader, which would spell out a LaTeX command."""
    return format_plain(span.formula) if span.formula and "\\" in span.text else span.text


class TextBlock(NamedTuple):
    layout: QTextLayout
    formulas: list[tuple[Box, QPointF]]  # With the origin of each.
    height: int
    placeholder_indices: list[int]  # Into the layout's text, for each formula.


def _fit_formula(formula: Expression, font_size: int, width: int) -> Iterator[Box]:
    """Yield `formula` as one box, at a smaller size if necessary. Split it only if it is still wider than `width`."""
    sizes = range(round(_FORMULA_SCALE * font_size), round(_MIN_FORMULA_SCALE * font_size) - 1, -1)
    boxes = (typeset_formula(formula, size) for size in sizes)
    if box := next((box for box in boxes if box.width <= width - font_size), None):  # Punctuation may follow.
        yield box
        return
    stops = [i + 1 for i, node in enumerate(formula[:-1]) if isinstance(node, Glyphs) and node.kind == "operator"]
    for start, stop in zip([0, *stops], [*stops, len(formula)], strict=True):
        yield typeset_formula(formula[start:stop], sizes[0])


def _build_layout(spans: tuple[Span, ...], font: QFont, width: int) -> tuple[QTextLayout, dict[int, Box]]:
    """Return the layout of `spans`, and each formula's box by the UTF-16 index of its placeholder."""
    text, formats, boxes = "", [], {}

    def append_text(piece: str, text_format: QTextCharFormat) -> int:
        nonlocal text
        text_range = QTextLayout.FormatRange()
        text_range.start, text_range.length = (len(x.encode("utf-16-le")) // 2 for x in (text, piece))
        text_range.format = text_format
        formats.append(text_range)
        text += piece
        return text_range.start

    for span in spans:
        if span.formula is None:
            text_format = QTextCharFormat()
            text_format.setFont(theme.get_font(font.pixelSize(), span.is_control))
            joiner = _WORD_JOINER * bool(text[-1:].strip() and span.text[:1].strip())
            append_text(joiner + prevent_word_breaks(span.text).replace("\n", _LINE_SEPARATOR), text_format)
            continue
        for index, box in enumerate(_fit_formula(span.formula, font.pixelSize(), width)):
            text += "\u200b" * bool(index)
            text_format = QTextCharFormat()
            text_format.setFontLetterSpacingType(QFont.SpacingType.AbsoluteSpacing)
            text_format.setFontLetterSpacing(box.width + 1 - measure_text(_PLACEHOLDER, font))
            text_format.setForeground(QColor(Qt.GlobalColor.transparent))
            boxes[append_text(_PLACEHOLDER, text_format)] = box
    layout, option = QTextLayout(text, font), QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.setFormats(formats)
    layout.setCacheEnabled(True)
    return layout, boxes


def lay_out_text(spans: tuple[Span, ...], font_size: int, width: int, line_spacing: float) -> TextBlock:
    layout, boxes = _build_layout(spans, theme.get_font(font_size), width)
    formulas, y, leading = [], 0.0, (line_spacing - 1) * font_size / 2
    layout.beginLayout()
    while (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        indices = [i for i in range(line.textStart(), line.textStart() + line.textLength()) if i in boxes]
        if line.naturalTextWidth() < 1:  # An empty line separates paragraphs.
            y += font_size / 2
            continue
        baseline = round(y + max([line.ascent() + leading, *(boxes[i].ascent for i in indices)]))
        line.setPosition(QPointF(0, baseline - line.ascent()))
        formulas += [(boxes[i], QPointF(cast(tuple[float, int], line.cursorToX(i))[0], baseline)) for i in indices]
        y = baseline + max([line.descent() + leading, *(boxes[i].descent for i in indices)])
    layout.endLayout()
    return TextBlock(layout, formulas, math.ceil(y), list(boxes))


_get_cached_block = lru_cache(maxsize=64)(lay_out_text)  # For the GUI thread: a layout holds its thread's fonts.


class LessonText(QWidget):
    """Lesson text, tinted with the theme color `background_role`. `is_compact` joins the paragraphs."""

    def __init__(
        self, size: int, background_role: str = "", *, color_role: str = "text", is_compact: bool = False
    ) -> None:
        super().__init__()
        self.spans: tuple[Span, ...] = ()
        self._background_role, self._color_role, self._is_compact = background_role, color_role, is_compact
        self.setFont(theme.get_font(size))
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        if background_role:
            self.setContentsMargins(9, 6, 7, 6)

    def set_content(self, text: Text | None, has_formulas: bool) -> None:
        self.setVisible(text is not None)
        source = localize_text(text or "").replace("\n\n", " " if self._is_compact else "\n\n")
        if (spans := split_spans(source, has_formulas)) != self.spans:
            self.spans = spans
            self.setAccessibleName("".join(map(_format_span, split_spans(localize_text(text or ""), has_formulas))))
            self.updateGeometry()
            self.update()

    def get_block(self, width: int) -> TextBlock:
        margins = self.contentsMargins()
        text_width = max(40, width - margins.left() - margins.right())
        return _get_cached_block(self.spans, self.font().pixelSize(), text_width, 1 if self._is_compact else 1.25)

    def heightForWidth(self, width: int) -> int:
        return self.get_block(width).height + self.contentsMargins().top() + self.contentsMargins().bottom()

    def sizeHint(self) -> QSize:
        return QSize(self.width(), self.heightForWidth(self.width()))

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors, block = create_painter(self), theme.get_theme(), self.get_block(self.width())
        if self._background_role:
            draw_rounded_rect(painter, self.rect(), 8, theme.with_alpha(getattr(colors, self._background_role), 0.11))
        color = getattr(colors, self._color_role)
        painter.translate(self.contentsRect().topLeft())
        painter.setPen(QColor(color))
        block.layout.draw(painter, QPointF())
        for box, origin in block.formulas:
            draw_box(painter, box, origin, color)
