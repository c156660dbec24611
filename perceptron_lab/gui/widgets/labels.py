"""Plain-text labels, which never interpret HTML."""

import html
from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT, RIGHT, draw_text, measure_text


def format_tooltip(text: str) -> str:
    """Return tooltip markup that shows `text` literally."""
    wrapping = "pre-wrap" if len(text) > 60 else "pre"
    return f"<p style='white-space:{wrapping}'>{html.escape(text)}</p>" if text else ""


class Label(QLabel):
    """`color_role` is "text", "muted", "accent", "good" or "bad"."""

    def __init__(
        self,
        text: str = "",
        color_role: str = "text",
        *,
        word_wrap: bool = False,
        bold: bool = False,
        size: int = theme.TEXT_SIZE,
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setProperty("color_role", color_role)
        self.setWordWrap(word_wrap)
        self.setFont(theme.get_font(size, bold))

    def set_color_role(self, color_role: str) -> None:
        if color_role != self.property("color_role"):
            self.setProperty("color_role", color_role)
            self.style().polish(self)


def create_paragraph(color_role: str = "text", *, bold: bool = False, size: int = theme.TEXT_SIZE) -> Label:
    """Return a word-wrapping label that never widens its layout."""
    label = Label(color_role=color_role, word_wrap=True, bold=bold, size=size)
    policy = label.sizePolicy()
    policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    label.setSizePolicy(policy)
    return label


def create_heading(text: str) -> Label:
    label, font = Label(text, "muted"), QFont(theme.get_font(11, bold=True))
    font.setCapitalization(QFont.Capitalization.AllUppercase)
    font.setLetterSpacing(QFont.SpacingType.AbsoluteSpacing, 0.5)
    label.setFont(font)
    return label


class Caption(QWidget):
    """One small, right-aligned, elided line. Its tooltip has the full text."""

    def __init__(self) -> None:
        super().__init__()
        self.text, self._color_role = "", "muted"
        self.setFixedHeight(17)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def show_text(self, text: str, color_role: str = "muted") -> None:
        if (text, color_role) != (self.text, self._color_role):
            self.text, self._color_role = text, color_role
            self.setToolTip(format_tooltip(text))
            self.setAccessibleName(text)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        color = getattr(theme.get_theme(), self._color_role)
        draw_text(QPainter(self), QRectF(self.rect()), self.text, color, theme.get_font(12), RIGHT)


class Readout(QWidget):
    """A caption above a changing number. Its width shrinks with hysteresis, so that the layout is stable."""

    def __init__(self, caption: str) -> None:
        super().__init__()
        self.caption, self.text, self._color_role, self._width = caption, "", "text", 0
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def show_value(self, text: str | None, color_role: str = "text", caption: str | None = None) -> None:
        if self.isHidden() != (text is None):
            self.setVisible(text is not None)
        if text is None or (text, color_role, caption or self.caption) == (self.text, self._color_role, self.caption):
            return
        self.text, self._color_role, self.caption = text, color_role, caption or self.caption
        self.setAccessibleName(f"{self.caption} {text}")
        caption_width = measure_text(self.caption, theme.get_font(11))
        width = round(max(measure_text(text, theme.get_number_font(16, True)), caption_width))
        if not self._width - 40 < width < self._width:
            self._width = width + 2
            self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(self._width, 36)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors = QPainter(self), theme.get_theme()
        draw_text(painter, QRectF(0, 0, self.width(), 15), self.caption, colors.muted, theme.get_font(11), LEFT)
        color = getattr(colors, self._color_role)
        draw_text(painter, QRectF(0, 14, self.width(), 22), self.text, color, theme.get_number_font(16, True), LEFT)


def set_label_lines(label: Label, lines: Sequence[str], max_count: int = 8) -> None:
    label.setText("\n".join([*lines[:max_count], "…"] if len(lines) > max_count else lines))
    label.setVisible(bool(label.text()))
