"""The slide's footer: the lesson step's text, its answer fields and the control that it refers to."""

from collections.abc import Mapping

from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.lessons.controller import LessonController, StepState
from perceptron_lab.gui.lessons.goal_list import GoalList
from perceptron_lab.gui.lessons.lesson_text import LessonText, prevent_word_breaks
from perceptron_lab.gui.lessons.menu import format_lesson_title
from perceptron_lab.gui.lessons.widgets import CheckIndicator, StepProgressBar
from perceptron_lab.gui.presentation.slide_caption import set_scroll_height
from perceptron_lab.gui.views.diagram.layer_count import LayerCount
from perceptron_lab.gui.views.diagram.palette import PartButton
from perceptron_lab.gui.views.diagram.part_drop import NEURON
from perceptron_lab.gui.views.diagram.view import Diagram
from perceptron_lab.gui.views.settings import SettingsPanel
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.labels import create_paragraph
from perceptron_lab.gui.widgets.layouts import (
    Stretch,
    build_form_row,
    build_hbox,
    build_scroll_area,
    build_vbox,
    wrap_layout,
)
from perceptron_lab.lessons.goals import ViewGoal
from perceptron_lab.lessons.model import LessonStep
from perceptron_lab.network.gates import GATES
from perceptron_lab.translation import _

_MAX_TEXT_HEIGHT = 70
_FONT_SIZES = range(15, 9, -1)  # The first size that fits is used. Controls use 13.


class SlideLesson(View):
    def __init__(self, diagram: Diagram, lessons: LessonController, actions: Mapping[str, QAction]) -> None:
        super().__init__(diagram.document)
        self._lessons = lessons
        lessons.views_seen.connect(self._refresh_if_changed)
        self._step_state: StepState | None = None
        self._shows_success = False
        self._height_cache = Memo[int]()
        self.title = create_paragraph(bold=True, size=13)
        self.feedback = create_paragraph("bad", size=12)
        self.feedback.hide()
        self.progress_bar, self.indicator = StepProgressBar(), CheckIndicator()
        self.text = LessonText(_FONT_SIZES[0], is_compact=True)
        self.success_text = LessonText(_FONT_SIZES[0], color_role="good", is_compact=True)
        self.hint_button = Button(_("Hint"), self.refresh_view, kind="link", height=20)
        self.hint_button.setCheckable(True)
        self.solution_button = Button(_("Show me"), lessons.apply_solution, kind="link", height=20)
        self.close_button = Button(icon="close", kind="quiet", height=20).bind_action(actions["present"])
        self.close_button.setAccessibleName(_("Leave the presentation"))
        self.answers = GoalList(lessons, build_hbox(spacing=10), answers_only=True)
        self.answers.feedback_changed.connect(self._show_feedback)

        # Stays hidden; its controls are reparented into `tools`.
        self._settings = settings = SettingsPanel(self.document)
        self.parts = {part: PartButton(diagram, part) for part in (NEURON, *GATES)}
        self.next_mistake = Button(_("Next mistake"), kind="soft", height=22).bind_action(actions["next_mistake"])
        self.tools: dict[str, QWidget] = {
            "parts": wrap_layout(build_hbox(*self.parts.values(), spacing=4)),
            "layers": LayerCount(diagram),
            "next-mistake": self.next_mistake,
            "soften": Button(_("Soften to sigmoid"), kind="soft", height=22).bind_action(actions["soften"]),
            "method": build_form_row(_("Optimizer"), settings.controls["optimizer"]),
            "learning-rate": build_form_row(_("Learning rate"), settings.controls["learning_rate"]),
            "l2": build_form_row(_("L2 (weight decay)"), settings.controls["l2"]),
            "starting-weights": build_form_row(_("Weight initialization"), settings.initializer),
        }
        self._scroll_area = build_scroll_area(build_vbox(self.text, self.success_text, spacing=0))
        buttons = self.hint_button, self.solution_button, self.indicator, self.close_button
        header = build_hbox(Stretch(self.title), Stretch(self.feedback), *buttons, spacing=2)
        tools = build_hbox(None, *self.tools.values(), None, spacing=0)
        rows = header, self.progress_bar, self._scroll_area, tools, self.answers
        self.setLayout(build_vbox(Card(build_vbox(*rows, spacing=2, margins=(7, 1, 5, 2)))))
        settings.setParent(self)
        settings.hide()

    def get_state_key(self) -> object:
        lessons, experiment = self._lessons, self.document.experiment
        lesson_key = lessons.state and (lessons.step_state, lessons.step_state.answers, lessons.get_results())
        return lesson_key, experiment.settings, experiment.initializer, self.width()

    def refresh_view(self) -> None:
        lessons, state = self._lessons, self._lessons.state
        if state is None:
            return
        step = state.step
        if lessons.step_state is not self._step_state:
            self._step_state = lessons.step_state
            self.title.setText(format_lesson_title(state.lesson))
            self._shows_success = lessons.is_step_complete and step.after is not None
            self.hint_button.setChecked(self._shows_success)  # A completed step also opens on its task.
            self.solution_button.setVisible(step.show_me is not None)
            self.answers.build_rows()
            for name, tool in self.tools.items():
                tool.setVisible(name == step.point_at)
        self._refresh_text(step, state.lesson.has_formulas)
        self.answers.refresh_results()
        self._settings.refresh_view()
        self.progress_bar.set_progress(len(state.lesson.steps), state.index, state.completed_steps)
        self.indicator.set_checked(lessons.is_step_complete)

    def _show_feedback(self, text: str) -> None:
        """Show `text` in place of the title, where it covers nothing. An empty `text` restores the title."""
        self.feedback.setText(prevent_word_breaks(text))
        self.feedback.setVisible(bool(text))
        self.title.setVisible(not text)

    def _refresh_text(self, step: LessonStep, has_formulas: bool) -> None:
        """Show one text of `step`: task, hint or success. After completion, the hint button shows the task."""
        shows_success = self._lessons.is_step_complete and step.after is not None
        if shows_success != self._shows_success:
            self._shows_success = shows_success
            # A view goal can be met before the task has been read.
            self.hint_button.setChecked(shows_success and all(isinstance(goal, ViewGoal) for goal in step.goals))
        is_checked = self.hint_button.isChecked()
        self.hint_button.set_label(_("Task") if shows_success else _("Hint"))
        self.hint_button.setVisible(shows_success or step.hint is not None)
        self.text.set_content(step.hint if is_checked and not shows_success else step.full_text, has_formulas)
        self.success_text.set_content(step.after, has_formulas)
        # Reserve height for the success text, so that the layout does not shift on completion.
        labels = (self.text,) if step.after is None else (self.text, self.success_text)
        key = self.width(), [label.spans for label in labels]
        height = self._height_cache.get_or_compute(key, lambda: max(map(self._fit_text, labels)))
        set_scroll_height(self._scroll_area, height, _MAX_TEXT_HEIGHT)
        self.success_text.setVisible(shows_success and not is_checked)
        self.text.setVisible(self.success_text.isHidden())

    def _fit_text(self, label: LessonText) -> int:
        """Give `label` the largest font that fits, and return its height."""
        for size in _FONT_SIZES:
            label.setFont(theme.get_font(size))
            if (height := label.heightForWidth(self.width() - 16)) <= _MAX_TEXT_HEIGHT:
                return height
        return height

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._refresh_if_changed()
