import gc

from PySide6.QtCore import QObject, QTimer


class GarbageCollector(QObject):
    """Collects reference cycles on the GUI thread only: destroying a Qt object on another thread can crash."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        gc.freeze()  # Objects created at startup are permanent, so collections skip them.
        self._collection_count = 0
        self._timer = QTimer(self, singleShot=True, interval=1000)
        self._timer.timeout.connect(self._collect_garbage)

    def schedule_collection(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _collect_garbage(self) -> None:
        self._collection_count += 1
        gc.collect(2 if self._collection_count % 120 == 0 else 1)
