"""A grid with a column for each layer."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF
from PySide6.QtGui import QHelpEvent, QMoveEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT, RIGHT, create_painter, draw_text, measure_text
from perceptron_lab.gui.views.inside.rows import Row
from perceptron_lab.gui.widgets.labels import format_tooltip
from perceptron_lab.translation import _

HEADER_HEIGHT = 22
_TITLE_HEIGHT, _ROW_GAP = 18, 3
_MIN_LABEL_WIDTH, _SPARSE_LABEL_WIDTH = 48, 70  # Of narrower columns, only every few are labeled.


class LayerGrid(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(_("Statistics by layer"))
        self.rows: Sequence[Row] = ()
        self.names: Sequence[str] = ()
        self._selected_index: int | None = None

    def set_rows(self, rows: Sequence[Row], names: Sequence[str], min_column_width: int) -> None:
        self.rows, self.names = rows, names
        height = HEADER_HEIGHT + sum(row.min_height + _ROW_GAP + _TITLE_HEIGHT * bool(row.title) for row in rows)
        self.setMinimumSize(min_column_width * len(names), height)
        self.update()

    def set_selected_index(self, index: int | None) -> None:
        if index != self._selected_index:
            self._selected_index = index
            self.update()

    def compute_row_rects(self) -> list[QRectF]:
        """Return the area of each row's cells. Rows share the surplus height by their `stretch`."""
        surplus = (self.height() - self.minimumHeight()) / max(1, sum(row.stretch for row in self.rows))
        rects, top = [], float(HEADER_HEIGHT)
        for row in self.rows:
            top += _TITLE_HEIGHT * bool(row.title)
            height = row.min_height + surplus * row.stretch
            rects.append(QRectF(0, round(top), self.width(), round(height)))
            top += height + _ROW_GAP
        return rects

    def get_cell_rect(self, row_rect: QRectF, index: int) -> QRectF:
        width = self.width() / len(self.names)
        margin = min(3, width / 10)
        return QRectF(index * width + margin, row_rect.top(), width - 2 * margin, row_rect.height())

    def describe_position(self, position: QPointF) -> str:
        for row, rect in zip(self.rows, self.compute_row_rects(), strict=True):
            if rect.contains(position):
                index = min(len(self.names) - 1, int(position.x() / self.width() * len(self.names)))
                return f"{self.names[index]}\n{row.describe_cell(index)}"
        return ""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), format_tooltip(self.describe_position(QPointF(event.pos()))), self)
            return True
        return super().event(event)

    def moveEvent(self, event: QMoveEvent) -> None:
        self.update()  # The row titles stay in the viewport while the columns scroll.

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.names:
            return
        colors, count, row_rects = theme.get_theme(), len(self.names), self.compute_row_rects()
        # Not `visibleRegion`, which the pane clips while a picture is rendered at a larger size.
        viewport = (self.parentWidget() or self).rect().translated(-self.pos())
        visible, width = QRectF(viewport & self.rect()), self.width() / count
        label_step = 1 if width >= _MIN_LABEL_WIDTH else math.ceil(_SPARSE_LABEL_WIDTH / width)
        with create_painter(self) as painter:
            for row, rect in zip(self.rows, row_rects, strict=True):
                self._paint_title(painter, row, QRectF(visible.left(), rect.top(), visible.width(), 0))
            for index in range(int(visible.left() / width), min(count, math.ceil(visible.right() / width))):
                label_width = width * label_step if index % label_step == label_step // 2 else 0
                has_room = label_width / 2 <= (count - index - 0.5) * width + 1
                if label_width and has_room:
                    header = QRectF((index + 0.5) * width - label_width / 2, 0, label_width, HEADER_HEIGHT)
                    color = colors.accent if index == self._selected_index else colors.text
                    draw_text(painter, header, self.names[index], color, theme.get_font(12, bold=True))
                for row, rect in zip(self.rows, row_rects, strict=True):
                    row.paint_cell(painter, self.get_cell_rect(rect, index), index, label_width * has_room)

    def _paint_title(self, painter: QPainter, row: Row, top_edge: QRectF) -> None:
        rect, color = top_edge.adjusted(4, -_TITLE_HEIGHT, -4, 0), theme.get_theme().muted
        title_font, note_font = theme.get_font(11, bold=True), theme.get_font(11)
        draw_text(painter, rect, row.title, color, title_font, LEFT)
        if measure_text(row.title, title_font) + measure_text(row.note, note_font) + 12 < rect.width():
            draw_text(painter, rect, row.note, color, note_font, RIGHT)
