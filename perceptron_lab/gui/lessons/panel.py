"""The side panel that shows the current lesson step."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.core.commands import VIEW, Command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.lessons.answer_sheet import AnswerSheet
from perceptron_lab.gui.lessons.controller import LessonController, LessonState, StepState
from perceptron_lab.gui.lessons.goal_list import GoalList
from perceptron_lab.gui.lessons.lesson_text import LessonText, prevent_word_breaks
from perceptron_lab.gui.lessons.menu import format_lesson_title
from perceptron_lab.gui.lessons.widgets import GoalRow, StepProgressBar
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.labels import create_heading, create_paragraph
from perceptron_lab.gui.widgets.layouts import build_hbox, build_scroll_area, build_vbox, wrap_layout
from perceptron_lab.lessons import catalog
from perceptron_lab.lessons.goals import AnswerGoal
from perceptron_lab.lessons.texts import format_plain_text
from perceptron_lab.translation import _

WIDTH, _FULL_WIDTH = 280, 320  # Beside the sidebar, and in a lesson that never shows it.
_SIDEBAR_IDS = frozenset({"data", "parts", "settings"})
_LAYOUT_DELAY_MS = 30


class LessonPanel(View):
    def __init__(self, document: Document, lessons: LessonController) -> None:
        super().__init__(document)
        self.controller = lessons
        lessons.views_seen.connect(self._refresh_if_changed)
        self._step_state: StepState | None = None

        self.counter, self.title = create_heading(""), create_paragraph(bold=True, size=16)
        self.progress_bar = StepProgressBar()
        self.text, self.hint_text, self.success_text = LessonText(14), LessonText(13, "accent"), LessonText(13, "good")
        self.close_button = Button(
            "", lessons.close_lesson, icon="close", tooltip=_("Leave the lesson"), kind="quiet", height=24
        )
        self.hint_button = Button(_("Hint"), self.refresh_view, kind="link", height=26)
        self.hint_button.setCheckable(True)
        self.solution_button = Button(_("Show me"), lessons.apply_solution, kind="link", height=26)
        self.reset_button = Button(_("Start over"), lessons.reset_step, kind="quiet", height=24)
        self.back_button = Button(_("Back"), partial(lessons.move_step, -1), icon="left", height=32)
        self.skip_button = Button(_("Next"), self._advance_or_close, height=32)
        self.next_button = Button(_("Next"), self._advance_or_close, kind="primary", height=32)

        self._row_layout = build_vbox()
        self.goal_list = GoalList(lessons, self._row_layout)
        self.goal_list.prompt_changed.connect(self._show_prompt)
        self.answer_sheet = AnswerSheet(lessons, self.goal_list)  # The workspace places it.
        self.prompt, self.answer_count = create_paragraph("accent", bold=True), create_paragraph("muted")
        self._answer_status = wrap_layout(build_vbox(self.prompt, self.answer_count, spacing=1, margins=(3, 0, 0, 2)))
        self.goal_list.completed.connect(self._focus_next_button)
        self._task_layout = build_vbox(self.text, self.goal_list, spacing=10, margins=(7, 0, 3, 0))
        help_row = build_hbox(self.hint_button, self.solution_button, None, spacing=0)
        feedback = build_vbox(self.success_text, self.hint_text, margins=(7, 0, 3, 0))
        self.scroll_area = build_scroll_area(
            build_vbox(self._task_layout, help_row, feedback, None, spacing=8, margins=(5, 4, 6, 0))
        )
        top = build_vbox(
            build_hbox(self.counter, None, self.reset_button, self.close_button, spacing=0),
            self.title,
            4,
            self.progress_bar,
            spacing=2,
            margins=(12, 0, 9, 4),
        )
        self.footer = build_vbox(
            self._answer_status,
            build_hbox(self.back_button, self.skip_button, self.next_button),
            spacing=4,
            margins=(9, 0, 6, 0),
        )
        self.setLayout(build_vbox(Card(build_vbox(top, self.scroll_area, self.footer, margins=(0, 7, 3, 9)))))
        self.setFixedWidth(WIDTH)

    @property
    def goal_rows(self) -> list[GoalRow]:
        return list(self.goal_list.rows.values())

    def is_applicable(self) -> bool:
        return self.controller.state is not None

    def create_commands(self) -> list[Command]:
        lessons = self.controller
        return [
            Command(
                "next_step", VIEW, _("Next step of the lesson"), lessons.advance_step, ("PgDown",), self.is_applicable
            ),
            Command(
                "previous_step",
                VIEW,
                _("Previous step of the lesson"),
                partial(lessons.move_step, -1),
                ("PgUp",),
                self.is_applicable,
            ),
            Command("leave_lesson", VIEW, _("Leave the lesson"), lessons.close_lesson, (), self.is_applicable),
        ]

    def get_state_key(self) -> object:
        lessons = self.controller
        return lessons.state and (
            lessons.step_state,
            lessons.step_state.answers,
            lessons.get_results(),
        )

    def refresh_view(self) -> None:
        lessons, state = self.controller, self.controller.state
        if state is None:
            return
        if lessons.step_state is not self._step_state:
            self._step_state = lessons.step_state
            self._load_step(state)
        step, is_complete = state.step, lessons.is_step_complete
        self.goal_list.refresh_results()
        pairs = zip(step.goals, lessons.get_results(), strict=True)
        answered = [result.value is not None for goal, result in pairs if isinstance(goal, AnswerGoal)]
        self.answer_count.setText(_("{count} of {total} answered").format(count=sum(answered), total=len(answered)))
        self.progress_bar.set_progress(len(state.lesson.steps), state.index, state.completed_steps)
        shows_success = is_complete and step.after is not None
        self._set_text_visible(self.success_text, shows_success)
        self._set_text_visible(self.hint_text, self.hint_button.isChecked() and not shows_success)
        self.hint_button.setEnabled(not shows_success)
        can_advance = lessons.can_move_step(1) or not (state.lesson.hand_in or state.is_review)
        self.skip_button.setVisible(can_advance and not is_complete)
        self.next_button.setVisible(can_advance and is_complete)

    def _set_text_visible(self, widget: QWidget, is_visible: bool) -> None:
        if is_visible and widget.isHidden():
            QTimer.singleShot(_LAYOUT_DELAY_MS, self, partial(self.scroll_area.ensureWidgetVisible, widget, 0, 0))
        widget.setVisible(is_visible)

    def _load_step(self, state: LessonState) -> None:
        lesson, step, lessons = state.lesson, state.step, self.controller
        self.setFixedWidth(_FULL_WIDTH if all(other.hidden >= _SIDEBAR_IDS for other in lesson.steps) else WIDTH)
        self.hint_button.setChecked(False)
        is_multistep = len(lesson.steps) > 1
        count = _("Step {n} of {count}").format(n=state.index + 1, count=len(lesson.steps))
        if state.is_review:
            self.counter.setText(" · ".join([_("Student's work"), *[count] * is_multistep]))
        else:
            self.counter.setText(count if is_multistep else _("Exercise") if lesson.hand_in else _("Lesson"))
        self.close_button.setVisible(not state.is_review)  # The review banner has its own back button.
        self.scroll_area.setVisible(not state.is_review)  # The marks in the footer replace the task.
        self.progress_bar.setVisible(is_multistep)
        # A review skips the catalog of built-in lessons, whose first lookup parses every file.
        title = format_plain_text(lesson.title) if state.is_review else format_lesson_title(lesson)
        self.title.setText(prevent_word_breaks(title))
        task = None if state.is_review else step.full_text
        for widget, text in ((self.text, task), (self.hint_text, step.hint), (self.success_text, step.after)):
            widget.set_content(text, lesson.has_formulas)
        self.hint_button.setVisible(step.hint is not None)
        self.solution_button.setVisible(step.show_me is not None and not state.is_review)
        self.reset_button.setVisible(not (state.is_review or (lesson.hand_in and step.is_manual_calculation)))
        self.back_button.setVisible(is_multistep)
        self.back_button.setEnabled(lessons.can_move_step(-1))
        final_label = _("Next lesson") if not state.is_review and catalog.find_next_lesson(lesson) else _("Finish")
        for button in (self.skip_button, self.next_button):
            button.set_label(_("Next") if lessons.can_move_step(1) else final_label)
        self.scroll_area.verticalScrollBar().setValue(0)
        self._place_goal_list(step.is_manual_calculation)
        self.goal_list.build_rows()

    def _place_goal_list(self, is_manual_calculation: bool) -> None:
        """Put the goals under the task, or in a manual calculation on the answer sheet, so the givens stay in view."""
        if is_manual_calculation:
            self.answer_sheet.content.insertWidget(0, self.goal_list)
        else:
            self._task_layout.addWidget(self.goal_list)
        self._row_layout.setSpacing(2 if is_manual_calculation else 6)
        self.goal_list.hides_docked_rows = is_manual_calculation
        self._answer_status.setVisible(is_manual_calculation)
        self.prompt.clear()

    def _show_prompt(self, text: str) -> None:
        self.prompt.setText(prevent_word_breaks(text))
        if field := self.window().focusWidget():
            self.answer_sheet.scroll_area.ensureWidgetVisible(field)  # Does nothing for a field outside it.

    def _focus_next_button(self) -> None:
        if self.next_button.isVisible():
            self.next_button.setFocus(Qt.FocusReason.TabFocusReason)

    def _advance_or_close(self) -> None:
        if not self.controller.advance_step():
            self.controller.close_lesson()
