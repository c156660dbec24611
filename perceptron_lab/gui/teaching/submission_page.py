"""The pages that ask for a student's name and ID: before their own numbers appear, and to hand in."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit

from perceptron_lab.errors import LabError
from perceptron_lab.experiment import plab
from perceptron_lab.files import write_atomically
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.lessons.lesson_text import prevent_word_breaks
from perceptron_lab.gui.teaching.page import TeachingPage, create_title_label
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.labels import create_heading, create_paragraph, set_label_lines
from perceptron_lab.gui.widgets.layouts import build_hbox, build_vbox
from perceptron_lab.lessons import submission
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.submission import MAX_NAME_LENGTH, Student
from perceptron_lab.lessons.texts import format_plain_text
from perceptron_lab.translation import _

_WIDTH = 440


class _StudentForm(TeachingPage):
    student_entered = Signal(object)  # A Student whose numbers are to be shown.

    def __init__(self, heading: str, button_text: str) -> None:
        super().__init__()
        self.name, self.student_id = QLineEdit(maxLength=MAX_NAME_LENGTH), QLineEdit(maxLength=MAX_NAME_LENGTH)
        for field, name in ((self.name, _("Name")), (self.student_id, _("ID"))):
            field.setAccessibleName(name)
            field.setFixedHeight(30)
        self.name.returnPressed.connect(self.student_id.setFocus)
        self.student_id.returnPressed.connect(self._submit_form)
        self.title, self.status = create_paragraph("muted"), create_paragraph("text")
        self.warning = create_paragraph("bad", bold=True)
        self.submit_button = Button(button_text, self._submit_form, kind="primary", height=32)
        header = create_title_label(heading), self.title
        fields = create_heading(_("Name")), self.name, 6, create_heading(_("ID")), self.student_id
        buttons = build_hbox(None, Button(_("Back"), self.close_page, height=32), self.submit_button)
        card = Card(
            build_vbox(*header, 10, *fields, 6, self.status, self.warning, 6, buttons, margins=(24, 20, 24, 20))
        )
        card.setFixedWidth(_WIDTH)
        self.setLayout(build_vbox(None, build_hbox(None, card, None), None))

    def _show_form(self, lesson: Lesson, student: Student, status: str, warnings: list[str]) -> None:
        self.name.setText(student.name or self.name.text())
        self.student_id.setText(student.id or self.student_id.text())
        self.title.setText(format_plain_text(lesson.title))
        self.status.setText(prevent_word_breaks(status))
        set_label_lines(self.warning, list(map(prevent_word_breaks, warnings)))
        self.show_requested.emit()
        self.name.setFocus()

    def _submit_form(self) -> None:
        student = Student(self.name.text(), self.student_id.text()).normalize_fields()
        try:
            student.validate_fields()
            self._accept_student(student)
        except LabError as error:
            set_label_lines(self.warning, [str(error)])

    def _accept_student(self, student: Student) -> None:
        self.student_entered.emit(student)


class IdentityPage(_StudentForm):
    def __init__(self) -> None:
        super().__init__(_("Your own numbers"), _("Show my numbers"))

    def open_page(self, lesson: Lesson, student: Student) -> None:
        if lesson.needs_student:
            status = _("This exercise draws its numbers from your ID. Type it as your teacher's list has it.")
        else:
            status = _("Another ID gives other numbers. Your answers are kept, and the old ID brings its numbers back.")
        self._show_form(lesson, student, status, [])


class SubmissionPage(_StudentForm):
    saved = Signal(object, object)  # The Path and the Student.

    def __init__(self) -> None:
        super().__init__(_("Hand in"), _("Save the file…"))
        self._work: tuple[Lesson, list[Attempt], int] | None = None

    def open_page(self, lesson: Lesson, attempts: list[Attempt], step_index: int, last_student: Student) -> None:
        self._work = lesson, attempts, step_index
        status = _("This saves one file, for you to send to your teacher. Open it later to go on working.")
        self._show_form(lesson, last_student, status, submission.list_warnings(lesson, attempts))

    def _accept_student(self, student: Student) -> None:
        assert self._work is not None
        lesson, attempts, step_index = self._work
        if lesson.build_variant(student.id) is not lesson:  # The answers are for the numbers of another ID.
            self.student_entered.emit(student)
            return
        data = submission.to_bytes(lesson, student, attempts, step_index)
        file_filter, file_name = (
            _("Perceptron Lab files") + f" (*{plab.SUFFIX})",
            student.build_file_name(self.title.text()),
        )
        if path := dialogs.ask_save_path(self, _("Hand in"), file_filter, file_name):
            write_atomically(path, data)
            self.close_page()
            self.saved.emit(path, student)
