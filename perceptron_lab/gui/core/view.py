from PySide6.QtCore import QEvent, QSize, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.core.commands import Command
from perceptron_lab.gui.core.document import Document


class View(QWidget):
    """Calls `refresh_view` when it is visible and the result of `get_state_key` has changed."""

    show_requested = Signal()  # Asks the pane to select this view's tab.
    refreshes_while_hidden = False  # For a view whose commands work while it is hidden.

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self._state_key: object = None
        document.changed.connect(self._refresh_if_changed)

    def is_applicable(self) -> bool:
        """Return whether this view's tab or section is shown. Called on every change, so it must be fast."""
        return True

    def get_title(self) -> str | None:
        """Return the tab's title if it depends on the document, or None to keep the registered one."""
        return None

    def create_commands(self) -> list[Command]:
        return []

    def get_picture_size(self, min_size: QSize) -> QSize:
        return self.size().expandedTo(min_size)

    def list_form_widgets(self) -> list[QWidget]:
        """Return the widgets that a picture of this view omits, in addition to its buttons."""
        return []

    def get_state_key(self) -> object:
        document = self.document
        return document.experiment, document.score, document.selection, document.options, document.is_changing

    def refresh_view(self) -> None:
        self.update()

    def _refresh_if_changed(self) -> None:
        if self.isVisible() or self.refreshes_while_hidden:
            state_key = self.get_state_key(), theme.get_theme()
            if state_key != self._state_key:
                self._state_key = state_key
                self.refresh_view()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh_if_changed()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self._refresh_if_changed()
