from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.arrays import Ints
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    NO_BRUSH,
    RIGHT,
    create_painter,
    draw_rounded_rect,
    draw_text,
    make_pen,
    measure_text,
)
from perceptron_lab.gui.widgets.keys import ARROWS
from perceptron_lab.translation import _

Cell = tuple[int, int]  # (true class, predicted class)
TITLE_HEIGHT, LABEL_HEIGHT = 15, 15
MAX_LABEL_COUNT = 30  # With more classes, only nonzero cells are painted.


@dataclass(frozen=True)
class MatrixLayout:
    box: QRectF
    class_count: int
    label_width: float

    @classmethod
    def from_area(cls, area: QRectF, names: Sequence[str]) -> MatrixLayout:
        max_width = max(measure_text(name, theme.get_font(11)) for name in names[:MAX_LABEL_COUNT])
        label_width = min(max_width, area.width() / 4) + 6
        box = area.adjusted(TITLE_HEIGHT + label_width, TITLE_HEIGHT + LABEL_HEIGHT, -1, -1)
        box.setHeight(min(box.height(), len(names) * 130))
        margin = max(0, box.width() - max(len(names) * max(76, max_width + 8), 1.3 * box.height())) // 2
        return cls(box.adjusted(margin, 0, -margin, 0), len(names), label_width)

    def get_cell_rect(self, true: int, predicted: int) -> QRectF:
        width, height = self.box.width() / self.class_count, self.box.height() / self.class_count
        return QRectF(self.box.left() + predicted * width, self.box.top() + true * height, width, height)

    def find_cell(self, position: QPointF) -> Cell | None:
        offset = position - self.box.topLeft()
        true, predicted = offset.y() / self.box.height(), offset.x() / self.box.width()
        is_inside = 0 <= true < 1 and 0 <= predicted < 1
        return (int(true * self.class_count), int(predicted * self.class_count)) if is_inside else None


def paint_matrix(painter: QPainter, layout: MatrixLayout, counts: Ints, names: Sequence[str]) -> None:
    """Paint `counts`, with color intensity proportional to the fraction of the true class."""
    colors, first_cell = theme.get_theme(), layout.get_cell_rect(0, 0)
    gap = 1.5 if first_cell.height() > 16 else 0.5 if first_cell.height() > 4 else 0
    font = theme.get_number_font(int(np.clip(first_cell.height() / 2.6, 9, 20)), bold=True)
    totals = np.maximum(counts.sum(axis=1), 1).tolist()
    for true, predicted in np.argwhere(counts > (0 if len(names) > MAX_LABEL_COUNT else -1)).tolist():
        count, box = int(counts[true, predicted]), layout.get_cell_rect(true, predicted).adjusted(gap, gap, -gap, -gap)
        color = colors.good if true == predicted else colors.bad
        fill = theme.mix_colors(colors.raised, color, count and 0.16 + 0.34 * count / totals[true])
        draw_rounded_rect(painter, box, 3 * gap, fill)
        if first_cell.height() >= 9 and (count or gap > 1) and measure_text(str(count), font) < first_cell.width():
            draw_text(painter, box, str(count), colors.text if count else colors.faint, font)
    _paint_labels(painter, layout, names)


def _paint_labels(painter: QPainter, layout: MatrixLayout, names: Sequence[str]) -> None:
    colors, box, first_cell = theme.get_theme(), layout.box, layout.get_cell_rect(0, 0)
    font, bold = theme.get_font(11 if first_cell.height() >= 12 else 9), theme.get_font(11, bold=True)
    for index, name in enumerate(names[:MAX_LABEL_COUNT] if first_cell.width() >= 10 else ()):
        cell = layout.get_cell_rect(index, index)
        header_box = QRectF(cell.left(), box.top() - LABEL_HEIGHT, cell.width(), LABEL_HEIGHT)
        draw_text(painter, header_box, name, colors.muted, font)
        if first_cell.height() >= 8:
            label_box = QRectF(box.left() - layout.label_width, cell.top(), layout.label_width - 4, cell.height())
            draw_text(painter, label_box, name, colors.muted, font, RIGHT)
    title_box = QRectF(box.left(), box.top() - LABEL_HEIGHT - TITLE_HEIGHT, box.width(), TITLE_HEIGHT)
    draw_text(painter, title_box, _("Predicted"), colors.text, bold)
    painter.save()
    painter.translate(box.left() - layout.label_width - TITLE_HEIGHT, box.bottom())
    painter.rotate(-90)
    draw_text(painter, QRectF(0, 0, box.height(), TITLE_HEIGHT), _("True"), colors.text, bold)
    painter.restore()


class ConfusionMatrix(QWidget):
    selected = Signal(object)  # Cell | None

    def __init__(self) -> None:
        super().__init__()
        self.counts: Ints = np.zeros((2, 2), np.int64)
        self.names: Sequence[str] = ("0", "1")
        self.selected_cell: Cell | None = None
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName(_("Confusion matrix"))

    @property
    def matrix_layout(self) -> MatrixLayout:
        return MatrixLayout.from_area(QRectF(self.rect()), self.names)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, layout = create_painter(self), self.matrix_layout
        paint_matrix(painter, layout, self.counts, self.names)
        if self.selected_cell:
            box = layout.get_cell_rect(*self.selected_cell).adjusted(1, 1, -1, -1)
            draw_rounded_rect(painter, box, 4, NO_BRUSH, make_pen(theme.get_theme().accent, 2))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        cell = self.matrix_layout.find_cell(event.position())
        self.selected.emit(None if cell == self.selected_cell else cell)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS:
            (dx, dy), count = ARROWS[event.key()], len(self.names)
            selected = self.selected_cell
            self.selected.emit(((selected[0] + dy) % count, (selected[1] + dx) % count) if selected else (0, 0))
        elif event.key() == Qt.Key.Key_Escape:
            self.selected.emit(None)
        else:
            super().keyPressEvent(event)
