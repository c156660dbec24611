from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.widgets.layouts import build_vbox
from perceptron_lab.gui.widgets.tab_order import update_tab_order


class PageStack(QWidget):
    """Shows the workspace or one full-size page. Hidden pages do not affect the window's size."""

    changed = Signal()

    def __init__(self, home: QWidget) -> None:
        super().__init__()
        self.home = self.current = home
        self.pinned: QWidget | None = None  # A page that stays current when a document is opened.
        self._layout = build_vbox(home, spacing=0)
        self.setLayout(self._layout)

    def add_page(self, page: QWidget) -> None:
        self._layout.addWidget(page)
        page.hide()

    def show_page(self, page: QWidget) -> None:
        if page is not self.current:
            self.current.hide()
            self.current = page
            page.show()
            (page.focusWidget() or page).setFocus()
            self.changed.emit()

    def show_home(self) -> None:
        self.show_page(self.home)

    def focusNextPrevChild(self, is_forward: bool) -> bool:
        update_tab_order(self.current)  # Controls are added and hidden dynamically.
        return super().focusNextPrevChild(is_forward)


def find_page_stack(widget: QWidget) -> PageStack:
    """Return the stack that contains `widget`."""
    parent = widget.parentWidget()
    assert parent is not None
    return parent if isinstance(parent, PageStack) else find_page_stack(parent)
