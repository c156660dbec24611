from collections.abc import Mapping

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow

from perceptron_lab.gui.core.commands import VIEW, Command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.lecture.session import LectureSession
from perceptron_lab.gui.lessons.controller import LessonController
from perceptron_lab.gui.presentation.slide import Presentation
from perceptron_lab.gui.widgets.page_stack import PageStack
from perceptron_lab.translation import _


class PresentationController(QObject):
    def __init__(
        self,
        window: QMainWindow,
        pages: PageStack,
        document: Document,
        lessons: LessonController,
        lecture: LectureSession,
        actions: Mapping[str, QAction],
    ) -> None:
        super().__init__(pages)
        self._window, self._pages, self._document, self._actions = window, pages, document, actions
        self._lessons, self._lecture = lessons, lecture
        self.presentation: Presentation | None = None
        self._previous_window_state = Qt.WindowState.WindowNoState
        pages.changed.connect(self._on_page_changed)

    def create_command(self) -> Command:
        # macOS reserves F11.
        return Command("present", VIEW, _("Presentation"), self.toggle_presentation, ("F11", "Ctrl+Shift+P"))

    def toggle_presentation(self) -> None:
        if self.presentation:
            self._pages.show_home()
            return
        if self._lecture.is_editable and not self._lecture.is_on_slide:
            self._lecture.open_slide(self._lecture.index)
        self.presentation = Presentation(self._document, self._lessons, self._lecture, self._actions)
        self._pages.pinned = self.presentation
        self._pages.add_page(self.presentation)
        self._pages.show_page(self.presentation)
        self.presentation.setFocus()
        self._previous_window_state = self._window.windowState()
        self._window.menuBar().hide()
        self._window.showFullScreen()
        self._lecture.restore_views()

    def _on_page_changed(self) -> None:
        if self.presentation and self._pages.current is not self.presentation:
            self.presentation.slide.hide()
            self.presentation.deleteLater()
            self.presentation = self._pages.pinned = None
            self._window.menuBar().show()
            self._window.setWindowState(self._previous_window_state)
            self._lecture.restore_views()
