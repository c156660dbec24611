"""Scatter plot of predicted against true values, for regression."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.arrays import Bools, Floats, Ints
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    LEFT,
    NO_BRUSH,
    create_painter,
    draw_text,
    make_pen,
    make_polygon,
    measure_text,
)
from perceptron_lab.gui.plotting.axes import AXIS_HEIGHT, AXIS_WIDTH, PlotTransform, paint_axes
from perceptron_lab.gui.plotting.markers import paint_ring
from perceptron_lab.gui.widgets.keys import ARROWS
from perceptron_lab.insight.geometry.input_slice import Bounds
from perceptron_lab.translation import _

HIT_RADIUS = 12  # pixels


def compute_positions(transform: PlotTransform, pairs: Floats) -> Floats:
    """Map `pairs` to pixels, clamping outliers and NaN to the plot's edge."""
    _left, _right, bottom, top = transform.bounds
    return transform.to_screen(np.nan_to_num(pairs, nan=top).clip(bottom, top))


def paint_scatter(painter: QPainter, transform: PlotTransform, pairs: Floats, is_test: Bools) -> None:
    """Paint `pairs` in the colors of the training and test loss curves."""
    colors, box, positions = theme.get_theme(), transform.box, compute_positions(transform, pairs)
    painter.setPen(make_pen(colors.border))
    painter.setBrush(NO_BRUSH)
    painter.drawRect(box)
    painter.setPen(make_pen(colors.muted, 1, Qt.PenStyle.DashLine))
    painter.drawLine(box.bottomLeft(), box.topRight())
    for rows, color in ((~is_test, colors.accent), (is_test, colors.good)):
        painter.setPen(make_pen(theme.with_alpha(color, 0.65), 3.4 if box.height() < 200 and len(pairs) > 20 else 6))
        painter.drawPoints(make_polygon(positions[rows]))
    if box.height() > 2 * measure_text(_("Predicted"), theme.get_font(12, bold=True)):
        paint_axes(painter, transform, [_("True"), _("Predicted")])
        return
    paint_axes(painter, transform, [_("True"), ""])  # The plot is too short for a rotated label.
    corner = QRectF(box.left() + 5, box.top() + 2, box.width() / 2, 16)
    draw_text(painter, corner, "↑ " + _("Predicted"), colors.text, theme.get_font(12, bold=True), LEFT)


class ScatterPlot(QWidget):
    selected = Signal(object)  # A row index, or None.

    def __init__(self) -> None:
        super().__init__()
        self.rows: Ints = np.empty(0, np.int64)
        self.pairs: Floats = np.empty((0, 2))  # true, predicted
        self.is_test: Bools = np.empty(0, bool)
        self.selected_row: int | None = None
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(_("Predicted against true"))

    @property
    def transform(self) -> PlotTransform:
        true = self.pairs[:, 0] if len(self.pairs) else np.zeros(1)
        low, high = float(true.min()), float(true.max())
        margin = 0.12 * (high - low) or max(1.0, 0.1 * abs(high))
        box = QRectF(self.rect()).adjusted(AXIS_WIDTH, 3, -3, -AXIS_HEIGHT)
        inset = max(0, box.width() - max(240, 1.3 * box.height())) // 2
        box.adjust(inset, 0, -inset, 0)
        return PlotTransform(box, Bounds(low, high, low, high).add_padding(margin, margin))

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, transform = create_painter(self), self.transform
        paint_scatter(painter, transform, self.pairs, self.is_test)
        for x, y in compute_positions(transform, self.pairs[self.rows == self.selected_row]).tolist():
            paint_ring(painter, QPointF(x, y), 6, theme.get_theme().text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        position = event.position()
        distances = np.linalg.norm(compute_positions(self.transform, self.pairs) - (position.x(), position.y()), axis=1)
        is_hit = distances.min(initial=HIT_RADIUS) < HIT_RADIUS
        self.selected.emit(int(self.rows[distances.argmin()]) if is_hit else None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Step through the rows by descending absolute error."""
        if event.key() in ARROWS and len(self.rows):
            order = self.rows[np.argsort(-abs(self.pairs[:, 1] - self.pairs[:, 0]))].tolist()
            index = order.index(self.selected_row) + sum(ARROWS[event.key()]) if self.selected_row in order else 0
            self.selected.emit(order[index % len(order)])
        else:
            super().keyPressEvent(event)
