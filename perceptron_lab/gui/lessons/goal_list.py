from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QPoint, QRectF, Signal
from PySide6.QtWidgets import QBoxLayout, QWidget

from perceptron_lab import numerals
from perceptron_lab.errors import LabError
from perceptron_lab.gui.lessons.controller import LessonController
from perceptron_lab.gui.lessons.widgets import GoalRow
from perceptron_lab.gui.widgets.popover import hide_popover, show_popover
from perceptron_lab.lessons.goals import AnswerGoal
from perceptron_lab.translation import ngettext


class GoalList(QWidget):
    completed = Signal()  # Emitted when Enter is pressed in an answer field and the step is complete.
    rows_built = Signal()
    fields_docked = Signal()
    feedback_changed = Signal(str)  # With `answers_only`, the feedback on a docked field, or "" to clear it.
    prompt_changed = Signal(str)  # The label of the answer field that has gained the focus.

    def __init__(self, lessons: LessonController, layout: QBoxLayout, *, answers_only: bool = False) -> None:
        super().__init__()
        self._lessons, self._layout, self._answers_only = lessons, layout, answers_only
        self.rows: dict[int, GoalRow] = {}  # Keyed by goal index.
        self.hides_docked_rows = answers_only
        self.setLayout(layout)

    def build_rows(self) -> None:
        state = self._lessons.state
        assert state is not None
        for goal_row in self.rows.values():
            goal_row.hide()
            goal_row.dock_field(None, QRectF())
            goal_row.deleteLater()
        self.rows = {}
        self.feedback_changed.emit("")
        # A review lists the marks in place of the goals.
        goals = () if state.is_review else zip(state.step.goals, state.step.format_labels(), strict=True)
        for index, (goal, label) in enumerate(goals):
            has_field = isinstance(goal, AnswerGoal)
            if isinstance(goal, AnswerGoal):
                label = goal.format_prompt(state.step.experiment)
            if has_field or not self._answers_only:
                self.rows[index] = GoalRow(label, has_field, not (has_field and state.lesson.hand_in))
                self._layout.addWidget(goal_row := self.rows[index])
                goal_row.show()
                if isinstance(goal, AnswerGoal) and goal_row.field:
                    decimals = max(1, goal.count_required_decimals(state.step.experiment))
                    tooltip = ngettext("{count} decimal is enough.", "{count} decimals are enough.", decimals)
                    goal_row.field.setToolTip(tooltip.format(count=decimals))
                    goal_row.field.focused.connect(partial(self.prompt_changed.emit, label))
                    if label != goal.format_label(state.step.experiment):  # A docked field may have no label.
                        goal_row.field.setPlaceholderText(f"?.{'?' * decimals} ")
                    goal_row.field.textChanged.connect(lambda: self.feedback_changed.emit(""))
                    goal_row.answer_edited.connect(partial(self._lessons.set_answer, goal.key))
                    goal_row.answer_entered.connect(partial(self._on_answer_entered, index, goal))
        self.setVisible(bool(self.rows))
        self.rows_built.emit()

    def dock_fields(self, canvas: QWidget, cells: Mapping[int, QRectF]) -> None:
        """Move the answer fields to their `cells` (by goal index) on `canvas`, and the others back to their rows."""
        for index, goal_row in self.rows.items():
            goal_row.dock_field(canvas if index in cells else None, cells.get(index, QRectF()))
            goal_row.setVisible(not (self.hides_docked_rows and goal_row.is_docked))
        self.setVisible(not all(goal_row.isHidden() for goal_row in self.rows.values()))
        self.fields_docked.emit()

    def _show_feedback(self, goal_row: GoalRow, text: str) -> None:
        if goal_row.isHidden() and goal_row.field and (canvas := goal_row.field.parentWidget()):
            if self._answers_only:  # On a slide, the step's text is directly below `canvas`.
                self.feedback_changed.emit(text)
            else:
                show_popover(canvas, text, QPoint(canvas.width() // 2, canvas.height()))  # Below every field.
            goal_row.mark_rejected(True)
        else:
            goal_row.show_feedback(text)

    def refresh_results(self) -> None:
        lessons, step = self._lessons, self._lessons.step
        assert step is not None
        for index, goal_row in self.rows.items():
            goal = step.goals[index]
            answer = lessons.step_state.answers.get(goal.key, "") if isinstance(goal, AnswerGoal) else ""
            goal_row.set_result(lessons.get_results()[index], answer)

    def _on_answer_entered(self, index: int, goal: AnswerGoal) -> None:
        goal_row, step = self.rows[index], self._lessons.step
        assert goal_row.field is not None and step is not None
        hide_popover(self.window())
        if not (text := goal_row.field.text().strip()):
            return
        try:
            numerals.parse_number(text)
        except LabError as error:
            self._show_feedback(goal_row, str(error))
            return
        if not (goal_row.indicator.is_checked or goal_row.indicator.isHidden()):
            self._show_feedback(goal_row, goal.explain_wrong_answer(step.experiment, text))
            return
        next_fields = [other.field for other_index, other in self.rows.items() if other_index > index and other.field]
        # An exercise is complete once every field has a number, but the student may be revising them in order.
        if self._lessons.is_step_complete and not (self._lessons.is_exercise and next_fields):
            self.completed.emit()
        elif next_fields:
            next_fields[0].setFocus()
