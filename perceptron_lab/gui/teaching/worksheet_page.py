"""The "Print worksheets" page: previews and saves an exercise's worksheets and answer keys."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QPointF, QSizeF, Qt
from PySide6.QtGui import QImage, QPaintEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from perceptron_lab.files import build_unique_names
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import create_painter, draw_rounded_rect, make_centered_rect, make_pen
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.core.exporter import write_export
from perceptron_lab.gui.paper.pages import PAGE_SIZE, render_first_page
from perceptron_lab.gui.paper.worksheets import build_worksheet, encode_worksheets
from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.gui.teaching.job_status import JobStatus, report_student
from perceptron_lab.gui.teaching.page import GAP, MARGINS, TeachingPage, build_header, get_lesson_file_filter
from perceptron_lab.gui.widgets.buttons import Button, IconButton
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.labels import Label, create_heading
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox
from perceptron_lab.lessons.lesson_file import load_lesson
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.roster import ROSTER_SUFFIXES, RosterEntry, read_roster
from perceptron_lab.lessons.student_selection import select_students
from perceptron_lab.translation import _, ngettext

_POLL_MS, _OPTIONS_WIDTH = 30, 300
type _Loaded = tuple[Lesson, list[RosterEntry], list[QImage]]


class WorksheetInput(NamedTuple):
    exercise_path: Path | None
    roster_path: Path | None = None
    student_id: str = ""


class PagePreview(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.image: QImage | None = None
        self.setAccessibleName(name)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors, ratio = create_painter(self), theme.get_theme(), self.devicePixelRatioF()
        size = QSizeF(PAGE_SIZE).scaled(QSizeF(self.size()) - QSizeF(2, 2), Qt.AspectRatioMode.KeepAspectRatio)
        rect = make_centered_rect(QPointF(self.width(), self.height()) / 2, size.width(), size.height())
        draw_rounded_rect(painter, rect, 2, theme.LIGHT.card if self.image else colors.raised, make_pen(colors.border))
        if self.image:  # The painter's own bilinear scaling would drop thin strokes.
            mode = Qt.TransformationMode.SmoothTransformation
            painter.drawImage(rect, self.image.scaledToWidth(round(size.width() * ratio), mode))


class WorksheetPage(TeachingPage):
    def __init__(self) -> None:
        super().__init__()
        self._exercise_path: Path | None = None
        self._roster_path: Path | None = None
        self._job: Job[_Loaded] | None = None
        self._worker = Worker(self, _POLL_MS)
        self._worker.finished.connect(self._show_loaded)
        self.status = JobStatus()
        self.exercise_button = Button("", self._choose_exercise, height=32)
        self.roster_button = Button("", self._choose_roster, height=32)
        self.clear_button = IconButton("close", _("Remove the roster"), partial(self._set_roster, None))
        self.student_id = QLineEdit(maxLength=100, placeholderText=_("Optional"))
        self.student_id.setAccessibleName(_("Only this student ID"))
        self.student_id.textEdited.connect(self._load_files)
        self.worksheet_button = Button(_("Save worksheet…"), partial(self._save_pdf, False), kind="primary", height=32)
        self.key_button = Button(_("Save answer key…"), partial(self._save_pdf, True), height=32)
        self.previews = PagePreview(_("Worksheet")), PagePreview(_("Answer key"))
        note = _("With a roster, each student gets their own pages, with their name and numbers, all in one PDF.")
        options = build_vbox(
            *(create_heading(_("Exercise")), self.exercise_button, 10),
            *(create_heading(_("Roster")), build_hbox(Stretch(self.roster_button), self.clear_button)),
            *(Label(note, "muted", word_wrap=True), 10),
            *(create_heading(_("Only this student ID")), self.student_id, None),
            margins=(14, 14, 14, 14),
        )
        (options_card := Card(options)).setFixedWidth(_OPTIONS_WIDTH)
        buttons = Button(_("Close"), self.close_page, height=32), self.key_button, self.worksheet_button
        body = build_hbox(options_card, *map(Stretch, self.previews), spacing=GAP)
        top = build_header(_("Print worksheets"), self.status, *buttons)
        self.setLayout(build_vbox(top, Stretch(body), spacing=GAP, margins=MARGINS))

    @property
    def is_busy(self) -> bool:
        return self._worker.is_busy or self.status.is_busy

    def get_input(self) -> WorksheetInput:
        return WorksheetInput(self._exercise_path, self._roster_path, self.student_id.text())

    def set_input(self, values: WorksheetInput) -> None:
        """Store `values`. The files are read when the page opens."""
        self._exercise_path, self._roster_path, student_id = values
        self.student_id.setText(student_id)

    def open_page(self) -> None:
        self._load_files()
        self.show_requested.emit()
        self.exercise_button.setFocus()

    def _choose_exercise(self) -> None:
        if path := dialogs.ask_open_path(self, _("Exercise"), get_lesson_file_filter()):
            self._exercise_path = path
            self._load_files()

    def _choose_roster(self) -> None:
        file_filter = dialogs.format_file_filter(_("Roster"), ROSTER_SUFFIXES)
        if path := dialogs.ask_open_path(self, _("Roster"), file_filter):
            self._set_roster(path)

    def _set_roster(self, path: Path | None) -> None:
        self._roster_path = path
        self._load_files()

    def _load_files(self) -> None:
        exercise_path, roster_path = self._exercise_path, self._roster_path
        self.exercise_button.set_label(exercise_path.name if exercise_path else _("Choose the exercise…"))
        self.roster_button.set_label(roster_path.name if roster_path else _("Choose a roster…"))
        self.clear_button.setVisible(roster_path is not None)
        self._enable_saving(False)
        if exercise_path:
            self._worker.cancel_tasks()
            task = _prepare_preview(exercise_path, roster_path, self.student_id.text(), self.devicePixelRatioF())
            self._job = Job(task)
            self._worker.submit_task(self._job.run, self._job.cancel_event)

    def _enable_saving(self, is_enabled: bool) -> None:
        self.worksheet_button.setEnabled(is_enabled)
        self.key_button.setEnabled(is_enabled)

    def _show_loaded(self) -> None:
        assert self._job is not None
        loaded = self._job.result
        for index, preview in enumerate(self.previews):
            preview.image = loaded[2][index] if loaded else None
            preview.update()
        self._enable_saving(loaded is not None)
        if loaded and loaded[1][0].id:
            count = len(loaded[1])
            self.status.show_message(ngettext("{count} student", "{count} students", count).format(count=count))
        else:
            self.status.show_message(self._job.error, "bad")

    def _save_pdf(self, is_key: bool) -> None:
        assert self._job is not None and self._job.result is not None and self._exercise_path is not None
        lesson, students, _images = self._job.result
        title = _("Answer key") if is_key else _("Worksheet")
        [name] = build_unique_names([f"{self._exercise_path.stem} {title} {self.student_id.text()}"])
        if path := dialogs.ask_save_path(self, title, "PDF (*.pdf)", f"{name}.pdf"):

            def run_export(job: Job[Any]) -> str:
                content = encode_worksheets(lesson, students, is_key, partial(report_student, job, len(students)))
                return write_export(job, path, content)

            self.status.start_job(run_export)


def _prepare_preview(
    exercise_path: Path, roster_path: Path | None, student_id: str, pixel_ratio: float
) -> Callable[[Job[Any]], _Loaded]:
    def load_preview(_job: Job[Any]) -> _Loaded:
        lesson = load_lesson(exercise_path)
        students = select_students(read_roster(roster_path) if roster_path else [], student_id)
        handouts = (build_worksheet(lesson, students[0], is_key) for is_key in (False, True))
        return lesson, students, [render_first_page(handout, pixel_ratio) for handout in handouts]

    return load_preview
