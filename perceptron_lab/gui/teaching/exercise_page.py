"""The "Save as exercise" form."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.files import build_unique_names
from perceptron_lab.gui.base import preferences
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.teaching.goal_form import ChipGroup, GoalForm, create_field
from perceptron_lab.gui.teaching.page import GAP, MARGINS, TeachingPage, build_header, get_lesson_file_filter
from perceptron_lab.gui.teaching.template_list import TemplateList
from perceptron_lab.gui.widgets.buttons import Button, StatefulDropdown, Switch, translate_choices
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.disclosure import Disclosure
from perceptron_lab.gui.widgets.labels import Label, create_heading, create_paragraph
from perceptron_lab.gui.widgets.layouts import (
    LayoutItem,
    Stretch,
    build_form_row,
    build_hbox,
    build_scroll_area,
    build_vbox,
)
from perceptron_lab.lessons import lesson_file
from perceptron_lab.lessons.controls import HIDEABLE
from perceptron_lab.lessons.exercise import HIDDEN_WITHOUT_TRAINING, START_MODES
from perceptron_lab.lessons.goals import AnswerGoal, Attempt
from perceptron_lab.lessons.locks import LOCKS
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.templates import (
    CALCULATION_SETUP,
    DEFAULT_TEMPLATE,
    TEMPLATES,
    ExerciseOptions,
    Setup,
    build_options,
)
from perceptron_lab.lessons.texts import format_plain_text
from perceptron_lab.translation import _

_TEMPLATES_WIDTH = 330


class ExerciseFormState(NamedTuple):
    experiment: Experiment
    texts: tuple[str, str]  # Title and task.
    template_name: str
    options: ExerciseOptions
    previous_setup: Setup
    saved_texts: tuple[str, str]
    is_saved: bool


class ExercisePage(TeachingPage):
    preview_requested = Signal(object)  # A Lesson.
    saved = Signal(object)  # The Path.

    def __init__(self) -> None:
        super().__init__()
        self._experiment: Experiment | None = None
        self._is_saved = False
        self._saved_texts = "", ""  # Title and task.
        self._autosaved_texts = "", ""
        self._previous_setup = TEMPLATES[DEFAULT_TEMPLATE].setup  # Before typed numbers were turned on.
        self.templates = TemplateList()
        self.templates.selected.connect(self._apply_template)
        self.title, self.task = QLineEdit(maxLength=100), QPlainTextEdit(tabChangesFocus=True)
        self.title.setAccessibleName(_("Title"))
        self.task.setAccessibleName(_("Task"))
        self.title.textChanged.connect(self._autosave_draft)
        self.task.textChanged.connect(self._autosave_draft)
        self.start = StatefulDropdown(_("Students start with"), translate_choices(START_MODES))
        note = _("The file holds this start, with your data, settings and frozen values, and no other weights.")
        self.goals = GoalForm()
        self.own_numbers = Switch(_("Each student gets their own numbers"))
        self.own_numbers.setEnabled(False)
        self.goals.answers.switch.toggled.connect(self.own_numbers.setEnabled)
        self.total_points = create_field("", None, none_text=_("automatic"))
        self.total_points.setFixedWidth(96)
        self.locks = ChipGroup({name: lock.title for name, lock in LOCKS.items()}, column_count=2, icon="lock")
        self.hidden = ChipGroup(HIDEABLE, column_count=2, icon="hidden")
        self.goals.answers.switch.clicked.connect(self._on_answers_toggled)
        self.locks.buttons["data"].clicked.connect(self._on_data_lock_toggled)
        self.locks.buttons["training"].clicked.connect(self._on_training_lock_toggled)
        self.status = create_paragraph("muted")
        self.close_button = Button(_("Close"), self.close_page, height=32)
        self.preview_button = Button(
            _("Preview as a student"), lambda: self._submit_form(self._preview_exercise), height=32
        )
        self.save_button = Button(_("Save…"), lambda: self._submit_form(self._save_exercise), kind="primary", height=32)
        self.save_button.setMinimumWidth(96)

        setup = create_heading(_("Students start with")), self.start, Label(note, "muted", word_wrap=True)
        locks = create_heading(_("Locked")), self.locks, 8, create_heading(_("Hidden from students")), self.hidden
        self.details = Disclosure(build_vbox(*setup, 8, *locks))
        templates_card = _build_card(create_heading(_("Template")), self.templates, None)
        templates_card.setFixedWidth(_TEMPLATES_WIDTH)
        formula_note = Label(_("Put formulas between dollar signs: $w_1 + b$."), "muted", word_wrap=True)
        numbers_note = _("In a calculation, the weights and inputs are drawn from the student's ID.")
        task_card = _build_card(
            *(
                create_heading(_("Title")),
                self.title,
                8,
                create_heading(_("Task")),
                Stretch(self.task),
                formula_note,
                8,
            ),
            *(create_heading(_("Marking")), self.own_numbers, Label(numbers_note, "muted", word_wrap=True, size=12)),
            build_form_row(_("Total points"), self.total_points),
        )
        more_row = build_hbox(Label(_("Start, locks and hidden parts"), "muted"), None, self.details.button)
        goals_card = _build_card(self.goals, 4, more_row, self.details, None)
        cards = build_hbox(templates_card, Stretch(task_card), Stretch(goals_card), spacing=GAP)
        top = build_header(_("Save as exercise"), self.status, self.close_button, self.preview_button, self.save_button)
        self.setLayout(build_vbox(top, cards, spacing=GAP, margins=MARGINS))

    def open_page(self, experiment: Experiment) -> None:
        """Show the form for `experiment`, keeping its input unless the dataset or the saved structure changed."""
        previous, self._experiment = self._experiment, experiment
        draft_title, draft_task = preferences.load_exercise_draft()
        is_rebuilt = (
            previous is not None and self._is_saved and not previous.network.has_same_structure(experiment.network)
        )
        if previous is None or previous.data is not experiment.data or is_rebuilt:
            self._reset_form()
        if previous is None:
            self.title.setText(draft_title)
            self.task.setPlainText(draft_task)
        self._set_status("")
        self.show_requested.emit()
        self.title.setFocus()

    def has_unsaved_text(self) -> bool:
        return (self.title.text(), self.task.toPlainText()) not in (("", ""), self._saved_texts)

    def clear_draft(self) -> None:
        """Delete the autosaved text, unless another window has overwritten it."""
        if preferences.load_exercise_draft() == self._autosaved_texts:
            preferences.clear_exercise_draft()
        self._autosaved_texts = "", ""

    def _autosave_draft(self) -> None:
        if self.has_unsaved_text():
            self._autosaved_texts = self.title.text(), self.task.toPlainText()
            preferences.save_exercise_draft(*self._autosaved_texts)
        else:
            self.clear_draft()

    def _reset_form(self) -> None:
        for field in (self.title, self.task):
            field.selectAll()
        self.title.del_()  # Unlike clear(), this can be undone in the field.
        self.task.textCursor().removeSelectedText()
        self._apply_template(DEFAULT_TEMPLATE)
        self._is_saved = False

    def _apply_template(self, name: str) -> None:
        assert self._experiment is not None
        self._previous_setup = build_options(DEFAULT_TEMPLATE, self._experiment).setup
        self._show_options(name, build_options(name, self._experiment))
        self._set_status("")

    def _show_options(self, template_name: str, options: ExerciseOptions) -> None:
        assert self._experiment is not None
        self.templates.buttons[template_name].setChecked(True)
        self.title.setPlaceholderText(_(TEMPLATES[template_name].title))
        self.task.setPlaceholderText(_(TEMPLATES[template_name].task))
        self.goals.show_options(options.goals, self._experiment.data)
        self._show_setup(options.setup)
        self.own_numbers.setChecked(options.is_individual)
        self.total_points.show_value(options.total_points)

    def _show_setup(self, setup: Setup) -> None:
        self.start.show_value(setup.start_mode)
        self.locks.set_checked(setup.locked)
        self.hidden.set_checked(setup.hidden)

    def get_options(self) -> ExerciseOptions:
        setup = Setup(self.start.value, frozenset(self.locks.checked_names), frozenset(self.hidden.checked_names))
        return ExerciseOptions(self.goals.get_options(), setup, self.own_numbers.isChecked(), self.total_points.value)

    def get_state(self) -> ExerciseFormState | None:
        """Return the form's input, or None if the form was never opened."""
        if self._experiment is None:
            return None
        texts = self.title.text(), self.task.toPlainText()
        choices = self.templates.checked_name, self.get_options(), self._previous_setup
        return ExerciseFormState(self._experiment, texts, *choices, self._saved_texts, self._is_saved)

    def set_state(self, state: ExerciseFormState) -> None:
        self._experiment, self._is_saved = state.experiment, state.is_saved
        self._previous_setup, self._saved_texts = state.previous_setup, state.saved_texts
        self.title.setText(state.texts[0])
        self.task.setPlainText(state.texts[1])
        self._show_options(state.template_name, state.options)

    def _on_answers_toggled(self, is_checked: bool) -> None:
        """Fix the initial weights and hide the views that reveal answers, or restore the previous setup."""
        if is_checked:
            self._previous_setup = self.get_options().setup
            for section in (self.goals.table, self.goals.accuracy, self.goals.loss):
                section.switch.setChecked(False)
        else:
            self.own_numbers.setChecked(False)
        calculation_setup = CALCULATION_SETUP._replace(locked=CALCULATION_SETUP.locked | self._previous_setup.locked)
        self._show_setup(calculation_setup if is_checked else self._previous_setup)

    def _on_data_lock_toggled(self, is_locked: bool) -> None:
        """Hide the dataset panel if `is_locked`, since its edits would all be rejected."""
        self.hidden.buttons["data"].setChecked(is_locked or self.goals.answers.is_checked)

    def _on_training_lock_toggled(self, is_locked: bool) -> None:
        if not self.goals.answers.is_checked:
            hidden = set(self.hidden.checked_names)
            self.hidden.set_checked(hidden | HIDDEN_WITHOUT_TRAINING if is_locked else hidden - HIDDEN_WITHOUT_TRAINING)

    def _submit_form(self, handler: Callable[[Lesson, Experiment], None]) -> None:
        assert self._experiment is not None
        self.setFocus()  # Commits a number field that is being edited.
        try:
            title, task = self.title.text().strip(), self.task.toPlainText().strip()
            texts = title or self.title.placeholderText(), task or self.task.placeholderText()
            handler(self.get_options().build_lesson(self._experiment, *texts), self._experiment)
        except LabError as error:
            self._set_status(str(error), "bad")

    def _preview_exercise(self, lesson: Lesson, experiment: Experiment) -> None:
        self._set_status("")
        content = lesson_file.to_bytes(lesson)
        self.preview_requested.emit(lesson_file.from_bytes(content, format_plain_text(lesson.title)))

    def _save_exercise(self, lesson: Lesson, experiment: Experiment) -> None:
        name = build_unique_names([format_plain_text(lesson.title)])[0] + lesson_file.SUFFIX
        if path := dialogs.ask_save_path(self, _("Save as exercise"), get_lesson_file_filter(), name):
            lesson_file.save_lesson(lesson, path)
            self._saved_texts = self.title.text(), self.task.toPlainText()
            self.clear_draft()
            self.saved.emit(path)
            self._is_saved, step = True, lesson.steps[0]
            pairs = zip(step.goals, step.evaluate_goals(Attempt(experiment)), strict=True)
            if all(result.is_met or isinstance(goal, AnswerGoal) for goal, result in pairs):
                self._set_status(_("Saved {name}. Hand out that file.").format(name=path.name), "good")
            else:
                text = _("Saved {name}. Your own network does not meet its goals, so try it in the preview.")
                self._set_status(text.format(name=path.name))

    def _set_status(self, text: str, color_role: str = "text") -> None:
        self.status.setText(text)
        self.status.set_color_role(color_role)


def _build_card(*items: LayoutItem) -> Card:
    scroll_area = build_scroll_area(build_vbox(*items, margins=(14, 12, 12, 12)))
    return Card(build_vbox(scroll_area, margins=(0, 2, 2, 2)))
