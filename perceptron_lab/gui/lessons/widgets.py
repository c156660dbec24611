"""Widgets shared by the lesson panel and the presentation slide."""

from PySide6.QtCore import QEvent, QRectF, QSize, Signal
from PySide6.QtGui import (
    QAccessible,
    QAccessibleAnnouncementEvent,
    QColor,
    QFocusEvent,
    QKeyEvent,
    QKeySequence,
    QPaintEvent,
)
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import RIGHT, create_painter, draw_icon, draw_rounded_rect, make_pen
from perceptron_lab.gui.lessons.lesson_text import prevent_word_breaks
from perceptron_lab.gui.widgets.labels import Label, create_paragraph
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox
from perceptron_lab.lessons.goals import GoalResult
from perceptron_lab.translation import _

_DOCKED_STYLE = """
QLineEdit { background: transparent; border: none; padding: 0 3px }
QLineEdit:focus { background: rgba(120, 112, 245, 0.18) }
QLineEdit[isRejected="true"] { background: rgba(230, 60, 80, 0.22) }
"""


class StepProgressBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._color_roles: list[str] = []
        self.setFixedHeight(4)

    def set_progress(self, count: int, index: int, completed: set[int]) -> None:
        color_roles = ["accent" if i == index else "good" if i in completed else "border" for i in range(count)]
        if color_roles != self._color_roles:
            self._color_roles = color_roles
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = create_painter(self)
        for i, color_role in enumerate(self._color_roles):
            stride = (self.width() + 3) / len(self._color_roles)
            draw_rounded_rect(painter, QRectF(i * stride, 0, stride - 3, 4), 2, getattr(theme.get_theme(), color_role))


class CheckIndicator(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.is_checked = False
        self.setFixedSize(18, 18)
        self.setAccessibleName(_("Not met yet"))

    def set_checked(self, is_checked: bool) -> None:
        if is_checked != self.is_checked:
            self.is_checked = is_checked
            self.setAccessibleName(_("Met") if is_checked else _("Not met yet"))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors = create_painter(self), theme.get_theme()
        painter.setPen(make_pen(colors.good if self.is_checked else colors.faint, 1.5))
        if self.is_checked:
            painter.setBrush(QColor(colors.good))
        painter.drawEllipse(QRectF(1.5, 1.5, 15, 15))
        if self.is_checked:
            draw_icon(painter, "tick", QRectF(3, 3, 12, 12), colors.card)


class _AnswerEdit(QLineEdit):
    """A line edit that passes Undo and Redo to the window when its own history has no such entry."""

    focused = Signal()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.focused.emit()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            if event.matches(QKeySequence.StandardKey.Undo) and not self.isUndoAvailable():
                return False
            if event.matches(QKeySequence.StandardKey.Redo) and not self.isRedoAvailable():
                return False
        return super().event(event)


class GoalRow(QWidget):
    """A goal's check indicator and label, with either its current value or an answer field."""

    answer_edited = Signal(str)
    answer_entered = Signal()

    def __init__(self, text: str, has_field: bool, has_indicator: bool) -> None:
        super().__init__()
        self.indicator, label, self.value_label = CheckIndicator(), create_paragraph(), Label(color_role="muted")
        label.setText(prevent_word_breaks(text))
        label.setAccessibleName(text)
        self.value_label.setFont(theme.get_number_font(12))
        self.field = _AnswerEdit(maxLength=40, alignment=RIGHT) if has_field else None
        if self.field:
            self.field.setFont(theme.get_number_font())
            self.field.setAccessibleName(text)
            self.field.setPlaceholderText("? ")
            self.field.textEdited.connect(self.answer_edited)
            self.field.textChanged.connect(lambda: self.show_feedback(""))
            self.field.returnPressed.connect(self.answer_entered)
        self.feedback = create_paragraph("bad", size=12)
        self._row = build_hbox(self.indicator, Stretch(label), self.value_label, spacing=7)
        self.setLayout(build_vbox(self._row, self.feedback, spacing=2))
        self.dock_field(None, QRectF())
        self.feedback.hide()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Minimum)
        self.indicator.setVisible(has_indicator)
        self._has_indicator = has_indicator

    @property
    def is_docked(self) -> bool:
        return self.field is not None and self.field.parentWidget() is not self

    def dock_field(self, canvas: QWidget | None, cell: QRectF) -> None:
        """Move the answer field onto `cell` of `canvas`, which paints its frame, or for None into this row."""
        if (field := self.field) is None:
            return
        if field.parentWidget() is not (canvas or self):
            had_focus = field.hasFocus()
            field.setParent(canvas or self)
            field.setStyleSheet(_DOCKED_STYLE if canvas else "")
            self.value_label.setVisible(canvas is not None)
            if canvas is None:
                self._row.addWidget(field)
            field.show()
            if had_focus:
                field.setFocus()
        field.setFont(theme.get_number_font(min(13, int(cell.height()) - 6, int(cell.width() / 6)) if canvas else 13))
        field.setFixedSize(cell.size().toSize() if canvas else QSize(78, 26))
        if canvas:
            field.move(cell.topLeft().toPoint())

    def show_feedback(self, text: str) -> None:
        """Show `text` under the row until the answer changes. Unlike a popover, it covers no field."""
        self.feedback.setText(prevent_word_breaks(text))
        self.feedback.setVisible(bool(text))
        self.mark_rejected(bool(text))
        if text:
            QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self.feedback, text))

    def mark_rejected(self, is_rejected: bool) -> None:
        """Tint a docked field, whose feedback text is far from it."""
        if self.field and is_rejected != bool(self.field.property("isRejected")):
            self.field.setProperty("isRejected", is_rejected)
            self.field.style().polish(self.field)

    def set_result(self, result: GoalResult, answer: str) -> None:
        self.indicator.set_checked(self._has_indicator and result.is_met)
        self.value_label.setText(result.display_text)
        if self.field and self.field.text() != answer:
            self.field.setText(answer)
