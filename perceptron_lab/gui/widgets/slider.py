from PySide6.QtCore import QPointF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QSlider

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import create_painter, draw_circle, make_pen

_INSET = 11


class Slider(QSlider):
    """Only user input emits `moved`. If `is_signed`, the track is filled from 0, in blue or orange."""

    moved = Signal(int)
    canceled = Signal()

    def __init__(self, name: str = "", *, is_signed: bool = False) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._is_signed, self._drag_offset, self._shows_focus = is_signed, 0.0, True
        self._pressed_value = 0
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.actionTriggered.connect(self._emit_moved)

    def _emit_moved(self) -> None:
        self.moved.emit(self.sliderPosition())

    def show_value(self, value: int) -> None:
        if not self.isSliderDown():  # Do not move the handle during a drag.
            self.setValue(value)

    def sizeHint(self) -> QSize:
        return QSize(130, 24)

    def minimumSizeHint(self) -> QSize:
        return QSize(56, 24)

    def map_to_x(self, value: int) -> float:
        fraction = (value - self.minimum()) / max(1, self.maximum() - self.minimum())
        return _INSET + fraction * (self.width() - 2 * _INSET)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            handle_offset = event.position().x() - self.map_to_x(self.value())
            self._drag_offset, self._shows_focus = (handle_offset if abs(handle_offset) <= 8 else 0.0), False
            self._pressed_value = self.value()
            self.setSliderDown(True)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            fraction = (event.position().x() - self._drag_offset - _INSET) / (self.width() - 2 * _INSET)
            self.setSliderPosition(round(self.minimum() + fraction * (self.maximum() - self.minimum())))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._shows_focus = True
        if event.key() == Qt.Key.Key_Escape and self.isSliderDown():
            self.canceled.emit()
            self.setSliderDown(False)
            self.setValue(self._pressed_value)
        else:
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling past a slider must not move it.

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors = create_painter(self), theme.get_theme()
        painter.setOpacity(1 if self.isEnabled() else 0.4)
        value, y = self.sliderPosition(), self.height() / 2
        handle = QPointF(self.map_to_x(value), y)
        painter.setPen(make_pen(colors.border, 4))
        painter.drawLine(QPointF(_INSET, y), QPointF(self.width() - _INSET, y))
        origin = QPointF(self.map_to_x(0 if self._is_signed else self.minimum()), y)
        if self._is_signed:
            painter.setPen(make_pen(colors.faint))
            painter.drawLine(origin - QPointF(0, 5), origin + QPointF(0, 5))
        painter.setPen(make_pen(colors.get_sign_color(value) if self._is_signed else colors.accent, 4))
        painter.drawLine(origin, handle)
        is_active = self.isSliderDown() or (self.hasFocus() and self._shows_focus)
        if is_active:
            draw_circle(painter, handle, 10.5, theme.with_alpha(colors.accent, 0.25))
        draw_circle(painter, handle, 6.2, "white", make_pen(colors.accent if is_active else colors.muted, 1.6))
