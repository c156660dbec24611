from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu, QStackedLayout, QWidget

from perceptron_lab.errors import LabError
from perceptron_lab.files import write_atomically
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.gui.teaching.feedback_export import prepare_feedback_export
from perceptron_lab.gui.teaching.grades_table import GradesTable
from perceptron_lab.gui.teaching.job_status import JobStatus
from perceptron_lab.gui.teaching.marks_panel import MarksPanel
from perceptron_lab.gui.teaching.page import GAP, MARGINS, TeachingPage, build_header, get_lesson_file_filter
from perceptron_lab.gui.teaching.summary_table import SummaryTable
from perceptron_lab.gui.widgets.buttons import Button, IconButton, MenuButton, add_menu_item
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.labels import create_paragraph
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox, wrap_layout
from perceptron_lab.gui.widgets.popover import show_popover
from perceptron_lab.lessons import gradebook, lesson_file
from perceptron_lab.lessons.class_summary import format_summary, summarize_goals
from perceptron_lab.lessons.grading import format_goal_titles
from perceptron_lab.lessons.identity import Lms
from perceptron_lab.lessons.marking import MarkedClass, mark_class
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.roster import ROSTER_SUFFIXES, read_roster
from perceptron_lab.lessons.texts import format_plain_text
from perceptron_lab.translation import _

_POLL_MS, _SIDE_WIDTH = 50, 280


@dataclass
class GradingRun:
    exercise: Path | None = None
    paths: list[Path] = field(default_factory=list)
    roster: Path | None = None
    lesson: Lesson | None = None
    marked: MarkedClass | None = None
    graded_count: int = 0

    def __post_init__(self) -> None:
        self.job = Job(self._grade_files)

    def _grade_files(self, _job: Job[None]) -> None:
        self.lesson = lesson_file.load_lesson(self.exercise) if self.exercise else None
        if self.exercise and self.paths:
            self.marked = mark_class(self.exercise, self.paths, self.roster, on_file=self._count_file)
        elif self.roster:
            read_roster(self.roster)  # Reports a bad roster when it is chosen.

    def _count_file(self) -> None:
        self.job.report_progress()
        self.graded_count += 1


