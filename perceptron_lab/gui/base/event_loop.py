from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QTimer
from PySide6.QtWidgets import QWidget


def call_after_input(parent: QObject, callback: Callable[[], object]) -> None:
    timer = QTimer(parent, singleShot=True)  # `QTimer.singleShot(0, …)` would run before pending input.
    timer.timeout.connect(callback)
    timer.timeout.connect(timer.deleteLater)
    timer.start()


def paint_after_input(window: QWidget) -> None:
    """Defer repainting `window`. Unlike `setUpdatesEnabled`, this keeps the current frame on screen."""
    _PaintBlocker(window)


class _PaintBlocker(QObject):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        window.installEventFilter(self)
        call_after_input(self, self._unblock_painting)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        return event.type() == QEvent.Type.UpdateRequest

    def _unblock_painting(self) -> None:
        self._window.removeEventFilter(self)
        QCoreApplication.postEvent(self._window, QEvent(QEvent.Type.UpdateRequest))
        self.deleteLater()
