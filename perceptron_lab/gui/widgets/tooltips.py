from PySide6.QtCore import QEvent, QObject, QPoint
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QToolTip, QWidget

_CURSOR_HEIGHT = 14  # Qt shows a tooltip at least this far below the given point.


class TooltipPlacer(QObject):
    """Shows the tooltips of the controls in `bar` at least `offset` pixels below it, so that they cover none."""

    def __init__(self, bar: QWidget, offset: int = 0) -> None:
        super().__init__(bar)
        self._bar, self._offset = bar, offset
        for control in bar.findChildren(QWidget):
            control.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and isinstance(watched, QWidget) and watched.toolTip()):
            return False
        bottom = self._bar.mapToGlobal(QPoint(0, self._bar.height() + self._offset)).y()
        QToolTip.showText(QPoint(event.globalX(), bottom - _CURSOR_HEIGHT), watched.toolTip(), watched, watched.rect())
        return True
