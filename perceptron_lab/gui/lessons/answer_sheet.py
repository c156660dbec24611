"""The column beside the diagram that holds the answer fields for which the diagram has no cell."""

from typing import cast

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.lessons.controller import LessonController
from perceptron_lab.gui.lessons.goal_list import GoalList
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.labels import create_heading
from perceptron_lab.gui.widgets.layouts import build_scroll_area, build_vbox
from perceptron_lab.translation import _

_WIDTH = 296


class AnswerSheet(Card):
    def __init__(self, lessons: LessonController, goal_list: GoalList) -> None:
        self.content = build_vbox(None, spacing=0, margins=(12, 0, 7, 0))
        self.scroll_area = build_scroll_area(self.content)
        # The rows' minimum height assumes the narrowest wrapping. Without it, the actual width decides.
        cast(QWidget, self.scroll_area.widget()).setMinimumHeight(1)
        heading = build_vbox(create_heading(_("Answers")), margins=(12, 5, 0, 0))
        super().__init__(build_vbox(heading, self.scroll_area, margins=(0, 7, 3, 6)))
        self._lessons, self._goal_list = lessons, goal_list
        self.setMinimumWidth(1)  # The panes that a step hides go later, and the window must not grow meanwhile.
        self.hide()
        goal_list.fields_docked.connect(self.update_visibility)

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, 0)

    def update_visibility(self) -> None:
        has_rows = self.isAncestorOf(self._goal_list) and not self._goal_list.isHidden()
        self.setVisible(has_rows and self._lessons.state is not None)
