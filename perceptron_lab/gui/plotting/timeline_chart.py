"""A chart of the current run. Dragging along it selects an earlier epoch."""

import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import make_pen
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.plotting.line_chart import LineChart, compute_axis_limit
from perceptron_lab.training.settings import Settings
from perceptron_lab.translation import _


def compute_epoch_limit(settings: Settings, last_epoch: int) -> float:
    """Return the end of the epoch axis: the planned length of the run, until `last_epoch` exceeds it."""
    planned = 10 if settings.is_perceptron or not settings.epochs else min(settings.epochs, 2500)
    return planned if last_epoch <= planned else compute_axis_limit(last_epoch)


class TimelineChart(LineChart):
    drag_started = Signal()
    drag_ended = Signal()
    epoch_selected = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._epoch, self._last_epoch, self._has_handle = 0, 0, False
        # Dims the epochs after the current one.
        self._overlay = pg.LinearRegionItem(movable=False, pen=make_pen("transparent"))
        self._overlay.setZValue(1000)
        self.view_box.addItem(self._overlay, ignoreBounds=True)

    def connect_document(self, document: Document) -> None:
        """Make each drag seek in `document`, as one undo entry."""
        self.drag_started.connect(document.pause_training)
        self.drag_started.connect(lambda: document.begin_gesture(_("Go back in time")))
        self.drag_ended.connect(document.end_gesture)
        self.epoch_selected.connect(document.seek_epoch)

    def set_timeline(self, experiment: Experiment, has_handle: bool) -> None:
        history = experiment.history
        timeline = experiment.progress.epoch, history.last_epoch, has_handle
        if timeline != (self._epoch, self._last_epoch, self._has_handle):
            self._epoch, self._last_epoch, self._has_handle = timeline
            self.setCursor(Qt.CursorShape.SizeHorCursor if history.last_epoch else Qt.CursorShape.ArrowCursor)
            self.scroll_to_epoch(self._epoch)
            self.viewport().update()
        self._overlay.setVisible(has_handle and self._epoch < self._last_epoch)
        if self._overlay.isVisible():
            self._overlay.setBrush(theme.with_alpha(theme.get_theme().card, 0.6))
            self._overlay.setRegion((self._epoch, self._last_epoch))

    def get_zoom_center(self) -> QPointF:
        return QPointF(self.epoch_to_x(self._epoch), 0)

    def drawForeground(self, painter: QPainter, area: object) -> None:
        """Paint each curve's end point and the timeline handle."""
        if not self._has_handle and self._last_epoch > 1:
            return
        colors, box, x = theme.get_theme(), self.view_box.sceneBoundingRect(), self.epoch_to_x(self._epoch)
        for item in self.series:  # Without its end point, a single epoch would be invisible.
            end = self.view_box.mapViewToScene(QPointF(item.epochs[-1], self.compute_height(item.values[-1])))
            if not item.is_dashed and box.contains(end):
                painter.setPen(make_pen(item.color, 5))
                painter.drawPoint(end)
        if not (self._has_handle and box.left() <= x <= box.right()):
            return
        painter.setPen(make_pen(theme.with_alpha(colors.accent, 0.5)))
        painter.drawLine(QPointF(x, box.top() + 4), QPointF(x, box.bottom() - 4))
        painter.setPen(make_pen(theme.with_alpha(colors.accent, 0.3), 6) if self.hasFocus() else make_pen(colors.card))
        painter.setBrush(QColor(colors.accent))
        painter.drawEllipse(QPointF(x, box.bottom() - 4), 5.5, 5.5)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and self._last_epoch:
            self.drag_started.emit()
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._select_epoch(round(self.x_to_epoch(event.position().x())))
        else:
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.drag_ended.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, page = Qt.Key, max(1, self._last_epoch // 10)
        moves = {key.Key_Left: -1, key.Key_Right: 1, key.Key_Down: -page, key.Key_Up: page}
        moves |= {key.Key_Home: -self._epoch, key.Key_End: self._last_epoch}
        if event.key() in moves:
            self._select_epoch(self._epoch + moves[Qt.Key(event.key())])
        else:
            event.ignore()

    def _select_epoch(self, epoch: int) -> None:
        epoch = min(max(epoch, 0), self._last_epoch)
        if epoch != self._epoch:
            self.epoch_selected.emit(epoch)
