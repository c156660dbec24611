from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, QPoint, QTimer, Signal
from PySide6.QtWidgets import QMenu, QWidget

from perceptron_lab.errors import LabError
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.plab import schema
from perceptron_lab.gui.base import preferences
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.core.commands import FILE, Command, StandardKey
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.state import warm_caches
from perceptron_lab.gui.core.undo import FileState
from perceptron_lab.gui.lecture.session import LectureSession
from perceptron_lab.gui.lessons.controller import LessonController, LessonState
from perceptron_lab.gui.persistence.autosave_store import AutosaveStore, describe_experiment, get_table_name
from perceptron_lab.gui.persistence.conflicts import (
    FileVersion,
    ask_resolution,
    has_conflict,
    read_version,
    write_version,
)
from perceptron_lab.gui.persistence.drafts import DraftManager
from perceptron_lab.gui.persistence.lecture_files import LectureFiles
from perceptron_lab.gui.persistence.recent_menu import add_unsaved_entries
from perceptron_lab.gui.tasks.child_process import call_in_child
from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.gui.teaching.submissions import SubmissionController
from perceptron_lab.gui.widgets.buttons import add_menu_item
from perceptron_lab.gui.widgets.popover import show_popover
from perceptron_lab.interop.importing.opening import open_network
from perceptron_lab.interop.importing.sources import is_network_file
from perceptron_lab.lessons import lesson_file, submission
from perceptron_lab.lessons.lecture import Lecture, load_lecture
from perceptron_lab.lessons.texts import format_plain_text
from perceptron_lab.translation import _

AUTOSAVE_MS, MAX_RECENT_FILES = 3000, 8
_POLL_MS = 100
_PLAB_HEADER = f'{{"format":"{schema.FORMAT}"'.encode()
_BACKGROUND_SAVE_CELLS = 300_000
_CHILD_PROCESS_BYTES = 8 << 20  # Parsing JSON holds the GIL throughout.