class GradingPage(TeachingPage):
    graded = Signal(int)  # The number of goals.

    def __init__(self) -> None:
        super().__init__()
        self.run = GradingRun()
        self._worker = Worker(self, _POLL_MS)
        self._worker.polled.connect(self._show_progress)
        self._worker.finished.connect(self._on_run_finished)
        self._active_run: GradingRun | None = None
        self._shown_grades: object = None  # The list that the tables show.
        self.exercise_button = Button(_("Exercise…"), self._choose_exercise, height=32)
        self.directory_button = Button(_("Folder…"), self._choose_directory, height=32)
        self.archive_button = Button(_("Zip or file…"), self._choose_file, height=32)
        self.roster_button = Button(_("Roster…"), self._choose_roster, height=32)
        self.remove_roster_button = IconButton("close", _("Mark without the roster"), self._remove_roster)
        self.save_button = MenuButton(_("Save"), self._populate_save_menu, kind="primary", height=32)
        self.close_button = Button(_("Close"), self.close_page, height=32)
        self.summary, self.status = create_paragraph("muted"), create_paragraph("muted")
        self.status.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.exercise_prompt = Button(_("Choose the exercise…"), self._choose_exercise, kind="primary", height=32)
        self.directory_prompt = Button(_("Choose the folder…"), self._choose_directory, kind="primary", height=32)
        prompts = build_hbox(None, self.exercise_prompt, self.directory_prompt, None)

        self.table, self.summary_table = GradesTable(), SummaryTable()
        self.students_tab = Button(_("Marks"), partial(self._show_table, 0), kind="quiet", height=26)
        self.summary_tab = Button(_("Class summary"), partial(self._show_table, 1), kind="quiet", height=26)
        # A stacked layout without a parent would show its first widget as a window.
        tables_host, stack_host = QWidget(), QWidget()
        self._tables, self._stack = QStackedLayout(tables_host), QStackedLayout(stack_host)
        for tab, table in ((self.students_tab, self.table), (self.summary_tab, self.summary_table)):
            tab.setCheckable(True)
            self._tables.addWidget(table)
        self._stack.addWidget(wrap_layout(build_vbox(None, self.status, prompts, None, spacing=14)))
        self.export_status = JobStatus()
        tabs = build_hbox(self.students_tab, self.summary_tab, 16, Stretch(self.export_status), spacing=2)
        self._stack.addWidget(wrap_layout(build_vbox(tabs, Stretch(tables_host), spacing=4)))

        # A file that cannot be opened for review gets its points and comment here.
        self.marks_panel, self._side_title = MarksPanel(), create_paragraph(bold=True, size=16)
        self.marks_panel.saved.connect(self._refresh_tables)
        self._side_card = Card(build_vbox(self._side_title, Stretch(self.marks_panel), margins=(12, 10, 9, 9)))
        self._side_card.setFixedWidth(_SIDE_WIDTH)

        sources = self.exercise_button, self.directory_button, self.archive_button, self.roster_button
        buttons = *sources, self.remove_roster_button, 14, self.close_button, self.save_button
        body = build_hbox(Stretch(Card(build_vbox(stack_host, margins=(10, 8, 8, 8)))), self._side_card, spacing=GAP)
        top = build_header(_("Mark hand-ins"), self.summary, *buttons)
        self.setLayout(build_vbox(top, Stretch(body), spacing=GAP, margins=MARGINS))
        self._refresh_page()

    @property
    def is_busy(self) -> bool:
        return self._active_run is not None

    def open_page(self) -> None:
        self.show_requested.emit()
        (self.table if self.run.marked else self.exercise_button).setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh_tables()  # A review may have stored overrides.

    def grade_paths(self, paths: list[Path]) -> None:
        """Grade `paths`: an exercise, submissions, a roster or several. An omitted kind keeps its previous value."""
        exercises = [path for path in paths if path.suffix.lower() == lesson_file.SUFFIX]
        rosters = [path for path in paths if path.suffix.lower() in ROSTER_SUFFIXES]
        submissions, run = [path for path in paths if path not in exercises + rosters], self.run
        self._start_run(
            GradingRun(next(iter(exercises), run.exercise), submissions or run.paths, next(iter(rosters), run.roster))
        )

    def get_paths(self) -> list[Path]:
        """Return the paths from which `grade_paths` reproduces the current grades."""
        return [path for path in (self.run.exercise, self.run.roster, *self.run.paths) if path]

    def show_ungraded_row(self, index: int) -> None:
        assert self.run.marked is not None
        self.marks_panel.show_grade(self.run.marked, index)
        self._side_title.setText(self.run.marked.grades[index].display_name)
        self._side_card.show()

    def close_side_panel(self) -> None:
        self._side_card.hide()

    def _choose_exercise(self) -> None:
        if path := dialogs.ask_open_path(self, _("Your own copy of the exercise"), get_lesson_file_filter()):
            self.grade_paths([path])

    def _choose_directory(self) -> None:
        if path := dialogs.ask_directory(self, _("The folder with the hand-ins")):
            self.grade_paths([path])

    def _choose_file(self) -> None:
        if path := dialogs.ask_open_path(self, _("Hand-ins"), _("Hand-ins") + " (*.zip *.plab)"):
            self.grade_paths([path])

    def _choose_roster(self) -> None:
        if path := dialogs.ask_open_path(self, _("Roster"), dialogs.format_file_filter(_("Roster"), ROSTER_SUFFIXES)):
            self._start_run(GradingRun(self.run.exercise, self.run.paths, path))

    def _remove_roster(self) -> None:
        self._start_run(GradingRun(self.run.exercise, self.run.paths))

    def _start_run(self, run: GradingRun) -> None:
        self.marks_panel.commit_input()
        self.run = run
        if self._active_run:
            self._active_run.job.cancel_event.set()
        else:
            self._active_run = run
            self._worker.submit_task(run.job.run, run.job.cancel_event)
        self._refresh_page()

    def _on_run_finished(self) -> None:
        finished, self._active_run = self._active_run, None
        if finished is self.run:
            self._refresh_page()
        else:
            self._start_run(self.run)

    # Saving

    def _populate_save_menu(self, menu: QMenu) -> None:
        self.marks_panel.commit_input()
        marked = self.run.marked
        assert marked is not None
        add_menu_item(menu, _("Gradebook for Moodle…"), partial(self._save_gradebook, marked, "moodle"))
        add_menu_item(menu, _("Gradebook for Canvas…"), partial(self._save_gradebook, marked, "canvas"))
        add_menu_item(menu, _("Feedback PDFs…"), partial(self._save_feedback, marked))
        menu.addSeparator()
        add_menu_item(
            menu, _("All marks as CSV…"), lambda: self._save_csv(gradebook.format_csv(marked.lesson, marked.grades), "")
        )
        add_menu_item(
            menu, _("Class summary as CSV…"), lambda: self._save_csv(format_summary(marked.counted_grades), "-summary")
        )

    def _save_feedback(self, marked: MarkedClass) -> None:
        if task := prepare_feedback_export(self, marked.counted_grades):
            self.export_status.start_job(task)

    def _save_gradebook(self, marked: MarkedClass, lms: Lms) -> None:
        self._save_csv(gradebook.format_gradebook(marked, lms), f"-{lms}", gradebook.describe_omissions(marked, lms))

    def _save_csv(self, text: str, name_suffix: str, note: str = "") -> None:
        assert self.run.exercise is not None
        if path := dialogs.ask_save_path(
            self, _("Save CSV"), "CSV (*.csv)", f"{self.run.exercise.stem}{name_suffix}.csv"
        ):
            try:
                write_atomically(path, (gradebook.BOM + text).encode())
            except LabError as error:
                dialogs.show_message(self, str(error))
            else:
                show_popover(self.save_button, f"{_('Saved {name}.').format(name=path.name)} {note}".strip())

    # Display

    def _show_progress(self) -> None:
        self.status.setText(_("Marking… Files so far: {count:,}").format(count=self.run.graded_count))

    def _show_table(self, index: int) -> None:
        self._tables.setCurrentIndex(index)
        self.students_tab.setChecked(index == 0)
        self.summary_tab.setChecked(index == 1)
        self.close_side_panel()

    def _refresh_page(self) -> None:
        run = self.run
        lesson, marked = (None, None) if self.is_busy else (run.lesson, run.marked)
        self._show_table(0)
        self._stack.setCurrentIndex(1 if marked else 0)
        self.save_button.setVisible(marked is not None)
        self.remove_roster_button.setVisible(run.roster is not None)
        self.roster_button.set_label(_("Roster…"), "tick" if run.roster else "")
        self.exercise_prompt.setVisible(not (self.is_busy or lesson))
        self.directory_prompt.setVisible(lesson is not None)
        self.summary.setText(format_plain_text(lesson.title)[:100] if lesson else "")
        self.status.set_color_role("bad" if run.job.error else "muted")
        if self.is_busy:
            self._show_progress()
        elif marked:
            self._refresh_tables()
            self.table.selectRow(0)
            self.table.setFocus()
            self.graded.emit(sum(len(step.goals) for step in marked.lesson.steps))
        elif lesson:
            self.status.setText(run.job.error or _("Now choose or drop the folder or zip with the hand-ins."))
        else:
            self.status.setText(run.job.error or _("Choose or drop your own copy of the exercise."))

    def _refresh_tables(self) -> None:
        marked = self.run.marked
        if self.is_busy or marked is None or marked.grades is self._shown_grades:
            return
        self._shown_grades, counted, row = marked.grades, marked.counted_grades, self.table.currentIndex().row()
        self.table.set_grades(format_goal_titles(marked.lesson), marked.grades, counted)
        self.table.selectRow(row)
        self.summary_table.set_summaries(summarize_goals(counted))
        percentages = [grade.percentage for grade in counted if grade.percentage is not None]
        counts = _(
            "Marked: {marked} of {total}. Mean: {mean}. Flagged: {flagged}. Click a row to see the work."
        ).format(
            marked=sum(grade.points is not None for grade in counted),
            total=len(counted),
            mean=f"{fmean(percentages):.0f}%" if percentages else "–",
            flagged=sum(bool(grade.flags) for grade in marked.grades),
        )
        self.summary.setText(f"{format_plain_text(marked.lesson.title)[:100]}\n{counts}")
