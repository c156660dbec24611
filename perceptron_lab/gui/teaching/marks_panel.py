"""One student's points by goal, with fields for the teacher's overrides and comments."""

from functools import partial

from PySide6.QtCore import QRectF, QTimer, Signal
from PySide6.QtGui import QColor, QHideEvent, QPaintEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from perceptron_lab.errors import LabError
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import create_painter, draw_rounded_rect
from perceptron_lab.gui.lessons.lesson_text import prevent_word_breaks
from perceptron_lab.gui.teaching.grades_table import STATUS_COLORS
from perceptron_lab.gui.widgets.buttons import IconButton
from perceptron_lab.gui.widgets.labels import Label, create_paragraph, set_label_lines
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_scroll_area, build_vbox
from perceptron_lab.gui.widgets.number_field import NumberField
from perceptron_lab.lessons.grade import Grade
from perceptron_lab.lessons.marking import MarkedClass
from perceptron_lab.lessons.overrides import MAX_COMMENT_LENGTH, Override
from perceptron_lab.lessons.scoring import GoalGrade, format_points
from perceptron_lab.translation import _

_SAVE_DELAY_MS, _LAYOUT_DELAY_MS, _INDENT = 600, 30, 20


def _create_points_field(name: str, width: int) -> NumberField:
    field = NumberField(name, width=width, none_text="–")
    field.setToolTip(_("Type other points to override these. Clear the field to undo that."))
    return field