class FileController(QObject):
    submission_requested = Signal()

    def __init__(
        self,
        window: QWidget,
        document: Document,
        lessons: LessonController,
        submissions: SubmissionController,
        lecture: LectureSession,
    ) -> None:
        super().__init__(window)
        self._window, self._document = window, document
        self.store = AutosaveStore()
        self._lessons, self._submissions = lessons, submissions
        self._worker = Worker(self, _POLL_MS)
        self._worker.finished.connect(self._finish_saves)
        self._drafts = DraftManager(self._lessons, self._submissions, self.store, self._worker)
        self.lectures = LectureFiles(window, document, lecture, self._worker, _add_recent_file)
        self._submissions.confirm_replacement = self._confirm_replacement
        self._pending_saves: deque[tuple[FileState, Experiment, Path, Job[bool]]] = deque()
        self._versions = WeakKeyDictionary[FileState, FileVersion]()  # As last read or written by this window.
        self._failed_backups: dict[FileState, Experiment] = {}  # Replaced work whose backup failed.
        self._autosaved: Experiment | None = None
        self.autosave_timer = QTimer(self, singleShot=True, interval=AUTOSAVE_MS)
        self.autosave_timer.timeout.connect(self.autosave_work)
        self._last_seen = self.user_work
        for signal in (document.changed, self._lessons.views_seen, self._submissions.saved):
            signal.connect(self._on_document_changed)
        self._on_document_changed()

    @property
    def _visible_work(self) -> tuple[FileState, Experiment]:
        return self._document.undo_stack.file_state, self._document.experiment

    @property
    def user_work(self) -> tuple[FileState, Experiment]:
        """The user's file state and experiment, even while a lesson is open."""
        context = self._document.user_context
        return (context.undo_stack.file_state, context.undo_stack.current) if context else self._visible_work

    @property
    def unsaved(self) -> Experiment | None:
        file_state, experiment = self.user_work
        return None if experiment is file_state.saved else experiment

    def create_commands(self) -> list[Command]:
        save_as = partial(self.save_document, ask_path=True)
        return [
            Command("save", FILE, _("Save"), self.save_document, (StandardKey.Save,)),
            Command("save_as", FILE, _("Save as…"), save_as, (StandardKey.SaveAs, "Ctrl+Shift+S")),
            *self.lectures.create_commands(),
        ]

    # Saving

    def save_document(self, ask_path: bool = False) -> None:
        """Save the visible experiment, in the background if it is large. `ask_path` forces the file dialog."""
        if self._lessons.is_exercise:  # Only a submission file stores the task and the answers.
            self.submission_requested.emit()
            return
        if self.lectures.session.is_on_slide:
            self.lectures.save_lecture(ask_path)
            return
        file_state, experiment = self._visible_work
        self._save_experiment(file_state, experiment, ask_path, _count_cells(experiment) <= _BACKGROUND_SAVE_CELLS)

    def _save_experiment(
        self, file_state: FileState, experiment: Experiment, ask_path: bool = False, blocking: bool = True
    ) -> None:
        path = file_state.path
        if ask_path or path is None:
            file_filter = _("Perceptron Lab files") + f" (*{plab.SUFFIX})"
            default_name = str(path or file_state.get_base_name(experiment) or _("network"))
            default_name += "" if default_name.lower().endswith(plab.SUFFIX) else plab.SUFFIX
            path = dialogs.ask_save_path(self._window, _("Save"), file_filter, default_name)
        if path is not None:
            # For any other path, the file dialog has asked before replacing a file.
            self._start_save(file_state, experiment, path, overwrite=path != file_state.path, blocking=blocking)

    def _start_save(
        self, file_state: FileState, experiment: Experiment, path: Path, overwrite: bool, blocking: bool = True
    ) -> None:
        job = Job(lambda _job: self._write_file(file_state, experiment, path, overwrite))
        self._pending_saves.append((file_state, experiment, path, job))
        if blocking:
            self._worker.run_blocking(job.run)
            self._finish_saves()
        else:
            self._worker.submit_task(job.run)

    def _write_file(self, file_state: FileState, experiment: Experiment, path: Path, overwrite: bool) -> bool:
        """Return False on a conflict. Runs on the worker, so that a queued save sees the preceding version."""
        content, version = plab.to_bytes(experiment), self._versions.get(file_state)
        expected = version if version and version.path == path else FileVersion(path, None)
        if not overwrite and has_conflict(expected):
            return False
        self._versions[file_state] = write_version(path, content)
        return True

    def _finish_saves(self) -> None:
        while self._pending_saves and self._pending_saves[0][-1].is_done:
            file_state, experiment, path, job = self._pending_saves.popleft()
            if job.result:
                file_state.saved, file_state.path = experiment, path
                _add_recent_file(path)
                self._on_document_changed()
            elif job.error:
                dialogs.show_message(self._window, job.error)
            elif job.result is False:
                self._resolve_conflict(file_state, experiment, path)

    def _resolve_conflict(self, file_state: FileState, experiment: Experiment, path: Path) -> None:
        if chosen_path := ask_resolution(self._window, path):
            self._start_save(file_state, experiment, chosen_path, overwrite=chosen_path == path)

    def confirm_leave(self) -> bool:
        """Return whether the user's work is saved or explicitly discarded."""
        self._document.pause_training()
        if self._pending_saves:
            self._worker.run_blocking(lambda: None)
            self._finish_saves()
        return self._offer_save(*self.user_work)

    def confirm_close(self) -> bool:
        """Return whether the user's work and that of every lesson is stored or explicitly discarded."""
        if not (self.lectures.confirm_close() and self.confirm_leave()):
            return False
        for state in self._lessons.states:
            for step_state in state.step_states.values():
                file_state = step_state.undo_stack.file_state
                if file_state.path and not self._offer_save(file_state, self._lessons.get_experiment(step_state)):
                    return False
        failed_lessons = self._drafts.flush_lessons()  # This waits for the worker.
        question = _("Work that you had open earlier ({label}) could not be autosaved. Save it?")
        for file_state, experiment in list(self._failed_backups.items()):
            text = question.format(label=describe_experiment(experiment))
            if file_state is not self.user_work[0] and not self._offer_save(file_state, experiment, text):
                return False
        question = _("Your work on “{title}” could not be autosaved. To keep a step, cancel and use File, Save as.")
        return all(self._confirm_discard(question, state) for state in failed_lessons)

    def _format_save_question(self, file_state: FileState) -> str:
        if file_state.path:
            return _("Save the changes to {name}?").format(name=file_state.path.name)
        if self.lectures.session.is_on_slide:
            return _("Save the work that you had open before the lecture?")
        if self._document.user_context:
            return _("Save the work that you had open before the lesson?")
        return _("Save your work?")

    def _offer_save(self, file_state: FileState, experiment: Experiment, question: str = "") -> bool:
        """Offer to save `experiment`. Return whether it is saved or explicitly discarded."""
        if experiment is file_state.saved:
            return True
        question = question or self._format_save_question(file_state)
        discard, save = _("Don't save"), _("Save")
        answer = dialogs.ask_question(self._window, question, discard, _("Cancel"), save)
        if answer == save:
            self._save_experiment(file_state, experiment)
        return answer == discard or experiment is file_state.saved

    def _confirm_discard(self, question: str, state: LessonState) -> bool:
        text, discard = question.format(title=format_plain_text(state.lesson.title)), _("Don't save")
        return dialogs.ask_question(self._window, text, discard, _("Cancel")) == discard

    def _confirm_replacement(self, state: LessonState) -> bool:
        """Back up `state`, and return whether a submission or a draft may replace it."""
        if state.lesson.hand_in:
            if not self._submissions.is_unsaved(state):
                return True
            question = _(
                "Your latest work on “{title}” is in no file yet. "
                "If you open another version, the latest work moves to File, Open recent."
            ).format(title=format_plain_text(state.lesson.title))
            confirm = _("Open")
            if dialogs.ask_question(self._window, question, _("Cancel"), confirm) != confirm:
                return False
        question = _("Your work on “{title}” could not be autosaved. Opening another version discards it.")
        return self._drafts.back_up_lesson(state) or self._confirm_discard(question, state)

    def confirm_replace_work(self) -> bool:
        """Return whether the user's work may be replaced. Work without a file is backed up without a prompt."""
        return self.user_work[0].path is None or self.confirm_leave()

    def close(self) -> None:
        self.autosave_timer.stop()
        self.autosave_timer.blockSignals(True)  # The document may still change during shutdown.
        self._drafts.write_changes()
        self._worker.close()
        self.store.close()
        self._drafts.close()
        self.lectures.close()

    # Opening

    def open_file(self, path: Path) -> None:
        if path.suffix.lower() == lesson_file.SUFFIX:
            version = self._worker.run_blocking(partial(read_version, path))
            if lesson := self._load_or_report(lesson_file.load_lesson, path):
                if lesson.lecture:
                    self.lectures.open_lecture(Lecture.from_lesson(lesson), version)
                else:
                    self._lessons.open_lesson(lesson)
                _add_recent_file(path)
            return
        if is_network_file(path):
            self._open_network(path)
            return
        # Ask first: the answer may save the open work to `path` itself.
        user_file = self.user_work[0]
        is_reopening = user_file.path is not None and user_file.path.resolve() == path.resolve()
        if is_reopening and not self.confirm_leave():
            return
        version = self._worker.run_blocking(partial(read_version, path))  # Before the read: a race is a conflict.
        experiment = self._load_or_report(_read_experiment, path)
        if experiment is not None and (is_reopening or self.confirm_replace_work()):
            file_state = FileState(experiment, path)
            self._versions[file_state] = version
            self._document.open_experiment(experiment, _("Open file"), file_state)
            _add_recent_file(path)

    def _open_network(self, path: Path) -> None:
        result = self._load_or_report(_read_network, path)
        if result and self.confirm_replace_work():
            experiment, notes = result
            self._document.open_experiment(experiment, _("Open file"))
            _add_recent_file(path)
            if notes:
                text = " ".join([*notes, _("To change one, click its name above the layer.")])
                show_popover(self._window, text, QPoint(self._window.width() // 2, self._window.height() // 2))

    def recover_work(self, keep_view: bool = False) -> None:
        """Recover the autosaves of crashed windows and open the newest, unless other work is already open.

        `keep_view` prevents opening it, for launch requests that do not change the document.
        """
        recovered, document = self.store.recover_autosaves(), self._document
        is_busy = keep_view or document.can_undo or document.undo_stack.file_state.path or document.user_context
        has_lecture = self.lectures.recover_lecture(opens_slide=not (is_busy or recovered))
        if not (recovered or has_lecture):
            return
        user_path = next((path for path in recovered if not submission.is_submission_file(path)), None)
        if user_path and not is_busy:
            self._open_backup(user_path)
        states = {}
        for path in filter(submission.is_submission_file, recovered):
            with suppress(LabError):  # It stays in the recent files menu, where opening it reports the cause.
                if state := self._submissions.recover_draft(path):
                    states[path] = state
        if recovered and recovered[0] in states and not is_busy:
            self._lessons.resume_lesson(states[recovered[0]])
        self._on_document_changed()
        if self._lessons.state in states.values() or ((self.unsaved or self.lectures.unsaved) and not is_busy):
            text = _("The app did not close properly last time. This is your unsaved work.")
            if len(recovered) > 1:
                text += " " + _("The rest is under File, Open recent.")
        else:
            text = _("The app did not close properly last time. Your unsaved work is under File, Open recent.")
        show_popover(self._window, text, self._window.rect().center())

    def _open_backup(self, path: Path) -> None:
        if path.suffix == lesson_file.SUFFIX:
            if lecture := self._load_or_report(load_lecture, path):
                self.lectures.open_lecture(lecture)
        elif submission.is_submission_file(path):
            try:
                if state := self._submissions.open_submission(path, is_draft=True):
                    self._drafts.supersede_draft(state, path)
            except LabError as error:
                dialogs.show_message(self._window, str(error))
        elif experiment := self._load_or_report(_read_experiment, path):
            self._document.open_experiment(experiment, _("Open file"), FileState(None))

    def _load_or_report[Result](self, load: Callable[[Path], Result], path: Path) -> Result | None:
        try:
            return self._worker.run_blocking(partial(load, path))
        except LabError as error:
            dialogs.show_message(self._window, str(error))
            return None

    def populate_recent_menu(self, menu: QMenu) -> None:
        for submenu in menu.findChildren(QMenu):  # clear() does not delete them.
            submenu.deleteLater()
        menu.clear()
        for path in _list_recent_files():
            add_menu_item(menu, f"{path.name}  ({path.parent.name})", partial(self.open_file, path))
        menu.addSeparator()
        add_unsaved_entries(self._window, menu, self._worker.run_blocking(self.store.list_backups), self._open_backup)
        if menu.isEmpty():
            menu.addAction(_("Nothing yet")).setEnabled(False)

    # Autosave and window title

    def _on_document_changed(self) -> None:
        (previous_file, previous), self._last_seen = self._last_seen, self.user_work
        file_state, experiment = self._last_seen
        if previous_file is not file_state and previous is not previous_file.saved:
            # Undo can restore it only until the window closes.
            self._worker.submit_task(partial(self._back_up_replaced, previous_file, previous))
            if previous_file.saved is None:  # Modified examples are replaced too often to notify.
                text = _("The work that you had open is under File, Open recent.")
                show_popover(self._window, text, QPoint(0, 72))  # Below the toolbar.
        name, is_unsaved = self._get_title_state()
        title = " – ".join(filter(None, (name + " •" * bool(name and is_unsaved), _("Perceptron Lab"))))
        self._window.setWindowTitle(title.replace("[*]", "[*][*]"))
        if self.autosave_timer.isActive():
            return
        if self.unsaved is not self._autosaved or self._drafts.find_changes() or self.lectures.needs_autosave:
            self.autosave_timer.start(AUTOSAVE_MS + min(_count_cells(experiment) // 10, 60_000))

    def _back_up_replaced(self, file_state: FileState, experiment: Experiment) -> None:
        """Back up `experiment` and record a failure. Runs on the worker."""
        if self.store.save_backup(experiment):
            self._failed_backups.pop(file_state, None)
        else:
            self._failed_backups[file_state] = experiment

    def _get_title_state(self) -> tuple[str, bool]:
        """Return the name of the visible work and whether it has unsaved changes."""
        (file_state, experiment), state = self._visible_work, self._lessons.state
        if self.lectures.session.is_on_slide:
            return self.lectures.name, self.lectures.unsaved is not None
        if state and not file_state.path:
            return format_plain_text(state.lesson.title), self._submissions.is_unsaved(state)
        table_name = get_table_name(experiment.data) if file_state.saved is None else ""
        return file_state.path.name if file_state.path else table_name, experiment is not file_state.saved

    def autosave_work(self) -> None:
        if self.unsaved is not self._autosaved:  # Recovery opens the most recently written file.
            self._autosaved = self.unsaved
            self._worker.submit_task(partial(self.store.autosave_experiment, self._autosaved))
        self._drafts.write_changes()
        self.lectures.write_autosaves()

    def back_up_unsaved(self) -> list[bool]:
        """Back up all unsaved work. Return whether each backup succeeded."""
        results = [self._drafts.back_up_lesson(state) for state in self._drafts.list_modified()]
        results += self.lectures.back_up_unsaved()
        return results if self.unsaved is None else [*results, self.store.save_backup(self.unsaved)]


def _count_cells(experiment: Experiment) -> int:
    """Return the approximate number of values in `experiment`, as an estimate of its save time."""
    return experiment.data.inputs.size + len(experiment.network.parameters) * (1 + len(experiment.history.checkpoints))


def has_plab_header(path: Path) -> bool:
    """Return whether `path` starts with the .plab header, regardless of its suffix."""
    with suppress(OSError):
        if path.is_file():  # Reading a pipe would consume it.
            with path.open("rb") as file:
                return file.read(len(_PLAB_HEADER)) == _PLAB_HEADER
    return False


def _read_experiment(path: Path) -> Experiment:
    is_large = path.is_file() and path.stat().st_size > _CHILD_PROCESS_BYTES
    return warm_caches(call_in_child(partial(plab.load, path.absolute())) if is_large else plab.load(path))


def _read_network(path: Path) -> tuple[Experiment, list[str]]:
    is_large = path.is_file() and path.stat().st_size > _CHILD_PROCESS_BYTES
    return call_in_child(partial(open_network, path.absolute())) if is_large else open_network(path)


def _list_recent_files() -> list[Path]:
    names: list[str] = preferences.open_settings().value("recent", [], list)  # type: ignore[assignment]
    return [Path(name) for name in names if Path(name).is_file()]


def _add_recent_file(path: Path) -> None:
    paths = dict.fromkeys([path.resolve(), *_list_recent_files()])
    preferences.open_settings().setValue("recent", [str(recent_path) for recent_path in paths][:MAX_RECENT_FILES])
