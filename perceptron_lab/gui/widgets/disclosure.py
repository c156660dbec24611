from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLayout, QScrollArea, QWidget

from perceptron_lab.gui.base.event_loop import call_after_input
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.translation import _


class Disclosure(QWidget):
    """A collapsible section. The caller adds its More/Less `button` to a layout."""

    toggled = Signal()

    def __init__(self, content: QLayout) -> None:
        super().__init__()
        self.setLayout(content)
        self.button = Button(_("More"), self._on_clicked, kind="quiet", height=22)
        self.button.trailing_icon = "down"
        self.hide()

    def toggle_expanded(self) -> None:
        is_open = self.isHidden()
        self.setVisible(is_open)
        self.button.trailing_icon = "up" if is_open else "down"
        self.button.set_label(_("Less") if is_open else _("More"))
        self.toggled.emit()

    def _on_clicked(self) -> None:
        self.toggle_expanded()
        call_after_input(self, self._scroll_into_view)  # After the layout has been updated.

    def _scroll_into_view(self) -> None:
        for area in self.window().findChildren(QScrollArea):
            if self.isVisible() and area.isAncestorOf(self):
                area.ensureWidgetVisible(self, 0, 8)
                area.ensureWidgetVisible(self.button, 0, 8)
