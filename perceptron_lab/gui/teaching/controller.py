"""Connects the exercise, submission and grading pages to the window and the open lesson."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QVBoxLayout, QWidget

from perceptron_lab.errors import LabError
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.core.commands import FILE, Command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.lessons.controller import LessonController, LessonState
from perceptron_lab.gui.teaching.exercise_page import ExerciseFormState, ExercisePage
from perceptron_lab.gui.teaching.grading_page import GradingPage
from perceptron_lab.gui.teaching.marks_panel import MarksPanel
from perceptron_lab.gui.teaching.page import TeachingPage
from perceptron_lab.gui.teaching.submission_page import IdentityPage, SubmissionPage
from perceptron_lab.gui.teaching.submissions import SubmissionController, load_submission
from perceptron_lab.gui.teaching.worksheet_page import WorksheetInput, WorksheetPage
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.labels import create_paragraph
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox
from perceptron_lab.gui.widgets.page_stack import PageStack
from perceptron_lab.gui.widgets.popover import hide_popover, show_popover
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.submission import Student
from perceptron_lab.lessons.texts import format_plain_text
from perceptron_lab.translation import _


class ReviewBanner(QWidget):
    """The bar above the workspace during an exercise preview or a submission review."""

    def __init__(self, on_back: Callable[[], object], on_move: Callable[[int], object]) -> None:
        super().__init__()
        self.label = create_paragraph("accent", bold=True)
        self.label.setWordWrap(False)
        self.back_button = Button("", on_back, icon="left", kind="soft", height=26)
        self.previous_button = Button(_("Previous student"), lambda: on_move(-1), kind="quiet", height=26)
        self.next_button = Button(_("Next student"), lambda: on_move(1), kind="quiet", height=26)
        navigation = self.previous_button, self.next_button
        self.setLayout(build_hbox(self.back_button, 6, Stretch(self.label), *navigation, margins=(8, 2, 8, 0)))

    def show_message(self, text: str, back_text: str, neighbors: tuple[bool, bool] | None = None) -> None:
        self.label.setText(text)
        self.back_button.set_label(back_text)
        for button, exists in zip((self.previous_button, self.next_button), neighbors or (False, False), strict=True):
            button.setVisible(neighbors is not None)
            button.setEnabled(exists)
        self.show()


class TeachingState(NamedTuple):
    """The input that survives a language switch."""

    exercise_form: ExerciseFormState | None
    graded_paths: list[Path]
    worksheet_input: WorksheetInput | None


class TeachingController(QObject):
    def __init__(
        self, pages: PageStack, document: Document, lessons: LessonController, submissions: SubmissionController
    ) -> None:
        super().__init__(pages)
        self._pages, self._document = pages, document
        self._lessons, self._submissions = lessons, submissions
        self.banner = ReviewBanner(self._lessons.close_lesson, self._review_neighbor)
        self.submit_button = Button(_("Hand in…"), self.begin_submission, kind="primary", height=32)
        self.student_button = Button(
            "", self._ask_for_student, kind="link", height=24, tooltip=_("Correct your name or ID")
        )
        self.marks_panel = MarksPanel()
        self._review: tuple[LessonState, QWidget] | None = None  # The reviewed state and the page to return to.
        document.opened.connect(self.sync_with_lesson)
        pages.changed.connect(self._on_page_changed)

    def populate_footer(self, footer: QVBoxLayout) -> None:
        """Add the widgets that belong in the lesson panel."""
        footer.insertWidget(0, self.marks_panel)
        footer.addWidget(self.student_button)
        footer.addWidget(self.submit_button)

    # The pages are rarely used, so they are created lazily.

    @cached_property
    def exercise_page(self) -> ExercisePage:
        page = self._add_page(ExercisePage())
        page.preview_requested.connect(self._preview_exercise)
        page.saved.connect(lambda path: self.worksheet_page.set_input(WorksheetInput(path)))
        return page

    @cached_property
    def worksheet_page(self) -> WorksheetPage:
        return self._add_page(WorksheetPage())

    @cached_property
    def grading_page(self) -> GradingPage:
        page = self._add_page(GradingPage())
        page.graded.connect(self.marks_panel.reserve_rows, Qt.ConnectionType.QueuedConnection)
        page.table.row_activated.connect(self._review_submission)
        return page

    @cached_property
    def submission_page(self) -> SubmissionPage:
        page = self._add_page(SubmissionPage())
        page.saved.connect(self._on_submission_saved)
        page.student_entered.connect(self._set_student)
        return page

    @cached_property
    def identity_page(self) -> IdentityPage:
        page = IdentityPage()
        page.finished.connect(self._on_identity_declined)  # Before the connection that shows the workspace.
        page.student_entered.connect(self._set_student)
        return self._add_page(page)

    def _add_page[Page: TeachingPage](self, page: Page) -> Page:
        self._pages.add_page(page)
        page.show_requested.connect(partial(self._pages.show_page, page))
        page.show_requested.connect(lambda: hide_popover(page.window()))  # It refers to the previous page.
        page.finished.connect(lambda: self._pages.show_home() if self._pages.current is page else None)
        return page

    def create_commands(self) -> list[Command]:
        return [
            Command("hand_in", FILE, _("Hand in…"), self.begin_submission, (), lambda: self._lessons.is_exercise),
            Command("save_exercise", FILE, _("Save as exercise…"), self._begin_exercise),
            Command("worksheets", FILE, _("Print worksheets…"), lambda: self.worksheet_page.open_page()),
            Command("mark", FILE, _("Mark hand-ins…"), lambda: self.grading_page.open_page()),
        ]

    def get_state(self) -> TeachingState:
        return TeachingState(
            self.exercise_page.get_state() if "exercise_page" in vars(self) else None,
            self.grading_page.get_paths() if "grading_page" in vars(self) else [],
            self.worksheet_page.get_input() if "worksheet_page" in vars(self) else None,
        )

    def set_state(self, state: TeachingState) -> None:
        if state.exercise_form:
            self.exercise_page.set_state(state.exercise_form)
        if state.worksheet_input:
            self.worksheet_page.set_input(state.worksheet_input)
        if state.graded_paths:
            self.grading_page.grade_paths(state.graded_paths)

    def sync_with_lesson(self) -> None:
        """Show the workspace, or the originating page when a preview or review has just ended."""
        page, state = self._pages.home, self._lessons.state
        if self._review and self._review[0] is not state:
            page = page if state else self._review[1]
            self._review, self._submissions.is_reviewing = None, False
        self.banner.setVisible(self._review is not None)
        self.submit_button.setVisible(self._lessons.is_exercise)
        self.marks_panel.setVisible(state is not None and state.is_review)
        self.student_button.setVisible(state is not None and state.lesson.is_individual and not state.is_review)
        if state and state.student:
            self.student_button.set_label(_("Numbers for ID {id}").format(id=state.student.id[:20]))
        if self._pages.current is self._pages.pinned:
            return
        if state and state.lesson.needs_student:
            self._ask_for_student()
        else:
            self._pages.show_page(page)

    # Own numbers

    def _on_page_changed(self) -> None:
        state = self._lessons.state
        if self._pages.current is self._pages.home and state and state.lesson.needs_student:
            self._ask_for_student()

    def _ask_for_student(self) -> None:
        state = self._lessons.state
        assert state is not None
        self.identity_page.open_page(state.lesson, self._submissions.get_student(state))

    def _on_identity_declined(self) -> None:
        if self._lessons.state and self._lessons.state.lesson.needs_student:
            self._lessons.close_lesson()

    def _set_student(self, student: Student) -> None:
        state = self._lessons.state
        assert state is not None
        previous, self._submissions.student = state.lesson, student
        self._lessons.set_student(student)
        if state.lesson is not previous and any(step.answers for step in state.step_states.values()):
            show_popover(
                self.student_button,
                _("This ID has other numbers. Your answers are kept: check each one before you hand in."),
            )

    # Submitting

    def begin_submission(self) -> None:
        self._document.pause_training()
        if state := self._lessons.state:
            attempts = self._lessons.get_attempts()
            self.submission_page.open_page(state.lesson, attempts, state.index, self._submissions.get_student(state))

    def _on_submission_saved(self, path: Path, student: Student) -> None:
        self._submissions.mark_saved(student)
        show_popover(self.submit_button, _("Saved {name}. Send that file to your teacher.").format(name=path.name))

    def open_submission(self, path: Path) -> None:
        self.end_review()
        try:
            self._submissions.open_submission(path)
        except LabError as error:
            dialogs.show_message(self._pages, str(error))

    def confirm_close(self) -> bool:
        self._document.pause_training()
        return self._confirm_form_discard() and all(map(self._confirm_discard, self._submissions.list_unsaved()))

    def clear_form_draft(self) -> None:
        if "exercise_page" in vars(self):
            self.exercise_page.clear_draft()

    def _confirm_form_discard(self) -> bool:
        if "exercise_page" not in vars(self) or not self.exercise_page.has_unsaved_text():
            return True
        question = _("The exercise that you are writing, “{title}”, is in no file yet.")
        discard, back = _("Don't save"), _("Back to the form")
        text = question.format(title=self.exercise_page.title.text())
        answer = dialogs.ask_question(self._pages, text, discard, back)
        if answer == back:
            self.end_review()
            self._pages.show_page(self.exercise_page)
        return answer == discard

    def _confirm_discard(self, state: LessonState) -> bool:
        title = format_plain_text(state.lesson.title)
        question = _("Your latest work on “{title}” is in no file yet.").format(title=title)
        discard, submit = _("Don't save"), _("Hand in…")
        answer = dialogs.ask_question(self._pages, question, discard, _("Cancel"), submit)
        if answer == submit:
            self._lessons.resume_lesson(state)
            self.begin_submission()
        return answer == discard

    # Authoring and grading

    def _begin_exercise(self) -> None:
        if self._review and self._review[1] is self.exercise_page:
            self.end_review()
        else:
            self._document.pause_training()
            self.exercise_page.open_page(self._document.experiment)

    def _preview_exercise(self, lesson: Lesson) -> None:
        self._begin_review(partial(self._lessons.open_lesson, lesson), self.exercise_page)
        self.banner.show_message(_("This is what a student sees."), _("Back to the form"))

    def _review_submission(self, index: int) -> None:
        page, marked = self.grading_page, self.grading_page.run.marked
        assert marked is not None
        grade = marked.grades[index]
        if grade.submission is None:
            page.show_ungraded_row(index)
            return
        page.close_side_panel()
        page.table.selectRow(index)
        self.marks_panel.show_grade(marked, index)
        lesson = grade.lesson.build_review_lesson()
        self._begin_review(partial(load_submission, self._lessons, lesson, grade.submission, is_review=True), page)
        neighbors = self._find_neighbor(-1) is not None, self._find_neighbor(1) is not None
        title = "  ·  ".join(filter(None, (grade.owner.name, grade.owner.id)))
        self.banner.show_message(title, _("Back to the marks"), neighbors)

    def _find_neighbor(self, offset: int) -> int | None:
        marked, index = self.grading_page.run.marked, self.grading_page.table.currentIndex().row()
        grades = marked.grades if marked else []
        indices = range(index + offset, len(grades) if offset > 0 else -1, offset)
        return next((n for n in indices if grades[n].submission), None)

    def _review_neighbor(self, offset: int) -> None:
        if (index := self._find_neighbor(offset)) is not None:
            self._review_submission(index)

    def _begin_review(self, open_lesson: Callable[[], None], origin: QWidget) -> None:
        self._review, self._submissions.is_reviewing = None, True
        open_lesson()
        assert self._lessons.state is not None
        self._review = self._lessons.state, origin

    def end_review(self) -> None:
        if self._review:
            self._lessons.close_lesson()
