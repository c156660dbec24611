from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QPaintEvent
from PySide6.QtWidgets import QMainWindow, QMenuBar

from perceptron_lab.data.images.directory import sample_files
from perceptron_lab.data.images.reading import IMAGE_SET_SUFFIXES, is_image_source
from perceptron_lab.data.tables.reading import TABLE_SUFFIXES
from perceptron_lab.experiment import plab
from perceptron_lab.gui.about import show_about_dialog
from perceptron_lab.gui.base import preferences, theme
from perceptron_lab.gui.base.event_loop import call_after_input, paint_after_input
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.core.commands import (
    FILE,
    HELP,
    VIEW,
    Command,
    MenuController,
    StandardKey,
    create_basic_commands,
    populate_examples_menu,
)
from perceptron_lab.gui.core.dataset_updater import DatasetUpdater
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.lecture.panel import LecturePanel
from perceptron_lab.gui.lecture.session import LectureSession
from perceptron_lab.gui.lecture.view_state import SlideHost
from perceptron_lab.gui.lecture.workspace_host import WorkspaceHost
from perceptron_lab.gui.lessons.controller import LessonController
from perceptron_lab.gui.persistence.file_controller import FileController, has_plab_header
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.gui.teaching.submissions import SubmissionController
from perceptron_lab.gui.widgets.layouts import Stretch, build_vbox, wrap_layout
from perceptron_lab.gui.widgets.page_stack import PageStack
from perceptron_lab.gui.widgets.popover import hide_popover, show_popover, show_popover_at_focus
from perceptron_lab.gui.workspace import Workspace
from perceptron_lab.interop.importing.sources import is_network_file
from perceptron_lab.lessons import lesson_file as lesson_file
from perceptron_lab.lessons import submission
from perceptron_lab.translation import LANGUAGES, _, get_language

if TYPE_CHECKING:
    from perceptron_lab.gui.presentation.controller import PresentationController
    from perceptron_lab.gui.table_import.page import ImportPage
    from perceptron_lab.gui.teaching.controller import TeachingController


class SecondaryPages(NamedTuple):
    importer: ImportPage
    teaching: TeachingController
    presenter: PresentationController


