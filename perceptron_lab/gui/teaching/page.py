from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QWidget

from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import LayoutItem, Stretch, build_hbox
from perceptron_lab.lessons import lesson_file
from perceptron_lab.translation import _

GAP = 8
MARGINS = (GAP, 4, GAP, GAP)


class TeachingPage(QWidget):
    """A page that replaces the workspace until it is closed or Escape is pressed."""

    show_requested = Signal()
    finished = Signal()

    def close_page(self) -> None:
        self.finished.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.close_page()
        else:
            super().keyPressEvent(event)


def create_title_label(text: str) -> Label:
    return Label(text, bold=True, size=17)


def build_header(title: str, status: QWidget, *buttons: LayoutItem) -> QHBoxLayout:
    return build_hbox(6, create_title_label(title), 14, Stretch(status), *buttons)


def get_lesson_file_filter() -> str:
    return _("Lessons and exercises") + f" (*{lesson_file.SUFFIX})"
