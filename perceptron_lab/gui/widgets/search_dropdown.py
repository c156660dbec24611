from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QMenu, QWidgetAction

from perceptron_lab.gui.widgets.buttons import Dropdown, add_menu_item
from perceptron_lab.gui.widgets.keys import ENTER
from perceptron_lab.gui.widgets.layouts import build_hbox, wrap_layout
from perceptron_lab.translation import _

_MAX_LISTED_COUNT = 200


class SearchDropdown(Dropdown):
    """A dropdown whose menu starts with a field that filters the choices. Enter selects the first match."""

    def __init__(self, name: str, placeholder: str, **style: Any) -> None:
        super().__init__(name, {}, **style)
        self.suggested: Any = None  # Listed first.
        self._placeholder = placeholder
        self.menu().setStyleSheet("QMenu { menu-scrollable: 1; }")
        self.menu().installEventFilter(self)

    def _populate_menu(self, menu: QMenu) -> None:
        self.field = QLineEdit(placeholderText=self._placeholder)
        self.field.setAccessibleName(self._placeholder)
        self.field.setMinimumWidth(self.width() - 24)
        self.field.textChanged.connect(self._list_matches)
        action = QWidgetAction(menu)
        action.setDefaultWidget(wrap_layout(build_hbox(self.field, margins=(4, 4, 4, 4))))
        menu.addAction(action)
        self._list_matches("")
        self.field.setFocus()

    def _list_matches(self, query: str) -> None:
        menu, query = self.menu(), query.strip().casefold()
        for action in menu.actions()[1:]:
            menu.removeAction(action)
            action.deleteLater()
        matches = [value for value, text in self.choices.items() if query in text.casefold()]
        matches.sort(key=lambda value: (self.choices[value].casefold() != query, value != self.suggested))
        for value in matches[:_MAX_LISTED_COUNT]:
            add_menu_item(menu, self.choices[value], partial(self.selected.emit, value), value == self.value)
        if not matches:
            menu.addAction(_("No matches")).setEnabled(False)
        elif len(matches) > _MAX_LISTED_COUNT:
            text = _("{count:,} more: type to search").format(count=len(matches) - _MAX_LISTED_COUNT)
            menu.addAction(text).setEnabled(False)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress):
            return False
        search_action, first, *_others = self.menu().actions()
        if self.menu().activeAction() in (None, search_action):
            if event.key() in (*ENTER, Qt.Key.Key_Down) and first.isEnabled():
                self.menu().setActiveAction(first)
            return event.key() == Qt.Key.Key_Down
        if event.key() == Qt.Key.Key_Backspace or (event.text() and event.text().isprintable()):
            # Hovering over an item moved the focus from the field to the menu.
            self.menu().setActiveAction(search_action)
            self.field.setFocus()
            self.field.event(event)
            return True
        return False