class MainWindow(QMainWindow):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document, self.lessons = document, LessonController(document)
        self._submissions, self._updater = SubmissionController(document, self.lessons), DatasetUpdater(document)
        self.lecture = LectureSession(document, self._get_slide_host)
        self.files = FileController(self, document, self.lessons, self._submissions, self.lecture)
        self.setAcceptDrops(True)
        document.rejected.connect(self._show_error)
        document.edited.connect(self._hide_error)
        document.opened.connect(partial(paint_after_input, self))
        theme.apply_stylesheet(self)
        self._build_workspace()

    @property
    def importer(self) -> ImportPage:
        return self._ensure_secondary_pages().importer

    @property
    def teaching(self) -> TeachingController:
        return self._ensure_secondary_pages().teaching

    @property
    def presenter(self) -> PresentationController:
        return self._ensure_secondary_pages().presenter

    def _get_slide_host(self) -> SlideHost:
        if presentation := self.presenter.presentation:
            return presentation.slide.views
        return WorkspaceHost(self.workspace.diagram, self.workspace.views, self.workspace.panes)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._secondary_pages is None:
            QTimer.singleShot(0, self, self._ensure_secondary_pages)

    def _ensure_secondary_pages(self) -> SecondaryPages:
        """Return the secondary pages, building them on first use or after the first paint."""
        return self._secondary_pages or self._build_secondary_pages()

    def _build_workspace(self) -> None:
        document = self.document
        self._secondary_pages: SecondaryPages | None = None
        self.setMenuBar(QMenuBar())
        self.menus = MenuController(self.menuBar(), document)
        self.menus.add_commands([Command("open", FILE, _("Open…"), self._choose_file, (StandardKey.Open,))])
        self.recent_menu = self.menus.add_submenu("recent", FILE, _("Open recent"))
        self.recent_menu.aboutToShow.connect(partial(self.files.populate_recent_menu, self.recent_menu))
        populate_examples_menu(document, self.menus.add_submenu("examples", FILE, _("Examples")))
        self.menus.add_commands([*create_basic_commands(document), *self.files.create_commands()])
        self.menus.add_commands(self.lecture.create_commands())
        self.workspace = Workspace(document, self.lessons, self._updater, self.menus.actions)
        self.workspace.data.import_requested.connect(lambda: self.importer.choose_file())
        self._home_layout = build_vbox(Stretch(self.workspace), spacing=0)
        self.pages = PageStack(wrap_layout(self._home_layout))
        self.setCentralWidget(self.pages)
        for view in self.workspace.findChildren(View):
            self.menus.add_commands(view.create_commands())
        self.workspace.diagram.setFocus()

    def _build_secondary_pages(self) -> SecondaryPages:
        from perceptron_lab.gui.manual import show_manual
        from perceptron_lab.gui.presentation.controller import PresentationController
        from perceptron_lab.gui.table_import.page import ImportPage
        from perceptron_lab.gui.teaching.controller import TeachingController

        pages, document = self.pages, self.document
        importer, teaching = ImportPage(document), TeachingController(pages, document, self.lessons, self._submissions)
        presenter = PresentationController(self, pages, document, self.lessons, self.lecture, self.menus.actions)
        self._secondary_pages = SecondaryPages(importer, teaching, presenter)
        importer.confirm_replace = self.files.confirm_replace_work
        self.files.submission_requested.connect(teaching.begin_submission)
        pages.add_page(importer)
        importer.show_requested.connect(partial(pages.show_page, importer))
        importer.finished.connect(pages.show_home)
        self._home_layout.insertWidget(0, teaching.banner)
        teaching.populate_footer(self.workspace.lesson_panel.footer)
        pages.changed.connect(self._on_page_changed)
        teaching.sync_with_lesson()
        self.menus.add_commands([*importer.create_commands(), *teaching.create_commands(), presenter.create_command()])
        self.lecture_panel = LecturePanel(document, self.lecture, self.menus.actions)
        self.workspace.body.insertWidget(0, self.lecture_panel)
        manual = Command("manual", HELP, _("Manual"), partial(show_manual, self), ("F1",))
        about = Command("about", HELP, _("About Perceptron Lab"), partial(show_about_dialog, self))
        quit_command = Command("quit", FILE, _("Quit"), self.close, ("Ctrl+Q",))
        self.menus.add_commands([*self._create_language_commands(), manual, about, quit_command])
        return self._secondary_pages

    def _on_page_changed(self) -> None:
        self.document.end_gesture()  # A hidden view receives no mouse release event.
        paint_after_input(self)
        self.menus.set_workspace_hidden(self.pages.current not in (self.pages.home, self.presenter.presentation))
        self.workspace.restore_focus()

    def _show_error(self, text: str) -> None:
        if presentation := self.presenter.presentation:
            show_popover(presentation.slide.train, text)
        else:
            show_popover_at_focus(self, text)

    def _hide_error(self) -> None:
        hide_popover(self.presenter.presentation.slide if self.presenter.presentation else self)

    def _create_language_commands(self) -> list[Command]:
        return [
            Command(
                code, VIEW, name, partial(self.switch_language, code), is_checked=partial(_is_current_language, code)
            )
            for code, name in LANGUAGES.items()
        ]

    def switch_language(self, code: str) -> None:
        """Switch to the language `code` by rebuilding the views, which hold no document state."""
        self.setFocus()  # Commit any uncommitted text before the views are rebuilt.
        teaching_state = self.teaching.get_state()
        self.teaching.end_review()
        preferences.set_preferred_language(code)
        self.pages.show_home()
        self.pages.hide()
        for worker in self.pages.findChildren(Worker):
            worker.cancel_tasks()
        self._build_workspace()
        if any(teaching_state):
            self.teaching.set_state(teaching_state)
        self.document.notify_observers()
        self.pages.hide()
        call_after_input(self.pages, self._show_pages)

    def _show_pages(self) -> None:
        self.pages.show()
        paint_after_input(self)

    def open_path(self, path: Path) -> None:
        suffix = path.suffix.lower()
        if path.is_dir() and _is_image_directory(path):
            self.importer.open_file(path)
        elif path.is_dir() or suffix == ".zip":
            self._grade_submissions([path])
        elif submission.is_submission_file(path):
            self.teaching.open_submission(path)
        elif suffix in (plab.SUFFIX, lesson_file.SUFFIX) or is_network_file(path) or has_plab_header(path):
            self.files.open_file(path)
        else:
            self.importer.open_file(path)

    def _grade_submissions(self, paths: list[Path]) -> None:
        self.teaching.grading_page.open_page()
        self.teaching.grading_page.grade_paths(paths)

    def _choose_file(self) -> None:
        suffixes = plab.SUFFIX, lesson_file.SUFFIX, *TABLE_SUFFIXES, *IMAGE_SET_SUFFIXES, ".onnx"
        file_filter = dialogs.format_file_filter(_("Saved work, lessons, tables, image sets and networks"), suffixes)
        if path := dialogs.ask_open_path(self, _("Open"), file_filter):
            self.open_path(path)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if self.pages.current is not self.pages.home and self.pages.current is self.teaching.grading_page:
            self._grade_submissions(paths)
        else:
            self.open_path(paths[0])

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.teaching.confirm_close() and self.files.confirm_close())
        if event.isAccepted():
            self.teaching.clear_form_draft()
            preferences.save_window_size(self)
            self.shut_down()

    def shut_down(self) -> None:
        for worker in self.pages.findChildren(Worker):
            worker.close()
        self.document.close()
        self.files.close()


def _is_image_directory(directory: Path) -> bool:
    """Return whether `directory` holds images and no submissions, which may have screenshots beside them."""

    def is_submission(path: Path) -> bool:
        suffix = path.suffix.lower()
        if path.parent != directory:
            return suffix in (plab.SUFFIX, ".zip")
        return suffix == plab.SUFFIX and path.is_file() and submission.is_submission_file(path)

    return is_image_source(directory) and not any(map(is_submission, sample_files(directory)))


def _is_current_language(code: str) -> bool:
    return get_language() == code
