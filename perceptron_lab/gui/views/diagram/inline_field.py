from collections.abc import Callable

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from perceptron_lab.errors import LabError
from perceptron_lab.gui.base.painting import CENTER
from perceptron_lab.gui.widgets.keys import ENTER
from perceptron_lab.gui.widgets.popover import show_popover


class InlineField(QLineEdit):
    """Enter or loss of focus commits the text, and Escape discards it."""

    def __init__(self, diagram: QWidget) -> None:
        super().__init__(diagram)
        self._diagram = diagram
        self._on_accept: Callable[[str], object] | None = None
        self.setAlignment(CENTER)
        self.hide()

    def open_editor(
        self, name: str, text: str, center: QPointF, on_accept: Callable[[str], object], max_length: int = 40
    ) -> None:
        self._on_accept = on_accept
        self.setMaxLength(max_length)
        self.setAccessibleName(name)
        self.setText(text)
        self.resize(min(max(104, self.fontMetrics().horizontalAdvance(text) + 28), self._diagram.width()), 26)
        limit, corner = self._diagram.size() - self.size(), center.toPoint() - self.rect().center()
        self.move(min(max(corner.x(), 0), limit.width()), min(max(corner.y(), 0), limit.height()))
        self.show()
        self.setFocus()
        self.setSelection(len(text), -len(text))  # Select backward, so that the start stays visible.

    def close_editor(self) -> None:
        self._on_accept = None
        if self.hasFocus():
            self._diagram.setFocus()
        self.hide()

    def _commit_text(self) -> bool:
        try:
            if self._on_accept and self.isModified():
                self._on_accept(self.text().strip())
        except LabError as error:
            show_popover(self, str(error))
            return False
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER:
            if self._commit_text():
                self.close_editor()
        elif event.key() == Qt.Key.Key_Escape:
            self.close_editor()
        else:
            super().keyPressEvent(event)
            event.accept()  # Unhandled keys must not propagate to the diagram.

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._commit_text()
            self.close_editor()
