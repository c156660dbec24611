"""An outline around the control that a lesson step refers to."""

from PySide6.QtCore import QEvent, QObject, QPoint, QRectF, Qt, QTimer
from PySide6.QtGui import QPaintEvent, QRegion
from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import create_painter, make_pen
from perceptron_lab.gui.widgets.card import Card

_MARGIN, _BORDER_WIDTH = 4, 9
_CARD_MARGIN, _GROUP_MARGIN = 3, 10  # A group's labels can extend to its edge.
_MAX_CONTROL_HEIGHT = 40
_GEOMETRY_EVENTS = (QEvent.Type.Move, QEvent.Type.Resize, QEvent.Type.Show, QEvent.Type.Hide)


class HighlightRing(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.target: QWidget | None = None
        self._watched: list[QWidget] = []
        self._update_timer = QTimer(self, singleShot=True, interval=0)
        self._update_timer.timeout.connect(self._update_geometry)
        self.hide()

    def set_target(self, target: QWidget | None) -> None:
        if target is self.target:
            return
        for widget in self._watched:
            widget.removeEventFilter(self)
        self.target, self._watched = target, []
        while target is not None and target is not self.parentWidget():
            target.installEventFilter(self)
            self._watched.append(target)
            target = target.parentWidget()
        self._update_geometry()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _GEOMETRY_EVENTS:
            self._update_timer.start()
        return False

    def _update_geometry(self) -> None:
        target, parent = self.target, self.parentWidget()
        if target is None or parent is None or (box := target.visibleRegion().boundingRect()).isEmpty():
            self.hide()
            return
        box.translate(target.mapTo(parent, QPoint()))
        is_group = target.layout() is not None and box.height() > _MAX_CONTROL_HEIGHT
        margin = _CARD_MARGIN if isinstance(target, Card) else _GROUP_MARGIN if is_group else _MARGIN
        self.setGeometry(box.adjusted(-margin, -margin, margin, margin))
        # Mask out the interior, so that repainting the target does not repaint the ring.
        interior = self.rect().adjusted(_BORDER_WIDTH, _BORDER_WIDTH, -_BORDER_WIDTH, -_BORDER_WIDTH)
        self.setMask(QRegion(self.rect()) - QRegion(interior))
        self.show()
        self.raise_()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, accent = create_painter(self), theme.get_theme().accent
        for opacity, width in ((0.16, 5.0), (0.9, 1.5)):
            painter.setPen(make_pen(theme.with_alpha(accent, opacity), width))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(2.5, 2.5, -2.5, -2.5), 9, 9)