class _MarkRow(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._is_wrong = False
        self.symbol, self.title = Label(bold=True), create_paragraph()
        self.symbol.setFixedWidth(_INDENT - 4)
        self.answer, self.explanation = create_paragraph(size=12), create_paragraph("muted", size=12)
        self.points = _create_points_field("", 48)
        self.comment = QLineEdit(maxLength=MAX_COMMENT_LENGTH, placeholderText=_("Comment"))
        self.comment_button = IconButton("comment", _("Comment"), self._open_comment, height=24)
        text = build_vbox(self.title, self.answer, spacing=0)
        top = build_hbox(self.symbol, Stretch(text), self.comment_button, self.points, spacing=4)
        details = build_vbox(self.explanation, self.comment, spacing=3, margins=(_INDENT, 0, 0, 0))
        self.setLayout(build_vbox(top, details, spacing=2, margins=(6, 3, 4, 3)))

    def show_goal(self, goal: GoalGrade) -> None:
        self._is_wrong = goal.status == "wrong"
        self.symbol.setText(goal.symbol)
        self.title.setText(prevent_word_breaks(goal.title))
        answer = goal.answer
        if goal.expected and goal.status != "correct":
            answer = _("{answer}, should be {expected}").format(answer=answer or "–", expected=goal.expected)
        set_label_lines(self.answer, [answer])
        for label in (self.symbol, self.answer):
            label.set_color_role(STATUS_COLORS[goal.status])
        self.points.setAccessibleName(goal.title)
        self.comment.setAccessibleName(f"{_('Comment')}: {goal.title}")
        self.comment.setText(goal.comment)
        self.comment.setVisible(bool(goal.comment))
        self.show_points(goal)
        self.update()

    def show_points(self, goal: GoalGrade) -> None:
        self.points.show_value(round(goal.points, 2))
        lines = [prevent_word_breaks(goal.explanation)] if goal.explanation and goal.status != "empty" else []
        if goal.override is not None:
            lines.append(_("Overridden; it was {points}.").format(points=format_points(goal.computed_points)))
        set_label_lines(self.explanation, lines)

    def _open_comment(self) -> None:
        self.comment.show()
        self.comment.setFocus()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._is_wrong:
            color = QColor(theme.get_theme().bad)
            color.setAlphaF(0.12)
            draw_rounded_rect(create_painter(self), QRectF(self.rect()), 6, color)


class MarksPanel(QWidget):
    saved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._marked: MarkedClass | None = None
        self._index = 0  # In `MarkedClass.grades`.
        self._unsaved_comments: dict[int | None, str] = {}  # By goal index; None is the whole submission.
        self._timer = QTimer(self, singleShot=True, interval=_SAVE_DELAY_MS)
        self._timer.timeout.connect(self._save_comments)
        self.rows: list[_MarkRow] = []
        self._row_layout = build_vbox(spacing=2)
        self.note, self.error = create_paragraph("bad"), create_paragraph("bad", bold=True)
        self.scroll_area = build_scroll_area(build_vbox(self.note, self._row_layout, None, margins=(0, 0, 2, 0)))
        self.total, self.maximum = _create_points_field(_("Total"), 60), Label(color_role="muted")
        self.total.entered.connect(partial(self._save_points, None))
        self.comment = QPlainTextEdit(tabChangesFocus=True, placeholderText=_("Comment for the student"))
        self.comment.setAccessibleName(_("Comment for the student"))
        self.comment.setFixedHeight(58)
        self.comment.textChanged.connect(lambda: self._queue_comment(None, self.comment.toPlainText()))
        total_row = build_hbox(Label(_("Total"), bold=True), None, self.total, self.maximum, margins=(3, 0, 0, 0))
        self.setLayout(build_vbox(Stretch(self.scroll_area), self.error, total_row, self.comment))

    @property
    def _grade(self) -> Grade:
        assert self._marked is not None
        return self._marked.grades[self._index]

    def reserve_rows(self, row_count: int) -> None:
        """Create rows up to `row_count`. Doing so ahead of `show_grade` shortens the first review's delay."""
        for goal_index in range(len(self.rows), row_count):
            self.rows.append(row := _MarkRow())
            row.points.entered.connect(partial(self._save_points, goal_index))
            row.comment.textEdited.connect(partial(self._queue_comment, goal_index))
            row.comment_button.clicked.connect(partial(self._reveal_row, row))
            self._row_layout.addWidget(row)
            row.ensurePolished()

    def _reveal_row(self, row: _MarkRow) -> None:
        """Scroll to `row` once the layout includes its comment field."""
        QTimer.singleShot(_LAYOUT_DELAY_MS, self, partial(self.scroll_area.ensureWidgetVisible, row, 0, 0))

    def show_grade(self, marked: MarkedClass, index: int) -> None:
        self.commit_input()
        self._marked, self._index = marked, index
        grade = self._grade
        self.reserve_rows(len(grade.goals))
        for row, goal in zip(self.rows, grade.goals, strict=False):
            row.show_goal(goal)
        for goal_index, row in enumerate(self.rows):
            row.setVisible(goal_index < len(grade.goals))
        locks = _("Broken locks: {locks}").format(locks=", ".join(grade.violated_locks))
        notes = grade.error, *grade.flags, locks if grade.violated_locks else ""
        set_label_lines(self.note, [prevent_word_breaks(note) for note in notes if note])
        self.comment.setPlainText(grade.comment)
        self._unsaved_comments.clear()
        self.error.hide()
        self._show_total()
        self.scroll_area.verticalScrollBar().setValue(0)
        self.show()

    def _show_total(self) -> None:
        grade = self._grade
        self.total.show_value(grade.points)
        percentage = "" if grade.percentage is None else f"  ·  {grade.percentage:.0f}%"
        self.maximum.setText(f"/ {format_points(grade.max_points)}{percentage}")
        self.maximum.set_color_role("muted" if grade.override is None else "accent")

    def commit_input(self) -> None:
        """Save what is being typed. Buttons take no focus, so a click on one commits nothing."""
        for field in (self.total, *(row.points for row in self.rows)):
            field.editingFinished.emit()
        self._save_comments()

    def hideEvent(self, event: QHideEvent) -> None:
        self.commit_input()

    def _queue_comment(self, goal_index: int | None, text: str) -> None:
        self._unsaved_comments[goal_index] = text.strip()
        self._timer.start()

    def _save_comments(self) -> None:
        for goal_index, text in list(self._unsaved_comments.items()):
            target = self._grade if goal_index is None else self._grade.goals[goal_index]
            if self._save_override(goal_index, Override(target.override, text)):
                del self._unsaved_comments[goal_index]

    def _save_points(self, goal_index: int | None, points: float | None) -> None:
        target = self._grade if goal_index is None else self._grade.goals[goal_index]
        is_computed = target.computed_points is not None and points == round(target.computed_points, 2)
        self._save_override(goal_index, Override(None if is_computed else points, target.comment))
        if goal_index is not None:
            self.rows[goal_index].show_points(self._grade.goals[goal_index])
        self._show_total()

    def _save_override(self, goal_index: int | None, override: Override) -> bool:
        assert self._marked is not None
        try:
            self._marked.save_override(self._grade, goal_index, override)
        except LabError as error:
            set_label_lines(self.error, [str(error)])
            return False
        self.error.hide()
        self.saved.emit()
        return True
