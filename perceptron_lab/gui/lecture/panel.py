"""The side panel that lists and edits the slides of the open lecture."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.lecture.session import LectureSession
from perceptron_lab.gui.lecture.slide_list import ROW_HEIGHT, SlideList
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.labels import create_paragraph
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_scroll_area, build_vbox
from perceptron_lab.lessons.lecture import find_formula_error
from perceptron_lab.lessons.texts import localize_text
from perceptron_lab.translation import _

_WIDTH = 248


class LecturePanel(View):
    def __init__(self, document: Document, session: LectureSession, actions: Mapping[str, QAction]) -> None:
        super().__init__(document)
        self._session = session
        self.title, self.caption = QLineEdit(maxLength=100), QPlainTextEdit(tabChangesFocus=True)
        self.title.setAccessibleName(_("Title"))
        self.title.setFont(theme.get_font(bold=True))
        self.title.textEdited.connect(session.set_title)
        self.caption.setAccessibleName(_("Caption"))
        self.caption.setPlaceholderText(_("Caption. Put a formula between dollar signs: $w_1 x_1 + b$"))
        self.caption.setFixedHeight(74)
        self.caption.textChanged.connect(lambda: session.set_caption(self.caption.toPlainText()))
        self.error = create_paragraph("bad", size=12)
        self.slide_list = SlideList(session)
        self._scroll_area = build_scroll_area(build_vbox(self.slide_list))
        self.buttons = buttons = {
            name: Button(text, icon=icon, kind=kind).bind_action(actions[name])
            for name, text, icon, kind in (
                ("close_lecture", "", "close", "quiet"),
                ("add_slide", _("Add slide"), "plus", "soft"),
                ("update_slide", _("Update"), "", "plain"),
                ("reset_slide", "", "rewind", "quiet"),
                ("delete_slide", _("Delete"), "", "quiet"),
                ("undo_slides", _("Undo"), "", "quiet"),
                ("save_lecture", _("Save"), "", "plain"),
                ("present", _("Present"), "play", "primary"),
            )
        }
        rows = (
            build_hbox(Stretch(self.title), buttons["close_lecture"], spacing=2),
            Stretch(self._scroll_area),
            self.caption,
            self.error,
            build_hbox(buttons["update_slide"], buttons["reset_slide"], None, buttons["delete_slide"], spacing=2),
            build_hbox(Stretch(buttons["add_slide"]), buttons["undo_slides"], spacing=4),
            build_hbox(buttons["save_lecture"], Stretch(buttons["present"]), spacing=4),
        )
        self.setLayout(build_vbox(Card(build_vbox(*rows, spacing=5, margins=(8, 8, 8, 8)))))
        self.setFixedWidth(_WIDTH)
        for key, offset in (("PgDown", 1), ("PgUp", -1)):  # Active only while the panel is visible.
            QShortcut(QKeySequence(key), self, partial(session.turn_page, offset))
        session.slide_added.connect(self._focus_caption)
        document.changed.connect(self._update_visibility)
        self.hide()
        QTimer.singleShot(0, self, self._update_visibility)  # Once it has a parent.

    def _focus_caption(self) -> None:
        if self.isVisible():
            self.caption.setFocus()

    def _update_visibility(self) -> None:
        self.setVisible(self._session.is_editable)

    def get_state_key(self) -> object:
        session = self._session
        return session.lecture, session.index, session.is_on_slide, list(session.get_live_changes())

    def refresh_view(self) -> None:
        session = self._session
        if not session.is_open:
            return
        if (title := localize_text(session.lecture.title)) != self.title.text().strip():
            self.title.setText(title)
        if session.slide.caption != self.caption.toPlainText().strip():
            with QSignalBlocker(self.caption):
                self.caption.setPlainText(session.slide.caption)
        self.error.setText(find_formula_error(session.slide.caption))
        self.error.setVisible(bool(self.error.text()))
        if session.index != self.slide_list.current_index:
            QTimer.singleShot(0, self, self._scroll_to_slide)  # After the layout has resized the list.
        self.slide_list.refresh_rows()

    def _scroll_to_slide(self) -> None:
        self._scroll_area.ensureVisible(0, ROW_HEIGHT * self._session.index + ROW_HEIGHT // 2, 0, ROW_HEIGHT // 2)
