from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QButtonGroup, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT, draw_text
from perceptron_lab.gui.lessons.lesson_text import prevent_word_breaks
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.layouts import build_vbox
from perceptron_lab.lessons.templates import TEMPLATES, Template
from perceptron_lab.translation import _


class _TemplateButton(Button):
    def __init__(self, template: Template) -> None:
        super().__init__(_(template.title), height=78)
        self.setCheckable(True)
        self.setAccessibleDescription(_(template.summary))

    def paint_content(self, painter: QPainter) -> None:
        rect = QRectF(self.rect()).adjusted(12, 10, -10, -4)
        title_rect = QRectF(rect.left(), rect.top(), rect.width(), 20)
        draw_text(painter, title_rect, self.text(), self.get_text_color(), theme.get_font(14, bold=True), LEFT)
        painter.setFont(theme.get_font(12))
        painter.setPen(QColor(theme.get_theme().muted))
        summary = prevent_word_breaks(self.accessibleDescription())
        painter.drawText(rect.adjusted(0, 24, 0, 0), Qt.TextFlag.TextWordWrap, summary)


class TemplateList(QWidget):
    selected = Signal(str)  # A key of TEMPLATES.

    def __init__(self) -> None:
        super().__init__()
        self.buttons = {name: _TemplateButton(template) for name, template in TEMPLATES.items()}
        self.setLayout(build_vbox(*self.buttons.values()))
        group = QButtonGroup(self)
        for name, button in self.buttons.items():
            group.addButton(button)
            button.clicked.connect(partial(self._on_clicked, name))

    @property
    def checked_name(self) -> str:
        return next(name for name, button in self.buttons.items() if button.isChecked())

    def _on_clicked(self, name: str, _is_checked: bool = True) -> None:
        self.selected.emit(name)
