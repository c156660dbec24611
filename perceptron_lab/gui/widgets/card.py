from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QLayout, QStackedLayout, QWidget

from perceptron_lab.gui.widgets.buttons import Button, IconButton
from perceptron_lab.gui.widgets.labels import create_heading
from perceptron_lab.gui.widgets.layouts import build_hbox, build_vbox, wrap_layout
from perceptron_lab.translation import _


class Card(QFrame):
    def __init__(self, content: QLayout) -> None:
        super().__init__()
        self.setLayout(content)


class _FixedHintStack(QStackedLayout):
    """A stacked layout whose size hints do not depend on its pages."""

    def minimumSize(self) -> QSize:
        return QSize(260, 118)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def hasHeightForWidth(self) -> bool:
        return False


class Pane(Card):
    """Shows a heading for one available page and tabs for several. It can be maximized."""

    maximize_toggled = Signal(bool)

    def __init__(self, pages: dict[str, QWidget], *tools: QWidget) -> None:
        self._stack = _FixedHintStack()
        self.tabs: dict[QWidget, Button] = {}
        for title, page in pages.items():
            self.tabs[page] = Button(title, partial(self.show_page, page), kind="quiet", height=26)
            self.tabs[page].setCheckable(True)
        self.is_maximized = False
        self.maximize_button = IconButton("expand", _("Fill the window"), self.toggle_maximized)
        self.title = create_heading("")
        self.title.setIndent(5)
        self._tab_bar = wrap_layout(build_hbox(*self.tabs.values(), spacing=2))
        header = build_hbox(self.title, self._tab_bar, None, *tools, self.maximize_button, spacing=2)
        super().__init__(build_vbox(header, self._stack, spacing=2, margins=(8, 6, 8, 8)))
        for page in pages.values():
            self._stack.addWidget(page)
        self.show_page(next(iter(pages.values())))
        self._update_header()

    @property
    def page(self) -> QWidget:
        return next(page for page in self.tabs if page is self._stack.currentWidget())

    @property
    def available_pages(self) -> list[QWidget]:
        return [page for page, tab in self.tabs.items() if not tab.isHidden()]

    def show_page(self, page: QWidget) -> None:
        self._stack.setCurrentWidget(page)
        for tab_page, tab in self.tabs.items():
            tab.setChecked(tab_page is page)

    def set_page_available(self, page: QWidget, is_available: bool) -> None:
        tab = self.tabs[page]
        if tab.isHidden() != is_available:
            return
        tab.setVisible(is_available)
        if not is_available and page is self.page:
            self.show_page(self.available_pages[0])
        self._update_header()

    def set_page_title(self, page: QWidget, title: str) -> None:
        if self.tabs[page].text() != title:
            self.tabs[page].set_label(title)
            self._update_header()

    def _update_header(self) -> None:
        first, *others = self.available_pages
        self.title.setText(self.tabs[first].text())
        self.title.setVisible(not others)
        self._tab_bar.setVisible(bool(others))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.is_maximized:
            self.toggle_maximized()
        else:
            super().keyPressEvent(event)

    def toggle_maximized(self) -> None:
        self.is_maximized = not self.is_maximized
        self.maximize_button.set_label("", "shrink" if self.is_maximized else "expand")
        focus = QApplication.focusWidget()
        if self.is_maximized and not (focus and self.isAncestorOf(focus)):
            self.maximize_button.setFocus()  # Esc must reach this pane, and Qt would move the focus to the toolbar.
        self.maximize_toggled.emit(self.is_maximized)


def set_pane_maximized(page: QWidget, is_maximized: bool) -> None:
    """Maximize or restore the pane of the visible `page`. A presentation slide has no pane."""
    if isinstance(pane := page.parentWidget(), Pane) and pane.is_maximized != is_maximized:
        pane.toggle_maximized()
