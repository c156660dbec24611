"""The slide's footer in a lecture: the caption and the page controls."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QScrollArea

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.lecture.session import LectureSession
from perceptron_lab.gui.lessons.lesson_text import LessonText
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_scroll_area, build_vbox, wrap_layout
from perceptron_lab.translation import _

_MIN_HEIGHT, _MAX_HEIGHT, _CONTROLS_WIDTH = 44, 72, 88
_FONT_SIZES = range(17, 11, -1)  # The first size that fits is used.


def set_scroll_height(area: QScrollArea, height: int, max_height: int) -> None:
    """Fit `area` to a text of `height`. A needless scroll bar would narrow the text until it needed one."""
    policy = Qt.ScrollBarPolicy
    area.setVerticalScrollBarPolicy(policy.ScrollBarAsNeeded if height > max_height else policy.ScrollBarAlwaysOff)
    area.setFixedHeight(min(height, max_height))


class SlideCaption(View):
    def __init__(self, document: Document, session: LectureSession, actions: Mapping[str, QAction]) -> None:
        super().__init__(document)
        self._session = session
        self.text, self.counter = LessonText(_FONT_SIZES[0], is_compact=True), Label(color_role="muted", size=12)
        self.previous_button = Button(icon="left", kind="quiet", height=20).bind_action(actions["previous_slide"])
        self.next_button = Button(icon="right", kind="quiet", height=20).bind_action(actions["next_slide"])
        self.reset_button = Button(_("Reset"), icon="rewind", kind="link", height=20)
        self.reset_button.bind_action(actions["reset_slide"])
        paging = build_hbox(self.previous_button, None, self.counter, None, self.next_button, spacing=0)
        controls = wrap_layout(build_vbox(None, self.reset_button, paging, None, spacing=0))
        controls.setFixedWidth(_CONTROLS_WIDTH)
        self._scroll_area = build_scroll_area(build_vbox(None, self.text, None, spacing=0))
        self.setLayout(build_vbox(Card(build_hbox(Stretch(self._scroll_area), controls, margins=(9, 2, 3, 2)))))

    def get_state_key(self) -> object:
        session = self._session
        return session.lecture, session.index, session.index in session.get_live_changes(), self.width()

    def refresh_view(self) -> None:
        session = self._session
        if not session.is_open:
            return
        self.text.set_content(session.slide.display_caption, has_formulas=True)
        for size in _FONT_SIZES:
            self.text.setFont(theme.get_font(size))
            if (height := self.text.heightForWidth(self.width() - _CONTROLS_WIDTH - 22)) <= _MAX_HEIGHT:
                break
        set_scroll_height(self._scroll_area, max(height, _MIN_HEIGHT), _MAX_HEIGHT)
        self.counter.setText(f"{session.index + 1} / {len(session.lecture.slides)}")
        self.reset_button.setVisible(session.index in session.get_live_changes())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._refresh_if_changed()
